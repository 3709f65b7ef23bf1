// Runs the test files of other tools. Each dialect says which files are its own, and what they mean.
import { dirname, isAbsolute, join } from 'node:path';
import type { AdmissionEngine, TestBench, TestFormat, TestOutcome } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import { messageOf } from '@usher/basics';
import { ENTRIES } from '@usher/dialects';
import { expandLists, formatProblem, readDocuments, type Document, type Problem } from '@usher/manifests';
import { loadConfiguration } from '@usher/sources';
import { knownCluster } from '../cluster.ts';
import { problemAt } from '../entries.ts';
import { listFiles, readWhole } from '../files.ts';
import { openOutside, type OutsideFlags } from '../outside.ts';
import { locator, startPolicies, type Policies } from '../policies.ts';
import type { Coverage } from './coverage.ts';

export const TEST_FORMATS = ENTRIES.flatMap(({ tests }) => tests ?? []);

export interface ForeignSuite {
  readonly format: TestFormat;
  readonly document: Document;
}

export interface ForeignOptions extends OutsideFlags {
  /** Beneath those that a suite gives. */
  readonly clusterObjects: readonly KubeObject[];
  readonly callWebhooks?: boolean;
  readonly now?: number;
  readonly coverage: Coverage;
  report(problem: Problem): void;
  onPath?(path: string): void;
}

async function documentsIn(path: string): Promise<Document[]> {
  const all: Document[] = [];
  for (const file of await listFiles(path)) {
    const { documents, problems } = readDocuments(await readWhole(file), file);
    if (problems[0]) throw new Error(formatProblem(problems[0]));
    all.push(...expandLists(documents));
  }
  return all;
}

function covered(policies: Policies, coverage: Coverage): AdmissionEngine {
  const { engine } = policies;
  coverage.add(policies);
  return {
    ...engine,
    async review(request, phase, context) {
      const decision = await engine.review(request, phase, { trace: 'steps', ...context });
      coverage.observe(decision.trace);
      return decision;
    },
  };
}

export async function runForeignSuite(
  { format, document }: ForeignSuite,
  options: ForeignOptions,
): Promise<TestOutcome[]> {
  const { now, coverage } = options;
  const started: Policies[] = [];
  let locate: Policies['locate'] = () => undefined;
  const resolved = (path: string, beside = document): string => {
    if (/^[a-z]+:\/\//.test(path)) throw new Error(`${path} is not fetched: save it beside the suite`);
    const whole = isAbsolute(path) ? path : join(dirname(beside.locate().file), path);
    options.onPath?.(whole);
    return whole;
  };
  const bench: TestBench = {
    clock: () => now ?? Date.now(),
    report: options.report,
    read: async (path, beside) => documentsIn(resolved(path, beside)),
    async load(paths, amend) {
      const loaded = await loadConfiguration({ policies: paths.map((path) => resolved(path)), now }, { amend });
      locate = locator(loaded);
      return loaded;
    },
    async start(configuration, objects, mock) {
      const real = await openOutside(options, configuration);
      const files = { configuration, modules: new Map(), now, locate, outside: mock?.(real) ?? real };
      const cluster = knownCluster([...options.clusterObjects, ...objects]);
      started.push(await startPolicies(files, cluster, options.callWebhooks));
      return covered(started.at(-1) as Policies, coverage);
    },
  };

  const outcomes: TestOutcome[] = [];
  try {
    for await (const outcome of (await format.load())(document, bench)) outcomes.push(outcome);
  } catch (error) {
    options.report(problemAt(document.locate(), messageOf(error)));
  } finally {
    for (const policies of started) await policies.close();
  }
  return outcomes;
}
