// Judges as gator does: an object as it is written, whatever its operation, with a case's inventory as the cluster.
import {
  compileEngine,
  runSteps,
  type Dialect,
  type HookDefinition,
  type Review,
  type Stage,
  type StageSetup,
} from '@usher/admission';
import { noCluster, type AdmissionRequest, type KubeObject } from '@usher/api';
import { isJsonObject, type JsonObject } from '@usher/json';
import type { Configuration } from '@usher/manifests';
import { select } from '@usher/objects';
import { actionsAt, POINTS } from '../actions.ts';
import { catalogOf, templateOf, type Catalog } from '../catalog.ts';
import { compileConstraint, findingOf, findingsIn, whyNot } from '../constraints.ts';
import { gatekeeper } from '../dialect.ts';
import { expand } from '../expansion.ts';
import { describeConstraint } from '../hooks.ts';
import { InventoryView, type Shelf } from '../inventory/view.ts';
import { compileMutator } from '../mutation/mutators.ts';
import { requestFor, Subject, type World } from '../subject.ts';
import type { Finding } from '../templates/engine.ts';
import type { Constraint } from '../types.ts';

/** Gives the violations' messages. Rejects where gator fails the case. */
export type Verify = (object: JsonObject, inventory: readonly KubeObject[]) => Promise<string[]>;

const EVERYTHING: HookDefinition['match'] = {
  resourceRules: [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] }],
};

function worldOf(inventory: readonly KubeObject[]): World {
  const shelves = new Map<string, Shelf & { objects: Map<string, Map<string, KubeObject>> }>();
  for (const object of inventory) {
    const { apiVersion, kind, metadata } = object;
    const shelf = shelves.get(`${apiVersion} ${kind}`) ?? { apiVersion, kind, objects: new Map() };
    const names = shelf.objects.get(metadata.namespace ?? '') ?? new Map<string, KubeObject>();
    shelf.objects.set(metadata.namespace ?? '', names.set(metadata.name, object));
    shelves.set(`${apiVersion} ${kind}`, shelf);
  }
  return {
    namespace: (name) => shelves.get('v1 Namespace')?.objects.get('')?.get(name),
    inventory: () =>
      new InventoryView(
        () => [...shelves.values()],
        () => false,
      ),
  };
}

const isReview = ({ apiVersion, kind }: JsonObject): boolean =>
  kind === 'AdmissionReview' && String(apiVersion).startsWith('admission.k8s.io/');

/** What a review leaves out is empty, as it is in Go. */
function requestOf(review: JsonObject): AdmissionRequest {
  const [given = {}] = select(review, 'request');
  if (!isJsonObject(given.object ?? given.oldObject))
    throw new Error('the review has no request with an object or an oldObject');
  if (given.operation === 'DELETE' && !given.oldObject) throw new Error('a DELETE needs an oldObject');
  const blank = requestFor({});
  return {
    ...blank,
    ...given,
    kind: { ...blank.kind, ...select(given, 'kind')[0] },
    resource: { ...blank.resource, ...select(given, 'resource')[0] },
    object: given.operation === 'DELETE' ? null : (given.object as JsonObject | undefined),
  };
}

/** The objects of the case that is running, and what has been found in them. */
interface Trial {
  subjects: Subject[];
  findings: Finding[];
}

async function stageOf(constraint: Constraint, catalog: Catalog, setup: StageSetup, trial: Trial): Promise<Stage> {
  const compiled = await compileConstraint(constraint, catalog, setup);
  const hook = setup.hook({ ...describeConstraint(constraint, catalog), match: EVERYTHING, onlyIn: undefined });
  const operations = templateOf(constraint, catalog).spec.targets[0]?.operations ?? ['*'];

  function judge(review: Review, subject: Subject): void {
    if (!operations.includes('*') && !operations.includes(subject.request.operation)) return;
    try {
      const findings = whyNot(compiled, subject) ? [] : findingsIn(review, subject, compiled, hook.description);
      for (const each of findings) if (each.cause === 'verdict' || !compiled.ignoresErrors) trial.findings.push(each);
    } catch (thrown) {
      trial.findings.push(findingOf(thrown));
    }
  }
  const run: Stage['run'] = (review) => runSteps(review, trial.subjects, judge);
  return { name: 'gator', phase: 'validate', place: 'policies', units: [hook], run };
}

export async function startGator(configuration: Configuration, clock: () => number): Promise<Verify> {
  const catalog = catalogOf(configuration.resources);
  const constraints = catalog.constraints.filter((each) => actionsAt(each, POINTS.gator).length > 0);
  const mutators = catalog.mutators.map(compileMutator);
  const trial: Trial = { subjects: [], findings: [] };
  const compile: Dialect['compile'] = (_, setup) =>
    Promise.all(constraints.map((each) => stageOf(each, catalog, setup, trial)));
  const namespace = (name: string): ReturnType<typeof noCluster.namespace> =>
    trial.subjects[0]?.world.namespace(name) ?? noCluster.namespace(name);
  const share = [{ ...gatekeeper, compile }, []] as const;
  const engine = await compileEngine({ ...configuration, defaults: undefined }, [share], {
    clock,
    cluster: { ...noCluster, namespace },
  });

  return async (object, inventory) => {
    const original = new Subject(isReview(object) ? requestOf(object) : requestFor(object), worldOf(inventory));
    const generated = isReview(object) ? [] : expand(original, catalog.expansions, mutators);
    [trial.subjects, trial.findings] = [[original, ...generated], []];
    // The engine only lends its review, so it gets a request that it exempts from nothing.
    await engine.review(requestFor({}, 'CREATE'), 'validate');
    const fault = trial.findings.find(({ isInternal }) => isInternal);
    if (fault) throw new Error(fault.message);
    return trial.findings.map(({ message }) => message);
  };
}
