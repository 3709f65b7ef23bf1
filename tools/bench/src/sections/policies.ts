import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, POD_RULE, ROOT } from '@usher/testing';
import jsonPatch from 'fast-json-patch';
import { againstFirstRelease, compare, FIGURES_HEAD, figuresRow, type Figures } from '../compare.ts';
import type { Load } from '../load.ts';
import { range } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { manifestsOf, reviewLoad, serve, serveFirstRelease, type Server } from '../servers.ts';
import { REVIEWS } from '../workloads.ts';

/** Third-party policies, which the project does not hold. */
const KUBESCAPE = join(ROOT, '../shared/bench/kubescape.yaml');

const MUTATIONS = {
  sidecar: {
    patchType: 'ApplyConfiguration',
    applyConfiguration: {
      expression: `Object{spec: Object.spec{containers: [
        Object.spec.containers{name: 'logs', image: 'registry.example.com/logs:1.4.2'}]}}`,
    },
  },
  'pull-policy': {
    patchType: 'ApplyConfiguration',
    applyConfiguration: {
      expression: `Object{spec: Object.spec{containers: object.spec.containers.map(c,
        Object.spec.containers{name: c.name, imagePullPolicy: 'Always'})}}`,
    },
  },
  owner: {
    patchType: 'JSONPatch',
    jsonPatch: {
      expression: "[JSONPatch{op: 'add', path: '/metadata/labels/owner', value: request.userInfo.username}]",
    },
  },
};

function mutatingPolicy([name, mutation]: [string, object]): string {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: `${name}.static.k8s.io` } };
  const spec = { matchConstraints: { resourceRules: [POD_RULE] }, reinvocationPolicy: 'Never', mutations: [mutation] };
  return documents(
    { ...head, kind: 'MutatingAdmissionPolicy', spec },
    { ...head, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: head.metadata.name } },
  );
}

type Start = (manifests: string) => Promise<Server>;

/** `defaulted` is the pull policy that the sidecar ends up with. */
async function mutationLoad(start: Start, name: string, defaulted: string): Promise<Load> {
  const manifests = manifestsOf(Object.entries(MUTATIONS).map(mutatingPolicy).join(''));
  const server = { ...(await start(manifests)), route: '/mutate' };
  const load = await reviewLoad(name, server);
  const { patch = '' } = (await server.call(server.route, { body: load.body })).body.response;
  const pod = jsonPatch.applyPatch(JSON.parse(load.body).request.object, JSON.parse(atob(patch) || '[]')).newDocument;
  const containers: { name: string; imagePullPolicy?: string }[] = pod.spec.containers;
  const found = containers.map(({ name, imagePullPolicy = 'unset' }) => `${name} ${imagePullPolicy}`).toSorted();
  const isRight =
    pod.metadata.labels.owner === 'admin' && found.join() === `checkout Always,logs ${defaulted},proxy Always`;
  verify(isRight, load.name, atob(patch));
  return { ...load, expected: patch };
}

async function kubescapeLoad(start: Start, name: string): Promise<Load> {
  const server = await start(manifestsOf(readFileSync(KUBESCAPE, 'utf8')));
  // The good Pod was made for the twelve rules, and breaks some of these.
  return reviewLoad(name, server, 'denied', REVIEWS.allowed);
}

export const policies: Section = {
  name: 'policies',
  title: 'Mutation, and a public policy library',
  method:
    "The mutators add a sidecar and set each container's pull policy by ApplyConfiguration, and add a label by " +
    'JSONPatch. Unlike release 0.1, Usher gives the sidecar its defaults, as kube-apiserver does. ' +
    "Kubescape's library is measured only where `../shared/bench/kubescape.yaml` exists.",
  programs: ['wrk'],

  async run(bench) {
    const now: Start = (manifests) => serve(bench.tls, manifests);
    const first: Start = (manifests) => serveFirstRelease(bench.tls, manifests);
    const loads = [
      await mutationLoad(now, 'Three mutating policies', 'IfNotPresent'),
      await mutationLoad(first, 'The same in release 0.1', 'unset'),
    ];
    if (existsSync(KUBESCAPE)) {
      loads.push(await kubescapeLoad(now, "Kubescape's 66 policies, denied"));
      loads.push(await kubescapeLoad(first, 'The same in release 0.1'));
    }
    const all = await compare(loads, { ...bench, warmUpSeconds: 2 * bench.warmUpSeconds });
    const pairs = range(all.length / 2).map((index) => all.slice(2 * index) as [Figures, Figures]);
    return {
      tables: [[['Workload', ...FIGURES_HEAD], ...all.map(figuresRow)]],
      targets: pairs.map(([ours, theirs]) => againstFirstRelease(ours, theirs)),
    };
  },
};
