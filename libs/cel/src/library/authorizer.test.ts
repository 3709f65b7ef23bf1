import { expect, test } from 'vitest';
import { authorizerValue, createEnvironment, formatValue, resourceCheckValue, types } from '../index.ts';
import { programOf } from '../test-support/evaluate.ts';

const environment = createEnvironment({
  variables: { authorizer: types.authorizer, 'authorizer.requestResource': types.resourceCheck },
});
const user = { username: 'requester', groups: ['developers'] };
const resource = { group: 'apps', resource: 'deployments', subresource: '', namespace: 'prod', name: 'web' };

function ask(source, answer = { allowed: true }) {
  const questions = [];
  const authorize = (question) => (questions.push(question), answer);
  const bindings = {
    authorizer: authorizerValue(user, authorize),
    'authorizer.requestResource': resourceCheckValue(user, authorize, resource),
  };
  return { result: formatValue(programOf(source, environment).evaluate(bindings)), questions };
}

test.each([
  ["authorizer.path('/healthz')", { user, path: '/healthz' }],
  ["authorizer.requestResource.subresource('scale')", { user, resource: { ...resource, subresource: 'scale' } }],
  [
    "authorizer.group('').resource('pods').namespace('a').labelSelector('x=y')",
    {
      user,
      resource: { group: '', resource: 'pods', subresource: '', namespace: 'a', name: '', labelSelector: 'x=y' },
    },
  ],
  [
    "authorizer.serviceAccount('ci', 'bot').path('/')",
    {
      user: {
        username: 'system:serviceaccount:ci:bot',
        groups: ['system:serviceaccounts', 'system:serviceaccounts:ci'],
      },
      path: '/',
    },
  ],
])('%s asks the host', (check, question) => {
  expect(ask(`${check}.check('get').allowed()`)).toEqual({ result: 'true', questions: [{ ...question, verb: 'get' }] });
});

test("an authorizer's failure is a decision, not an error", () => {
  const source =
    "[authorizer.path('/').check('get')].map(d, '%s %s %s %s'.format([d.allowed(), d.reason(), d.errored(), d.error()]))[0]";
  expect(ask(source, { allowed: false, reason: 'why', error: 'down' }).result).toBe('"false why true down"');
});

test.each([
  ["authorizer.path(' ')", 'path must not be empty'],
  ["authorizer.group('a').resource('')", 'resource must not be empty'],
  ["authorizer.serviceAccount('ci', 'A')", 'Invalid service account name'],
  ["authorizer.serviceAccount('a.b', 'bot')", 'Invalid service account namespace'],
])('%s is an error', (source, message) => expect(ask(source).result).toBe(`error: ${message}`));

test('two checks fit in an expression, and a third is never asked', () => {
  const { result, questions } = ask("['a', 'b', 'c'].all(verb, authorizer.requestResource.check(verb).allowed())");
  expect(result).toBe('error: operation cancelled: actual cost limit exceeded');
  expect(questions).toHaveLength(2);
});
