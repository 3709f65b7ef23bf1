import { resolve } from 'node:path';
import { fullName, type HookDescription } from '@usher/admission';
import { authorizationPoliciesOf } from '@usher/dialects/usher';
import { isError, STATIC_SUFFIX, type Position, type Problem } from '@usher/manifests';
import type { Fault } from '@usher/objects';
import { describeFault } from '../check/faults.ts';
import { doubtAbout } from '../check/plurals.ts';
import { judgeObject, judgeRequest, type Judgement } from '../check/judge.ts';
import { summarize } from '../check/summarize.ts';
import { knownCluster, readClusterFile } from '../cluster.ts';
import { problemAt } from '../entries.ts';
import { needsRegistries } from '../outside.ts';
import {
  localAuthorizer,
  readPolicies,
  startPolicies,
  type Policies,
  type PolicyFiles,
  type PolicySources,
} from '../policies.ts';
import { detailLines } from '../report/text.ts';
import { Coverage, type Validation } from './coverage.ts';
import { admissionFailures, authorizationFailures } from './expectations.ts';
import { runForeignSuite } from './foreign.ts';
import { statedImages } from './images.ts';
import { findSuites, type Case, type Suite } from './suite.ts';

/** Named as the flags of `usher test`. */
export interface TestOptions extends PolicySources {
  clusterObjects?: string;
  callWebhooks?: boolean;
}

export interface CaseResult {
  name: string;
  position: Position;
  failures: readonly string[];
  /** Why it was not judged. It then neither passes nor fails. */
  notRun?: string;
  /** What happened, for a case that failed. */
  details: string[];
}

export interface TestReport {
  cases: CaseResult[];
  problems: Problem[];
  /** Where a cluster would differ, such as by dropping a field of a case's object. */
  warnings: Problem[];
  neverFailed: Validation[];
  leftOut: string[];
  /** Those among `leftOut` that are no webhooks. */
  needRegistries: string[];
}

type Findings = Pick<CaseResult, 'failures' | 'details'>;

class Run {
  readonly #report: TestReport;
  readonly #coverage: Coverage;
  readonly #policies: Policies;

  constructor(report: TestReport, coverage: Coverage, policies: Policies) {
    this.#report = report;
    this.#coverage = coverage;
    this.#policies = policies;
    coverage.add(policies);
  }

  async case(each: Case): Promise<void> {
    const { name, position, policy, input } = each;
    const findings = await ('question' in input ? this.#authorize(each, input) : this.#admit(each, input));
    if (findings) return void this.#report.cases.push({ name, position, ...findings });

    const kind = 'question' in input ? 'authorization policy' : 'admission policy or webhook';
    const problem = problemAt(
      policy?.position ?? position,
      `there is no ${kind}${policy ? ` named ${policy.name}` : ''}`,
    );
    const same = ({ file, line, message }: Problem): boolean =>
      file === problem.file && line === problem.line && message === problem.message;
    if (!this.#report.problems.some(same)) this.#report.problems.push(problem);
  }

  /** Undefined when there is no policy to test. */
  async #authorize(
    { policy, expect }: Case,
    input: Extract<Case['input'], { question: unknown }>,
  ): Promise<Findings | undefined> {
    const all = authorizationPoliciesOf(this.#policies.configuration);
    const rules = all.filter(({ metadata }) => !policy || metadata.name === policy.name);
    if (!rules.length) return undefined;
    const chain = await localAuthorizer(rules, async function* () {
      if (input.oldObject) yield input.oldObject;
      else if (input.question.resourceAttributes?.verb !== 'deletecollection') yield null;
    });
    return { failures: authorizationFailures(expect, await chain.authorize(input.question)), details: [] };
  }

  async #admit(
    { policy, expect, position }: Case,
    input: Exclude<Case['input'], { question: unknown }>,
  ): Promise<Findings | undefined> {
    const policies = this.#policies;
    const isNamed = (hook: HookDescription): boolean =>
      [fullName(hook), hook.name, hook.shortName, hook.configuration].some(
        (name) => name === policy?.name || name === policy?.name + STATIC_SUFFIX,
      );
    const hooks = policy && policies.engine.hooks.filter(isNamed);
    if (!(hooks ?? policies.engine.hooks).length) return undefined;

    const onFault = (fault: Fault): void =>
      void this.#report.warnings.push({ ...position, severity: 'warning', ...describeFault(fault) });
    const judgements: [Judgement, Judgement?] =
      'request' in input
        ? [await judgeRequest(policies, input.request, 'admit', true)]
        : await judgeObject(policies, input.object, { ...input.attempt, explain: true, onFault });
    const outcomes = judgements.flatMap((judgement) => judgement?.outcome ?? []);
    for (const { trace } of outcomes) this.#coverage.observe(trace);
    const leftOut = outcomes.flatMap((outcome) => outcome.leftOut);
    this.#report.leftOut = [...new Set([...this.#report.leftOut, ...leftOut.map(fullName)])];
    const asking = leftOut.filter(needsRegistries).map(fullName);
    this.#report.needRegistries = [...new Set([...this.#report.needRegistries, ...asking])];

    const failures = admissionFailures(expect, judgements, hooks);
    const missed = hooks?.find((hook) => leftOut.includes(hook));
    if (missed && needsRegistries(missed))
      failures.push("the policy was left out: state the suite's images, or give --call-registries");
    else if (missed) failures.push('the webhook was left out: give --call-webhooks');
    const results = failures.length ? summarize(policies, judgements, { explain: true }) : [];
    const details = results.flatMap(({ explanation, ...result }) =>
      detailLines({
        ...result,
        explanation: hooks && explanation?.filter((step) => hooks.some((hook) => fullName(hook) === step.policy)),
      }),
    );
    return { failures, details };
  }
}

/** Rejects when it cannot start. `onPath` hears of each file or directory that the result depends on. */
export async function runSuites(
  paths: readonly string[],
  options: TestOptions,
  onPath?: (path: string) => void,
): Promise<TestReport> {
  const { suites, foreign, problems, warnings, files } = await findSuites(paths);
  const given = options.policies ?? options.manifests ?? options.admissionControlConfigFile;
  const sourcesOf = (suite: Suite): string[] => [given ?? Object.values(suite.sources)].flat();
  for (const path of [...files, ...suites.flatMap(sourcesOf)]) onPath?.(path);
  const clusterObjects = await readClusterFile(options.clusterObjects);

  const report: TestReport = { cases: [], problems, warnings, neverFailed: [], leftOut: [], needRegistries: [] };
  const targets = new Map<string, PolicyFiles>();
  const coverage = new Coverage();
  for (const suite of suites) {
    const key = given
      ? ''
      : Object.entries(suite.sources)
          .map(([flag, path]) => `${flag} ${resolve(path)}`)
          .join();
    const target = targets.get(key) ?? (await readPolicies({ ...options, ...(!given && suite.sources) }));
    targets.set(key, target);
    const cluster = knownCluster([...clusterObjects, ...suite.clusterObjects]);
    const outside = suite.images ? statedImages(suite.images, target.outside) : target.outside;
    const policies = await startPolicies({ ...target, outside }, cluster, options.callWebhooks);
    try {
      const run = new Run(report, coverage, policies);
      for (const each of suite.cases) await run.case(each);
      for (const type of policies.cluster.guesses.values()) {
        const doubt = doubtAbout(type, policies);
        if (doubt) report.warnings.push({ ...suite.position, field: '', ...doubt, severity: 'warning' });
      }
    } finally {
      await policies.close();
    }
  }
  for (const suite of foreign) {
    const lent = {
      ...options,
      clusterObjects,
      coverage,
      onPath,
      report: (problem: Problem) => void (isError(problem) ? problems : report.warnings).push(problem),
    };
    for (const outcome of await runForeignSuite(suite, lent)) report.cases.push({ ...outcome, details: [] });
  }
  return { ...report, neverFailed: coverage.neverFailed() };
}
