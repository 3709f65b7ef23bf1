// Runs a kyverno-test.yaml through the engine that a cluster would use.
import { apiVersionOf, type AdmissionEngine, type Decision, type TestBench, type TestOutcome } from '@usher/admission';
import type { KubeObject, Operation } from '@usher/api';
import { remembered } from '@usher/basics';
import type { Json } from '@usher/json';
import type { Document } from '@usher/manifests';
import { referencesAmong } from '../references.ts';
import type { ValidatingPolicy } from '../types.ts';
import { decodeSuite, type Expectation, type Suite } from './format.ts';
import { loadPolicies, type SuitePolicies } from './policies.ts';
import { normalized, requestOf } from './requests.ts';
import { findingOf, judgePayload, patchFailures, type Finding } from './results.ts';
import { readObjects, readWorld, type World } from './world.ts';

type Outcome = Omit<TestOutcome, 'position'>;

interface Judged {
  readonly mutate: Decision;
  readonly validate: Decision;
  readonly unanswered: readonly string[];
}

const labelOf = ({ kind, metadata: { namespace, name } }: KubeObject): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
const keyOf = (object: KubeObject): string => `${object.apiVersion} ${labelOf(object)}`;

function isNamedBy({ resources, resourceSpecs }: Expectation, { apiVersion, metadata }: KubeObject): boolean {
  const { name, namespace = '' } = metadata;
  return (
    resources.some((each) => each === name || each === `${namespace}/${name}`) ||
    resourceSpecs.some(
      (each) => each.name === name && each.namespace === namespace && apiVersionOf(each) === apiVersion,
    )
  );
}

function compared({ result }: Expectation, found: Finding): string[] {
  return found.result === result
    ? []
    : [`expected ${result}, got ${found.result}${found.message ? `: ${found.message}` : ''}`];
}

class SuiteRun {
  readonly #judged = new Map<string, Promise<Judged>>();
  readonly #files = new Map<string, Promise<KubeObject[]>>();

  constructor(
    private readonly suite: Suite,
    private readonly bench: TestBench,
    private readonly policies: SuitePolicies,
    private readonly world: World,
    private readonly engine: AdmissionEngine,
  ) {}

  async *outcomes(expectation: Expectation): AsyncIterable<Outcome> {
    const name = expectation.policy.split('/').at(-1) as string;
    const { configuration, notRun } = this.policies;
    const policy = configuration.resources.find(
      ({ kind, metadata }) => metadata.name === name && kind.endsWith('Policy'),
    );
    if (!policy) {
      const reason = notRun.get(name);
      return yield {
        name,
        ...(reason ? { failures: [], notRun: reason } : { failures: ['the suite has no policy of this name'] }),
      };
    }
    if ((policy as unknown as Partial<ValidatingPolicy>).spec?.evaluation?.mode === 'JSON')
      return yield* this.#payloadOutcomes(expectation, policy as unknown as ValidatingPolicy);

    const all = (await Promise.all(this.suite.resources.map((path) => this.#objectsIn(path)))).flat();
    const named = all.filter((object) => isNamedBy(expectation, object));
    // As in Kyverno's CLI, `kind` selects nothing, and an expectation that names no resource of the suite is for all.
    const subjects = new Map((named.length > 0 ? named : all).toReversed().map((each) => [keyOf(each), each]));
    if (subjects.size === 0) yield { name, failures: ['the suite has no resources'] };
    for (const subject of [...subjects.values()].toReversed()) {
      yield { name: `${name}: ${labelOf(subject)}`, ...(await this.#outcome(expectation, name, subject)) };
    }
  }

  async *#payloadOutcomes(expectation: Expectation, policy: ValidatingPolicy): AsyncIterable<Outcome> {
    const { jsonPayload, jsonPayloads, resources } = this.suite;
    const all = [jsonPayload ?? [], jsonPayloads, resources].flat();
    const named = all.filter((path) => expectation.resources.includes(path));
    const exceptions = referencesAmong(this.policies.configuration.resources).exceptionsOf(policy);
    for (const path of named.length > 0 ? named : all) {
      for (const { value } of await this.bench.read(path)) {
        const found = judgePayload(policy, exceptions, value, this.bench.clock);
        yield { name: `${policy.metadata.name}: ${path}`, failures: compared(expectation, found) };
      }
    }
  }

  async #outcome(expectation: Expectation, name: string, subject: KubeObject): Promise<Omit<Outcome, 'name'>> {
    const given = expectation.operation ?? this.world.values.globalValues?.['request.operation'];
    const judged = await this.#judge(subject, given === 'UPDATE' || given === 'DELETE' ? given : 'CREATE');
    const hooks = this.engine.hooks.filter(({ source }) => source.metadata.name === name);
    if (hooks.some((hook) => judged[hook.phase].leftOut.includes(hook)))
      return { failures: [], notRun: `it needs ${judged.unanswered[0]}: see --call-registries` };
    const findings = hooks.map((hook) => findingOf(hook, judged[hook.phase]));
    const matched = findings.filter(({ result }) => result !== undefined);
    if (matched.length === 0) {
      const notRun = `the policy does not match it, which Kyverno's CLI lets pass too: ${findings[0]?.message}`;
      return expectation.result === 'skip' ? { failures: [] } : { failures: [], notRun };
    }
    const failures = matched.flatMap((found) => compared(expectation, found));

    const { patchedResources, failOnMissingResources } = expectation;
    if (!patchedResources) return { failures };
    const expected = (await this.#objectsIn(patchedResources)).find((each) => keyOf(each) === keyOf(subject));
    if (expected) return { failures: [...failures, ...patchFailures(expected, judged.mutate.object as Json)] };
    const missing = `${patchedResources} does not hold it`;
    return failOnMissingResources
      ? { failures: [missing] }
      : { failures: [], notRun: `${missing}, which Kyverno's CLI lets pass too` };
  }

  /** The halves run apart, so that a mutation's error does not hide what validation finds. */
  #judge(subject: KubeObject, operation: Operation): Promise<Judged> {
    return remembered(this.#judged, `${operation} ${keyOf(subject)}`, async () => {
      const request = requestOf(subject, operation, this.world);
      const mutate = await this.engine.review(request, 'mutate', { trace: 'steps' });
      const validate = await this.engine.review({ ...request, object: mutate.object }, 'validate', { trace: 'steps' });
      return { mutate, validate, unanswered: this.world.unanswered.splice(0) };
    });
  }

  #objectsIn(path: string): Promise<KubeObject[]> {
    return remembered(this.#files, path, async () =>
      (await readObjects(this.bench, [path])).map((object) => normalized(object, this.world)),
    );
  }
}

export async function* runSuite(document: Document, bench: TestBench): AsyncIterable<TestOutcome> {
  const { suite, problems } = decodeSuite(document);
  if (!suite) return problems.forEach((problem) => bench.report(problem));
  const policies = await loadPolicies(suite, bench);
  if (policies.errors.length > 0) return policies.errors.forEach((problem) => bench.report(problem));
  const world = await readWorld(suite, bench);
  const run = new SuiteRun(
    suite,
    bench,
    policies,
    world,
    await bench.start(policies.configuration, [...world.objects, ...policies.parameters], world.mock),
  );
  for (const [index, expectation] of suite.results.entries()) {
    const position = document.locate(['results', index]);
    for await (const outcome of run.outcomes(expectation)) yield { ...outcome, position };
  }
}
