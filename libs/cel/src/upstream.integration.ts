import { stringifyJson } from '@usher/json';
import { sharedApiServer, until } from '@usher/testing';
import { beforeAll, expect, test } from 'vitest';
import { compile, createEnvironment, EXPRESSION_COST_LIMIT, formatValue, isError, types } from './index.ts';
import { createGenerator, SPEC } from './test-support/expressions.ts';
import { createRandom } from './test-support/random.ts';

// Random expressions run as policies in a real kube-apiserver, which must agree on values, errors and cost.

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const COUNT = Number(process.env.FUZZ_COUNT ?? 300);
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
/** kube-apiserver 1.34 refuses the lists extension in new policies, and `includes` came with 1.37. */
const TOO_NEW = ['includes', 'sort', 'distinct', 'flatten', 'slice', 'reverse', 'lists.range'];

const environment = createEnvironment({ variables: { object: types.dyn } });
const generate = createGenerator(createRandom(SEED), (name) => !TOO_NEW.includes(name));

/** Every way to compare two quantities, of which either may be a sum, and which may differ. */
const QUANTITIES = ['quantity("2")', 'quantity("1").add(1)', 'quantity("4").sub(quantity("1"))'];
const COMPARISONS = [
  ...['A == B', 'A != B', 'A in [B]', '[A] == [B]', '{1: A} == {1: B}', 'optional.of(A) == optional.of(B)'],
  ...['[A].indexOf(B)', '[A].lastIndexOf(B)', 'sets.contains([A], [B])', 'sets.intersects([A], [B])'],
  ...['sets.equivalent([A], [B])', 'A.compareTo(B)'],
].flatMap((form) => QUANTITIES.flatMap((a) => QUANTITIES.map((b) => form.replace('A', a).replace('B', b))));

const compiled = Array.from({ length: COUNT }, (_, i) => `dyn(${generate(1 + (i % 3))})`).map((source) => ({
  source,
  ...compile(environment, source),
}));

let server;
beforeAll(async () => {
  server = await sharedApiServer();
  await server.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'probes.cel.example.com' },
    spec: {
      group: 'cel.example.com',
      scope: 'Cluster',
      names: { kind: 'Probe', plural: 'probes' },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  });
});

const post = (path, object) =>
  server.call(path, { method: 'POST', body: stringifyJson(object), headers: { 'content-type': 'application/json' } });

function policy(name, expressions) {
  const resourceRules = [
    { apiGroups: ['cel.example.com'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['probes'] },
  ];
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingAdmissionPolicy',
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules, objectSelector: { matchLabels: { policy: name } } },
      validations: expressions.map((expression) => ({ expression })),
    },
  };
}

/** Every request runs all of its policy's validations, so none has many. */
const BATCH = 50;

/** Installs the expressions, and gives a way to have the server evaluate one of them on an object. */
async function install(prefix, expressions) {
  const names = Array.from({ length: Math.ceil(expressions.length / BATCH) }, (_, batch) => `cel-${prefix}-${batch}`);
  await server.apply(
    ...names.flatMap((name, batch) => [
      policy(name, ['object.pick != -1', ...expressions.slice(batch * BATCH, (batch + 1) * BATCH)]),
      {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata: { name },
        spec: { policyName: name, validationActions: ['Deny'] },
      },
    ]),
  );
  const ask = async (fields, name = names[Math.floor(fields.pick / BATCH)]) => {
    const probe = {
      apiVersion: 'cel.example.com/v1',
      kind: 'Probe',
      metadata: { name, labels: { policy: name } },
      ...fields,
    };
    const { status, body } = await post('/apis/cel.example.com/v1/probes?dryRun=All', probe);
    return status === 201 ? 'allowed' : body.message.replace(/^[^]*resulted in error: /, 'error: ');
  };
  for (const name of names)
    await until(async () => (await ask({ pick: -1 }, name)).endsWith('object.pick != -1'), 60_000);
  return ask;
}

/** These messages end in a Go type or value, which depends on where the value came from. */
const comparable = (text) => text.replace(/(qualifier type|invalid input|non-optional value).*/s, '$1');

test('rejects the same expressions, in the same words', async () => {
  const rejected = compiled.filter(({ program }) => !program);
  expect(rejected.length).toBeGreaterThan(0);
  for (const each of rejected) {
    const source = `${each.source} == null`;
    const answer = await post(`${POLICIES}?dryRun=All`, policy('rejected', [source]));
    expect.soft(answer.body.message, source).toContain(compile(environment, source).message);
  }
});

test('gives the same values and errors', async () => {
  const comparisons = COMPARISONS.map((form) => ({ source: `dyn(${form})`, ...compile(environment, form) }));
  const cases = [...compiled.filter(({ program }) => program), ...comparisons].map(({ source, program }) => {
    const result = program.evaluate({ object: { spec: SPEC } });
    const written = formatValue(result, 10_000);
    const isWritable = compile(environment, written).program && !/NaN|Inf/.test(written);
    // The server compares its value with ours, or with itself if ours has no literal.
    const check = isWritable
      ? `${source} == dyn(${written}) && type(${source}) == type(dyn(${written}))`
      : `[${source}].size() == 1`;
    return { source, check, expected: isError(result) ? written : 'allowed' };
  });
  const ask = await install(
    'values',
    cases.map(({ check }, index) => `object.pick != ${index} || ${check}`),
  );
  for (const [pick, { source, expected }] of cases.entries()) {
    expect.soft(comparable(await ask({ pick, spec: SPEC })), source).toBe(comparable(expected));
  }
});

test('meets the cost limit at the same point', async () => {
  // The padding costs 998,001 and more by the length of `fill`.
  const padding = "!object.text.contains(object.part) && object.fill.startsWith('')";
  const pad = (cost) => ({
    text: 'a'.repeat(9985),
    part: 'b'.repeat(9985),
    fill: 'c'.repeat(Math.max(0, cost * 10 - 5)),
  });
  // After an error cel-go still evaluates some operands, and pays for them.
  // It counts code points where Usher counts UTF-16 units.
  const cases = compiled
    .filter(({ source }) => !/[\ud800-\udfff]/.test(source))
    .filter(({ program }) => program?.trace({ object: { spec: SPEC } }).steps.every(({ value }) => !isError(value)))
    .map(({ source }, index) => ({
      source,
      padded: `object.pick != ${index} || [${source}].size() == 1 && ${padding}`,
    }));
  const ask = await install(
    'costs',
    cases.map(({ padded }) => padded),
  );

  for (const [pick, { source, padded }] of cases.entries()) {
    const meter = { remaining: 10_000_000 };
    compile(environment, padded).program.evaluate({ object: { pick, spec: SPEC, ...pad(0) } }, meter);
    const spare = EXPRESSION_COST_LIMIT - (10_000_000 - meter.remaining);
    if (spare < 0) continue;
    const answers = [
      await ask({ pick, spec: SPEC, ...pad(spare) }),
      await ask({ pick, spec: SPEC, ...pad(spare + 1) }),
    ];
    expect.soft(answers, source).toEqual(['allowed', 'error: operation cancelled: actual cost limit exceeded']);
  }
});
