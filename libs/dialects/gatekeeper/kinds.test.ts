import { describe, expect, test } from 'vitest';
import { loadText } from '../index.ts';
import { compilationOf } from './templates/rego-programs.ts';
import {
  ALWAYS,
  assign,
  config,
  configurationOf,
  constraint,
  expansion,
  inCel,
  messagesOf,
  mutator,
  problemsOf,
  resource,
  saying,
  template,
} from './test-support/policies.ts';

const rego = (text, libs) => [template({ rego: `package rule\n${text}`, libs }), constraint()];
const tests = (...given) => ({
  assign: { value: 1 },
  pathTests: given.map(([subPath, condition]) => ({ subPath, condition })),
});

test.each([
  [[constraint()], 'error kind: no ConstraintTemplate defines the kind Rule'],
  [[ALWAYS], 'warning kind: there is no constraint'],
  [[{ ...ALWAYS, metadata: { name: 'other' } }], 'must be its kind in lower case'],
  [[template({ code: [{ engine: 'Other', source: {} }] }), constraint()], 'it needs rego'],
  [rego('deny { true }'), 'must have a rule named violation'],
  [rego('violation[1] { data.users[_] }'), 'may read only data.lib and data.inventory'],
  [
    rego('violation[1] { data.lib.absent.x }'),
    'warning spec.targets[0].rego: the template has no lib named lib.absent',
  ],
  [rego('violation[1] { true }', ['package helpers']), "libs[0]: a lib's package must be below lib"],
  [rego('violation[1] { external_data({}) }'), 'undefined function external_data'],
  [rego('violation[1] { http.send({}) }'), 'undefined function http.send'],
  [rego('violation[1] { data.inventory.cluster[_][_][_] }'), 'warning spec.targets[0]: it reads data.inventory'],
  [rego('violation[1] { input.review.operation == "DELETE" }'), 'warning spec.targets[0]: its code names DELETE'],
  [
    [inCel({ validations: [{ expression: 'variables.absent' }] })],
    'source.validations[0].expression: compilation failed',
  ],
  [[inCel({ validations: [{ expression: 'authorizer.path("/").check("get").allowed()' }] })], 'has no authorizer'],
  [[inCel({ variables: [{ name: 'params', expression: '1' }] })], 'this name is reserved'],
  [
    [template(ALWAYS.spec.targets[0], { openAPIV3Schema: { type: 'bool' } })],
    'openAPIV3Schema.type: Unsupported value',
  ],
  [[ALWAYS, constraint({ enforcementAction: 'Deny' })], 'spec.enforcementAction: Unsupported value'],
  [[ALWAYS, constraint({ enforcementAction: 'scoped' })], 'scopedEnforcementActions: Required value'],
  [[ALWAYS, constraint({ match: { namespaces: ['a*b'] } })], 'only at the start and at the end'],
  [[ALWAYS, constraint({ match: { kinds: [{ kinds: ['pods'] }] } })], 'warning spec.match.kinds[0].kinds[0]'],
  [[ALWAYS, constraint({ match: { excludeNamespaces: ['a'] } })], 'unknown field "excludeNamespaces"'],
  [
    [resource('externaldata', 'Provider', 'p', {}, 'v1beta1')],
    'Usher cannot run externaldata.gatekeeper.sh/v1beta1 Provider',
  ],
  [[mutator('Assign', 'spec.a', { assign: { externalData: { provider: 'p' } } })], 'does not support external data'],
  [[assign('spec.a[name]', 1)], 'not a valid location'],
  [[assign('metadata.labels.a', 'b')], "can't change metadata"],
  [[assign('spec.a[name: *].name', 'b')], "can't change the key"],
  [[assign('spec.a[name: x]', { name: 'y' })], 'must be a mapping whose name is x'],
  [[assign('spec.a', 1, { applyTo: undefined })], 'spec.applyTo: Required value'],
  [[assign('spec.a', 1, {}, 'Big')], 'warning metadata.name'],
  [[mutator('Assign', 'spec.a.b', tests(['spec.c', 'MustExist']))], 'must be a prefix'],
  [[mutator('Assign', 'spec.a.b', tests(['spec.a.b', 'MustExist'], ['spec.a', 'MustNotExist']))], 'these conflict'],
  [[mutator('AssignMetadata', 'metadata.labels.a.b', { assign: { value: 'c' } })], 'must name one label'],
  [[mutator('AssignMetadata', 'metadata.labels.a', { assign: { value: true } })], 'must be a string'],
  [[mutator('AssignImage', 'spec.image', { assignTag: 'latest' })], 'must be :tag or @digest'],
  [[mutator('AssignImage', 'spec.image', { assignPath: 'a.io/b' })], 'give assignDomain too'],
  [
    [assign('spec.a.b', 1, {}, 'a'), assign('spec.a[k: v].b', 1, {}, 'b')],
    'spec.a for a list keyed by k, but Assign a takes it for a mapping',
  ],
  [[expansion('e', ['Pod'], ['Pod'])], 'expanded back'],
  [[{ ...config({}), metadata: { name: 'other' } }], 'supported values: "config"'],
])('case %# says: $1', async (objects, message) => {
  expect(await problemsOf(...objects)).toEqual([expect.stringContaining(message)]);
});

test('an error in a lib has its line and column in the file', async () => {
  const text = `apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: rule}
spec:
  crd: {spec: {names: {kind: Rule}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: "package rule\\nviolation[1] { true }"
      libs:
        - |
          package lib.a

          b { crypto.x509.parse_certificates("") }
`;
  const { problems } = await loadText(text, 'rule.yaml', 'repository');
  expect(problems).toMatchObject([{ line: 13, column: 15, field: 'spec.targets[0].libs[0]' }]);
});

test('a source is compiled once, in whichever load it comes', async () => {
  const loads = [
    await configurationOf(ALWAYS),
    await configurationOf(ALWAYS),
    await configurationOf(saying('msg := "other"')),
  ];
  const [first, again, other] = loads.map(({ resources }) => compilationOf(resources[0].spec.targets[0]));
  expect([again === first, other === first]).toEqual([true, false]);
});

describe('parameters', () => {
  const target = saying('msg := json.marshal(input.parameters)').spec.targets[0];
  const under = (schema, given, version) => [
    template(target, { openAPIV3Schema: { type: 'object', properties: { p: schema } } }, version),
    constraint({ parameters: { p: given } }),
  ];

  test.each([
    [{ type: 'string' }, 'a', 1, 'must be of type string'],
    [{ type: 'integer', minimum: 1, exclusiveMinimum: true }, 2, 1, 'greater than 1'],
    [{ type: 'number', maximum: 1, multipleOf: 0.1 }, 0.3, 0.25, 'multiple of 0.1'],
    [{ 'x-kubernetes-int-or-string': true }, '1Gi', 1.5, 'integer or string'],
    [{ enum: ['a'] }, 'a', 'b', 'Unsupported value'],
    [{ pattern: '^a+$', maxLength: 2 }, 'aa', 'aaa', 'at most 2 characters'],
    [{ pattern: '^a+$' }, 'aa', 'b', 'must match'],
    [{ type: 'array', items: { type: 'string' } }, ['a'], ['a', null], 'p[1]: Invalid value: null'],
    [{ 'x-kubernetes-list-type': 'set' }, [1, 2], [1, 1], 'Duplicate value'],
    [{ required: ['a'], additionalProperties: { type: 'boolean' } }, { a: true }, {}, 'p.a: Required value'],
    [{ properties: { repos: {} } }, { repos: 1 }, { repo: 1 }, 'unknown field "repo"'],
    [
      { 'x-kubernetes-preserve-unknown-fields': true, oneOf: [{ required: ['a'] }, { required: ['b'] }] },
      { a: 1 },
      { a: 1, b: 1 },
      'exactly one',
    ],
    [{ 'x-kubernetes-validations': [{ rule: 'self < 5', message: 'too many' }] }, 4, 5, 'too many'],
  ])('%j', async (schema, good, bad, message) => {
    expect(await problemsOf(...under(schema, good))).toEqual([]);
    expect(await problemsOf(...under(schema, bad))).toEqual([expect.stringContaining(message)]);
  });

  test('get their defaults, and under a legacy schema keep unknown fields', async () => {
    const schema = { type: 'array', items: { type: 'object', properties: { a: { default: 1 } } } };
    expect(await messagesOf(under(schema, [{ b: 2 }, { a: 3 }], 'v1beta1'))).toEqual(['{"p":[{"a":1,"b":2},{"a":3}]}']);
  });
});
