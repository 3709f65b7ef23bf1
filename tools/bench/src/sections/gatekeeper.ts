import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, ROOT, scratch, startUsher } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import { send } from '../load.ts';
import { verify, type Bench, type Section } from '../section.ts';
import { reviewLoad, startOpa, type Server } from '../servers.ts';
import { REVIEWS } from '../workloads.ts';

/** Third-party data, so it is kept beside the checkout. */
const LIBRARY = join(ROOT, '../shared/corpus/gatekeeper/library.jsonl');

/** It errs on a container with two different probes. */
const LEFT_OUT = 'pod-security-policy/host-probes-lifecycle';

/** Thirty templates are much code to optimize. The CPU of a review falls until about half of these have been answered. */
const WARM_UP_REVIEWS = 12_000;

const PODS = { kinds: [{ apiGroups: [''], kinds: ['Pod'] }] };

interface Source {
  rego: string;
  libs?: string[];
}

interface Template {
  spec: { targets: [Source & { target: string; code?: { engine: string; source: Source }[] }] };
}

interface Constraint {
  kind: string;
  metadata: { name: string };
  spec?: { match?: { kinds?: { kinds?: string[] }[] }; parameters?: object };
}

interface Policy {
  readonly template: Template;
  readonly constraint: Constraint;
  readonly source: Source;
  readonly name: string;
}

/** Each template with its first sample constraint that names Pods. */
function podPolicies(): Policy[] {
  const found = new Map<string, Policy>();
  for (const line of readFileSync(LIBRARY, 'utf8').trim().split('\n')) {
    const { group, policies } = JSON.parse(line) as { group: string; policies: [Template, Constraint] };
    const [template, constraint] = policies;
    const isForPods = constraint.spec?.match?.kinds?.some(({ kinds }) => kinds?.includes('Pod'));
    if (!isForPods || group === LEFT_OUT || found.has(group)) continue;
    const [target] = template.spec.targets;
    const { rego, libs } = target.code?.find(({ engine }) => engine === 'Rego')?.source ?? target;
    found.set(group, { template, constraint, source: { rego, libs }, name: constraint.kind.toLowerCase() });
  }
  return [...found.values()];
}

async function startWithUsher({ tls }: Bench, policies: Policy[], dryRun: ReadonlySet<string>): Promise<Server> {
  const objects = policies.flatMap(({ template, constraint, source, name }) => [
    { ...template, spec: { ...template.spec, targets: [{ target: template.spec.targets[0].target, ...source }] } },
    {
      ...constraint,
      metadata: { name },
      spec: {
        match: PODS,
        parameters: constraint.spec?.parameters,
        enforcementAction: dryRun.has(name) ? 'dryrun' : 'deny',
      },
    },
  ]);
  const usher = await startUsher(['serve', '--policies', scratch({ 'policies.yaml': documents(...objects) })], { tls });
  return { url: usher.url, call: usher.call, route: '/validate', processes: [usher] };
}

/** OPA is spared the matching: one rule calls each template, with its parameters as constants. */
function startWithOpa({ tls }: Bench, policies: Policy[], dryRun: ReadonlySet<string>): Promise<Server> {
  const modules = policies.flatMap(({ source: { rego, libs = [] }, name }) =>
    [rego.replace(/^package .*/m, `package templates.${name}`), ...libs].map((text, index) => [
      `${name}-${index}.rego`,
      text.replace(/\b(data\.|package )lib\./g, `$1libs.${name}.`),
    ]),
  );
  const calls = policies.map(
    ({ constraint, name }) => `found[{"denies": ${!dryRun.has(name)}, "text": concat("", ["[${name}] ", each.msg])}] {
      given := {"review": input.request, "parameters": ${JSON.stringify(constraint.spec?.parameters ?? {})}}
      data.templates.${name}.violation[each] with input as given
    }`,
  );
  const main = `package system
    ${calls.join('\n')}
    denials := [each.text | found[each]; each.denies]
    response := {"uid": input.request.uid, "allowed": count(denials) == 0, "status": {"message": concat("\\n", denials)}}
    main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}`;
  return startOpa(tls, ['--v0-compatible', scratch({ ...Object.fromEntries(modules), 'main.rego': main })]);
}

async function denialsOf({ call, route }: Server, body: string): Promise<string[]> {
  const message: string = (await call(route, { body })).body?.response?.status?.message ?? '';
  return [...new Set(message.split('\n'))].filter(Boolean).sort();
}

/** By count, since V8 optimizes a function after so many calls. The verdicts take turns, as they run different code. */
async function warmUp(usher: Server, reviews: number): Promise<void> {
  const loads = [await reviewLoad('Usher', usher), await reviewLoad('Usher', usher, 'denied')];
  for (let sent = 0; sent < reviews;) {
    // A second without an answer counts too, so that this ends.
    for (const load of loads) sent += Math.max((await send(load, 1)).requests, 100);
  }
}

export const gatekeeper: Section = {
  name: 'gatekeeper',
  title: "Gatekeeper's templates",
  method:
    "The Rego of each Pod template in Gatekeeper's library but `host-probes-lifecycle`, with the parameters of its " +
    'first sample. No Pod suits all the samples, so those that object to the good Pod are `dryrun`: both servers ' +
    'still work out their messages. OPA does no matching, and must give the same denials. ' +
    `The figures are those of the steady state: Usher first answers ${WARM_UP_REVIEWS} reviews, of which the first few ` +
    'thousand cost several times as much while V8 optimizes. OPA is compiled ahead, and gets a second of each load.',
  programs: ['wrk', 'opa'],

  async run(bench) {
    if (!existsSync(LIBRARY)) return { tables: [[['Not measured'], ['There is no `../shared/corpus`.']]] };
    const policies = podPolicies();
    const strict = await startWithUsher(bench, policies, new Set());
    const dryRun = new Set((await denialsOf(strict, REVIEWS.allowed)).map((line) => line.slice(1, line.indexOf(']'))));
    await strict.processes[0]?.stop();

    const [usher, opa] = [await startWithUsher(bench, policies, dryRun), await startWithOpa(bench, policies, dryRun)];
    const [ours, theirs] = [await denialsOf(usher, REVIEWS.denied), await denialsOf(opa, REVIEWS.denied)];
    verify(ours.join() === theirs.join(), 'Usher or OPA', `${ours.join('\n')}\nagainst\n${theirs.join('\n')}`);
    await warmUp(usher, WARM_UP_REVIEWS * bench.share);
    // OPA answers so few that those in flight at the end of a round would count against it.
    const all = await compare(
      [
        await reviewLoad('Usher, allowed', usher),
        { ...(await reviewLoad('OPA, allowed', opa)), connections: 2 },
        await reviewLoad('Usher, denied', usher, 'denied'),
        { ...(await reviewLoad('OPA, denied', opa, 'denied')), connections: 2 },
      ],
      { ...bench, warmUpSeconds: 1 },
    );
    const [allowed, opaAllowed, denied, opaDenied] = all;
    return {
      tables: [[[`${policies.length} templates, ${dryRun.size} in dry run`, ...FIGURES_HEAD], ...all.map(figuresRow)]],
      targets: [
        { verdict: 'allowed', value: opaAllowed.cpuMicros / allowed.cpuMicros },
        { verdict: 'denied', value: opaDenied.cpuMicros / denied.cpuMicros },
      ].map(({ verdict, value }) => ({
        what: `CPU of Gatekeeper's templates, OPA ÷ Usher, ${verdict}`,
        value,
        bound: 'at least',
        limit: 20,
        unit: '×',
      })),
    };
  },
};
