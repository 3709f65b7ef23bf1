import { answeringOutside } from '@usher/admission';
import { formatProblem } from '@usher/manifests';
import { documents, POD_RULE, podRequest } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { compileAdmission, configurationFromText, loadText } from '../configuration.ts';
import { readConfiguration, writeConfiguration } from '../stored.ts';
import { wasmPoliciesOf, withWasmPolicies } from './resources.ts';

/** What each member answers, by its name. */
const ANSWERS = {
  yes: () => ({ accepted: true, warnings: ['dropped'] }),
  no: () => ({ accepted: false, message: 'no says no' }),
  never: () => ({ accepted: false, message: 'never says no' }),
  traps: () => ({ fault: 'the guest trapped' }),
  mutates: () => ({ accepted: true, mutatedObject: { changed: true } }),
  slow: () => ({ fault: 'past its deadline', doubt: 'past its deadline' }),
  blind: () => ({ accepted: false, doubt: 'the cluster is down' }),
  silent: () => Promise.reject(new Error('the queue is full')),
  asks: ({ replies: [reply] }) =>
    reply ? { accepted: reply.ok } : { needs: [{ operation: 'net/v1/dns_lookup_host', payload: '"example.com"' }] },
};

function group(expression: string, spec: object = {}, namespace?: string) {
  const policies = Object.fromEntries(Object.keys(ANSWERS).map((name) => [name, { module: `file://${name}.wasm` }]));
  return documents({
    apiVersion: 'policies.kubewarden.io/v1',
    kind: namespace ? 'AdmissionPolicyGroup' : 'ClusterAdmissionPolicyGroup',
    metadata: { name: 'g', namespace },
    spec: { rules: [POD_RULE], policies, expression, message: 'the group says no', ...spec },
  });
}

async function admit(text: string) {
  const ran: string[] = [];
  const engine = await compileAdmission(await configurationFromText(text), {
    answerers: [answeringOutside(() => Promise.reject(new Error('the resolver is down')))],
    async callWasm(call) {
      ran.push(call.policy.split(':')[1]);
      return ANSWERS[ran.at(-1)](call);
    },
  });
  return { ...(await engine.review(podRequest(), 'admit')), ran };
}

describe('a group', () => {
  test.each([
    ['yes() || no()', true, ['yes']],
    ['no() && yes()', false, ['no']],
    ['no() || (yes() && !never())', true, ['no', 'yes', 'never']],
    ['yes() || no() && never()', true, ['yes']],
    ['no() == never()', true, ['no', 'never']],
    ['yes() != !no()', false, ['yes', 'no']],
    ['no() || no() || false', false, ['no']],
    ['true || silent()', true, []],
    ['traps() || yes()', true, ['traps', 'yes']],
    ['!traps()', true, ['traps']],
    ['slow()', false, ['slow']],
    ['!slow() || yes()', true, ['slow', 'yes']],
    ['!(slow() && no())', true, ['slow', 'no']],
    ['asks() || yes()', true, ['asks', 'asks', 'yes']],
  ])('with %s gives %s, and runs only %j', async (expression, allowed, ran) => {
    expect(await admit(group(expression))).toMatchObject({ allowed, ran, warnings: [] });
  });

  test('denies with its message, and a cause for each member that refused', async () => {
    const { status } = await admit(group('(yes() && no()) || traps() || mutates()'));
    expect(status).toMatchObject({ code: 400, message: 'the group says no' });
    expect(status.details.causes).toEqual([
      { field: 'spec.policies.no', message: 'no says no' },
      { field: 'spec.policies.traps', message: 'internal server error: the guest trapped' },
      { field: 'spec.policies.mutates', message: 'mutation is not allowed inside of policy group' },
    ]);
  });

  test.each([
    ['!silent()', 'the queue is full'],
    ['asks()', 'the resolver is down'],
    ['!asks()', 'its member asks came to no verdict: the resolver is down'],
    ['yes() && !slow()', 'its member slow came to no verdict: past its deadline'],
    ['blind() == no()', 'its member blind came to no verdict: the cluster is down'],
  ])('follows its failurePolicy when %s gets no answer', async (expression, cause) => {
    expect((await admit(group(expression))).status.message).toContain(`failed calling Wasm policy "g": ${cause}`);
    const ignored = await admit(group(expression, { failurePolicy: 'Ignore' }));
    expect(ignored).toMatchObject({ allowed: true, hooks: [{ evaluation: 'error' }] });
  });

  test('may only monitor, or keep to its namespace', async () => {
    expect(await admit(group('no()', { mode: 'monitor' }))).toMatchObject({
      allowed: true,
      hooks: [{ action: 'audit' }],
    });
    expect(await admit(group('no()', {}, 'elsewhere'))).toMatchObject({ allowed: true, ran: [] });
    expect(await admit(group('no()', {}, podRequest().namespace))).toMatchObject({ allowed: false });
  });

  test.each([
    [group('maybe()'), `spec.expression: "maybe()" is none of the group's policies`],
    [group('yes'), 'spec.expression: "yes" is not allowed'],
    [group('1 < 2'), 'spec.expression: "1 < 2" is not allowed'],
    [group('yes() &&'), 'Syntax error'],
    [group('true', { message: '' }), 'spec.message: Required value'],
    [group('true', { policies: {} }), 'spec.policies: Required value'],
    [group('true', { policies: { 'a-b': { module: 'm' } } }), 'not a valid name of a member'],
    [group('true', { policies: { a: {} } }), 'spec.policies.a.module: Required value'],
    [group('true', { policies: { a: { module: 'm', contextAwareResources: [] } } }, 'shop'), 'unknown field'],
  ])('is refused at load (%#)', async (text, problem) => {
    expect((await loadText(text)).problems.map(formatProblem)).toEqual([expect.stringContaining(problem)]);
  });

  test('is stored in a format that older members refuse, with its digests', async () => {
    const loaded = await configurationFromText(group('yes()'));
    const resolved = wasmPoliciesOf(loaded).map((each) => ({ ...each, moduleDigest: each.spec.module }));
    const stored = JSON.parse(JSON.stringify(writeConfiguration(withWasmPolicies(loaded, resolved))));
    expect(stored).toMatchObject({ format: 2, requires: ['policies.kubewarden.io/ClusterAdmissionPolicyGroup'] });
    const members = wasmPoliciesOf(await readConfiguration(stored, [], () => {}));
    expect(members.map(({ moduleDigest }) => moduleDigest)).toEqual(resolved.map(({ spec }) => spec.module));
  });
});

test.each(['manifests', 'repository'] as const)('--%s takes the older API versions as v1', async (holds) => {
  const inVersion = (version: string) =>
    documents({
      apiVersion: `policies.kubewarden.io/${version}`,
      kind: 'ClusterAdmissionPolicy',
      metadata: { name: 'old' },
      spec: { module: 'file://policy.wasm', mutating: false, rules: [POD_RULE] },
    });
  const resourcesIn = async (version: string) => (await configurationFromText(inVersion(version), holds)).resources;
  expect(await resourcesIn('v1alpha2')).toEqual(await resourcesIn('v1'));
  expect(await resourcesIn('v1alpha1')).toEqual(await resourcesIn('v1'));
  await expect(resourcesIn('v2')).rejects.toThrow('unsupported version');
});
