import { expect, test } from 'vitest';
import { readConfiguration, writeConfiguration } from '../index.ts';
import {
  conditions,
  configurationOf,
  exception,
  mutating,
  problemsOf,
  resource,
  validating,
} from './test-support/policies.ts';

const PATCH = "[JSONPatch{op: 'remove', path: '/a'}]";
const policy = validating('p', 'true');
const inVersion = (object, apiVersion) => ({ ...object, apiVersion });

test('every served version loads, and a snapshot holds it whole', async () => {
  const objects = [
    inVersion(policy, 'policies.kyverno.io/v1alpha1'),
    inVersion(
      mutating('shop/m', PATCH, { autogen: { podControllers: { controllers: [] } } }),
      'policies.kyverno.io/v1beta1',
    ),
    { ...exception('e', policy), status: { ready: true } },
  ];
  const configuration = await configurationOf(...objects);
  const stored = JSON.parse(JSON.stringify(writeConfiguration(configuration)));
  expect(stored.requires).toContain('policies.kyverno.io/NamespacedMutatingPolicy');
  expect((await readConfiguration(stored, [], () => {})).resources).toEqual(configuration.resources);
});

test.each([
  [
    inVersion(resource('ClusterPolicy', 'c', {}), 'kyverno.io/v1'),
    'kind: Usher cannot run kyverno.io/v1 ClusterPolicy',
  ],
  [
    inVersion(resource('PolicyException', 'c', {}), 'kyverno.io/v2'),
    'kind: Usher cannot run kyverno.io/v2 PolicyException',
  ],
  [resource('GeneratingPolicy', 'g', {}), 'kind: Usher cannot run policies.kyverno.io/v1 GeneratingPolicy'],
  [resource('DeletingPolicy', 'd', {}), 'kind: Usher cannot run policies.kyverno.io/v1 DeletingPolicy'],
  [inVersion(validating('shop/n', 'true'), 'policies.kyverno.io/v1alpha1'), 'unsupported version'],
  [
    mutating('m', PATCH, { evaluation: { mutateExisting: { enabled: true } } }),
    'Usher does not mutate existing objects',
  ],
  [mutating('m', PATCH, { targetMatchConstraints: { expression: 'x' } }), 'Usher does not mutate existing objects'],
  [validating('v', 'true', { evaluation: { mode: 'Envoy' } }), 'in the mode Envoy'],
  [validating('v', "globalContext.Get('a') == null"), 'spec.validations[0].expression: Usher has no globalContext'],
  [validating('v', 'jwks.Fetch(1)'), "undeclared reference to 'jwks'"],
  [validating('v', "authorizer.path('/').check('get').allowed()"), "undeclared reference to 'authorizer'"],
  [validating('v', "resource.Post('v1', 'configmaps', 'a', {}).ok == true"), 'resource.Post may only ask for'],
  [
    validating('v', "resource.get('apps/v1', 'deployments/scale', 'a', 'b').ok == true"),
    'subresource deployments/scale',
  ],
  [validating('shop/v', "http.Get('http://localhost') != null"), 'http.* is not allowed in namespaced policies'],
  [validating('shop/v', "resource.Get('v1', 'secrets', 'other', 'a') != null"), "no matching overload for 'Get'"],
  [
    validating('v', 'true', { variables: [{ name: 'a', expression: 'true' }], ...conditions('variables.a') }),
    "undefined field 'a'",
  ],
  [validating('v', '1'), 'must evaluate to bool but got int'],
  [validating('v', 'true', { matchConstraints: {} }), 'at least one resource rule is required'],
  [validating('v', 'true', { validationActions: ['Enforce'] }), 'spec.validationActions[0]: Unsupported value'],
  [validating('v', 'true', { validation: [] }), 'unknown field "validation"'],
  [mutating('m', "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"), 'its copy for controllers fails on each'],
  [
    { ...validating('v', 'true'), apiVersion: 'policy.kyverno.io/v1' },
    'cannot run policy.kyverno.io/v1 ValidatingPolicy',
  ],
  [resource('PolicyException', 'e', {}), 'spec.policyRefs: Required value'],
  [exception('e', validating('absent', 'true')), 'there is no ValidatingPolicy named absent'],
])('what Usher cannot run is named: %#', async (object, expected) => {
  expect((await problemsOf(policy, object)).join('\n')).toContain(expected);
});
