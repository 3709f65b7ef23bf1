import { openCluster } from '@usher/kube';
import { formatProblem } from '@usher/manifests';
import { groupVersion } from '@usher/objects';
import type { Sources } from '@usher/sources';
import { knownCluster, readClusterFile } from '../cluster.ts';
import { problemAt } from '../entries.ts';
import { STANDARD_INPUT } from '../files.ts';
import { assumptions, readPolicies, startPolicies, type Policies } from '../policies.ts';
import { audit, type Progress } from './audit.ts';
import { readInputs, type Input } from './inputs.ts';
import { judgeObject, judgeRequest, userOf, type Attempt, type Manifest } from './judge.ts';
import type { Report } from './result.ts';
import { summarize } from './summarize.ts';

/** Named as the flags of `usher check`. */
export interface CheckOptions extends Sources {
  kubeconfig?: string;
  inCluster?: boolean;
  clusterObjects?: string;
  readSecrets?: boolean;
  operation?: Attempt['operation'];
  oldObject?: string;
  user?: string;
  group?: string[];
  namespace?: string;
  callWebhooks?: boolean;
  explain?: boolean;
}

const objectsOf = (inputs: readonly Input[]): Manifest[] =>
  inputs.flatMap((input) => ('object' in input ? [input.object] : []));

/** Finds the old state of each object by its kind and name. */
async function readOldObjects({
  oldObject,
  namespace = 'default',
}: CheckOptions): Promise<(object: Manifest) => Manifest | undefined> {
  if (oldObject === undefined) return () => undefined;
  const { inputs, problems } = await readInputs([oldObject]);
  if (problems.length) throw new Error(problems.map(formatProblem).join('\n'));
  const keyOf = ({ apiVersion, kind, metadata }: Manifest): string =>
    [groupVersion(apiVersion).group, kind, metadata.namespace || namespace, metadata.name].join('/');
  const objects = new Map(objectsOf(inputs).map((object) => [keyOf(object), object]));
  return (object) => objects.get(keyOf(object));
}

async function judgeInputs(
  policies: Policies,
  inputs: Input[],
  attempt: Attempt,
  options: CheckOptions,
  report: Report,
): Promise<void> {
  const { explain } = attempt;
  const oldStateOf = await readOldObjects(options);
  for (const input of inputs) {
    const origin = { locate: input.locate, explain };
    if ('request' in input) {
      report.results.push(
        ...summarize(policies, [await judgeRequest(policies, input.request, 'admit', explain)], origin),
      );
      continue;
    }
    const oldObject = oldStateOf(input.object);
    if (options.oldObject !== undefined && !oldObject && options.operation) {
      report.problems.push(
        problemAt(input.locate(), `${options.oldObject} has no object of this kind, namespace and name`),
      );
      continue;
    }
    const operation = oldObject ? 'UPDATE' : attempt.operation;
    report.results.push(
      ...summarize(policies, await judgeObject(policies, input.object, { ...attempt, operation, oldObject }), origin),
    );
  }
  const { oldObject, operation, user, group, namespace } = options;
  if ((oldObject ?? operation ?? user ?? group ?? namespace) && inputs.some((input) => 'request' in input)) {
    report.notes.push(
      'an AdmissionReview is judged as it stands: the flags that describe a request apply to objects only',
    );
  }
  if (oldObject !== undefined && !operation && report.results.every((result) => result.operation !== 'UPDATE')) {
    report.problems.push(
      problemAt(
        { file: oldObject, line: 1, column: 1 },
        'no object here has the kind, namespace and name of one that is checked',
      ),
    );
  }
}

/** Judges what the paths hold or, with none, what the cluster holds. Rejects when it cannot start. */
export async function check(paths: readonly string[], options: CheckOptions, progress?: Progress): Promise<Report> {
  const { operation = 'CREATE', oldObject, namespace, explain } = options;
  if (oldObject !== undefined && (options.operation ?? 'UPDATE') !== 'UPDATE')
    throw new Error('--old-object goes with UPDATE');
  if (oldObject !== undefined && !paths.length) throw new Error('--old-object needs files to check');
  if (paths.includes(STANDARD_INPUT) && [options.policies].flat().includes(STANDARD_INPUT))
    throw new Error('standard input can give the policies or the objects, but not both');
  const files = await readPolicies(options);
  const { inputs, problems, passedOver } = await readInputs(paths);
  // A chart may bring its own namespace and definitions, and its objects then meet those.
  const brought = operation === 'DELETE' ? [] : objectsOf(inputs);
  const stored = await readClusterFile(options.clusterObjects);

  const client = await openCluster(options);
  const policies = await startPolicies(
    files,
    knownCluster(stored, client, { ...options, brought }),
    options.callWebhooks,
  );
  try {
    if (!policies.engine.hooks.length)
      throw new Error(
        `${options.policies ?? options.manifests ?? options.admissionControlConfigFile} holds no admission policy or webhook`,
      );
    const attempt = { operation, userInfo: userOf(options.user, options.group), namespace, explain };
    const report: Report = {
      results: [],
      problems,
      notes: passedOver.map((file) => `${file} is passed over: it is not for a cluster`),
    };
    if (paths.length) await judgeInputs(policies, inputs, attempt, options, report);
    else if (client) await audit(policies, client, attempt, report, progress);
    else throw new Error('give files to check, - for standard input, or --kubeconfig to audit a cluster');

    const leftOut = [...new Set(report.results.flatMap((result) => result.leftOut))];
    if (leftOut.length)
      report.notes.push(`webhooks left out, since --call-webhooks is not given: ${leftOut.join(', ')}`);
    return { ...report, notes: [...report.notes, ...assumptions(policies)] };
  } finally {
    await Promise.all([policies.close(), client?.close()]);
  }
}
