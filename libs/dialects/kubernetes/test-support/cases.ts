// Objects with the verdict of kube-apiserver's validation, which validation.integration.ts asks a real one for.
import { binding, mutatingPolicy, policy, RULE, webhooks } from './objects.ts';

type Manifest = { kind: string };

const withMetadata = (metadata: object) => ({ ...policy(), metadata: { ...policy().metadata, ...metadata } });
const withRule = (rule: object) => policy({ matchConstraints: { resourceRules: [{ ...RULE, ...rule }] } });
const withValidation = (validation: object, spec: object = {}) =>
  policy({ validations: [{ expression: 'true', ...validation }], ...spec });
const withUrl = (url: string) => webhooks({ clientConfig: { url } });
const withMutation = (mutation: object) => mutatingPolicy({ mutations: [mutation] });
const variable = (expression: string) => ({ variables: [{ name: 'v', expression }] });
const owner = { apiVersion: 'v1', kind: 'Namespace', name: 'a', uid: '1' };

const RULE_FIELD = 'spec.matchConstraints.resourceRules[0]';
const EXPRESSION = 'spec.validations[0].expression';
const URL_FIELD = 'webhooks[0].clientConfig.url';

export const INVALID: [name: string, field: string, object: Manifest][] = [
  ['an upper-case name', 'metadata.name', withMetadata({ name: 'A.static.k8s.io' })],
  ['a bad generateName', 'metadata.generateName', withMetadata({ generateName: 'Ab-' })],
  ['a label with an empty prefix', 'metadata.labels[/a]', withMetadata({ labels: { '/a': 'b' } })],
  ['too many annotation bytes', 'metadata.annotations', withMetadata({ annotations: { a: 'é'.repeat(140_000) } })],
  ['a date without a time', 'metadata.creationTimestamp', withMetadata({ creationTimestamp: '2025-01-02' })],
  [
    'an Event as owner',
    'metadata.ownerReferences.kind',
    withMetadata({ ownerReferences: [{ ...owner, kind: 'Event' }] }),
  ],
  [
    'an owner with no version',
    'metadata.ownerReferences.apiVersion',
    withMetadata({ ownerReferences: [{ ...owner, apiVersion: 'apps/' }] }),
  ],
  ['an unknown field', 'spec.validation', policy({ validation: null })],
  ['a string for a list', 'spec.validations', policy({ validations: 'true' })],
  ['a list for a struct', 'spec.matchConstraints', policy({ matchConstraints: [] })],
  ['no operations', `${RULE_FIELD}.operations`, withRule({ operations: [] })],
  ['a wildcard and a version', `${RULE_FIELD}.apiVersions`, withRule({ apiVersions: ['v1', '*'] })],
  ['a subresource after its wildcard', `${RULE_FIELD}.resources[1]`, withRule({ resources: ['pods/*', 'pods/log'] })],
  ['a subresource wildcard twice', `${RULE_FIELD}.resources[1]`, withRule({ resources: ['pods/*', 'pods/*'] })],
  ['a resource after the wildcard', `${RULE_FIELD}.resources`, withRule({ resources: ['*', 'pods', 'pods/log'] })],
  ['a percent sign in a resource name', `${RULE_FIELD}.resourceNames[0]`, withRule({ resourceNames: ['a%'] })],
  ['a dyn result', EXPRESSION, withValidation({ expression: 'object.a' })],
  ['a misused list variable', EXPRESSION, withValidation({ expression: 'variables.v[0] == 1' }, variable("['a']"))],
  [
    'a variable that lost its type',
    EXPRESSION,
    withValidation({ expression: 'variables.v.dryRun' }, variable('request')),
  ],
  ['a dyn message', 'spec.validations[0].messageExpression', withValidation({ messageExpression: 'object.a' })],
  ['a carriage return in a message', 'spec.validations[0].message', withValidation({ message: 'a\rb' })],
  [
    'a variable in a condition',
    'spec.matchConditions[0].expression',
    policy({ ...variable('true'), matchConditions: [{ name: 'a', expression: 'variables.v' }] }),
  ],
  [
    'a space in an audit key',
    'spec.auditAnnotations[0].key',
    policy({ auditAnnotations: [{ key: 'a b', valueExpression: "'a'" }] }),
  ],
  ['Deny with Warn', 'spec.validationActions', binding({ validationActions: ['Warn', 'Audit', 'Deny'] })],
  [
    'mutating a deletion',
    'spec.matchConstraints.resourceRules.operations',
    mutatingPolicy({ matchConstraints: { resourceRules: [{ ...RULE, operations: ['DELETE'] }] } }),
  ],
  [
    'a nested type as the result',
    'spec.mutations[0].applyConfiguration.expression',
    withMutation({ patchType: 'ApplyConfiguration', applyConfiguration: { expression: 'Object.spec{}' } }),
  ],
  [
    'a patch with no expression',
    'spec.mutations[0].jsonPatch.expression',
    withMutation({ patchType: 'JSONPatch', jsonPatch: {} }),
  ],
  ['a fragment', URL_FIELD, withUrl('https://a.invalid/#b')],
  ['an empty user', URL_FIELD, withUrl('https://@a.invalid/')],
  ['an open bracket', URL_FIELD, withUrl('https://[::1/')],
  ['a name in brackets', URL_FIELD, withUrl('https://[a.invalid]/')],
  ['a backslash in the host', URL_FIELD, withUrl('https://a.invalid\\b')],
  ['an escaped letter in the host', URL_FIELD, withUrl('https://%61.invalid/')],
  ['a line break in a URL', URL_FIELD, withUrl('https://a.invalid/\n')],
  ['no scheme', URL_FIELD, withUrl('//a.invalid/')],
  [
    'a space in base64',
    'webhooks[0].clientConfig.caBundle',
    webhooks({ clientConfig: { url: 'https://a.invalid', caBundle: 'aG k=' } }),
  ],
  ['a long timeout', 'webhooks[0].timeoutSeconds', webhooks({ timeoutSeconds: 31 })],
  ['empty side effects', 'webhooks[0].sideEffects', webhooks({ sideEffects: '' })],
  [
    'an empty reinvocation policy',
    'webhooks[0].reinvocationPolicy',
    webhooks({ reinvocationPolicy: '' }, 'MutatingWebhookConfiguration'),
  ],
];

export const VALID: [name: string, object: Manifest][] = [
  ['an upper-case annotation prefix', withMetadata({ annotations: { 'Example.com/a': 'b' } })],
  ['a null label', withMetadata({ labels: { a: null } })],
  ['a generateName', withMetadata({ generateName: 'a-' })],
  ['a subresource before its wildcard', withRule({ resources: ['pods/log', 'pods/*'] })],
  ['the wildcard last', withRule({ resources: ['*', 'pods', '*'] })],
  ['any field of an object variable', withValidation({ expression: 'variables.v.nope == 1' }, variable('request'))],
  ['a variable in a message', withValidation({ messageExpression: 'variables.v' }, variable("'a'"))],
  ['an empty messageExpression', withValidation({ messageExpression: '' })],
  ['a repeated variable', policy({ variables: [...variable('1').variables, ...variable('2').variables] })],
  ['an empty selector', binding({ matchResources: { objectSelector: { matchLabels: {}, matchExpressions: [] } } })],
  [
    'a JSON patch',
    withMutation({ patchType: 'JSONPatch', jsonPatch: { expression: "[JSONPatch{op: 'remove', path: '/a'}]" } }),
  ],
  ['an empty port', withUrl('https://a.invalid:/')],
  ['a space in the path', withUrl('https://a.invalid/b c')],
  ['an IPv6 zone', withUrl('https://[::1%25lo]:8443/')],
  ['a line break in base64', webhooks({ clientConfig: { url: 'https://a.invalid', caBundle: 'aG\nk=' } })],
];
