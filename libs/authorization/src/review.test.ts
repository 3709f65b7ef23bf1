import { expect, test } from 'vitest';
import { compileChain } from './chain.ts';
import { InvalidAccessReviewError, readAccessReview } from './review.ts';
import { policy } from './test-support/fixtures.ts';

const review = (spec: unknown, version = 'v1') =>
  JSON.stringify({ apiVersion: `authorization.k8s.io/${version}`, kind: 'SubjectAccessReview', spec });
const about = (resourceAttributes: unknown) => review({ resourceAttributes });

test('each version has its own key for groups', () => {
  const spec = { group: ['old'], groups: ['new'], nonResourceAttributes: {} };
  expect(readAccessReview(review(spec))).toMatchObject({ version: 'v1', spec: { groups: ['new'] } });
  expect(readAccessReview(review(spec, 'v1beta1'))).toMatchObject({ version: 'v1beta1', spec: { groups: ['old'] } });
});

test('null is absence, and __proto__ an ordinary key', async () => {
  const text = review({
    user: null,
    groups: null,
    extra: { ['__proto__']: ['x'], none: null },
    nonResourceAttributes: null,
    resourceAttributes: {
      name: null,
      labelSelector: { requirements: [{ key: 'a', operator: 'Exists', values: null }] },
    },
  });
  const expression = `request.extra == {'__proto__': ['x'], 'none': []} && request.user + request.resourceAttributes.name == ''`;
  const chain = await compileChain({ authorizationPolicies: [policy('sees', 'Allow', expression)] });
  expect(chain.authorize(readAccessReview(text).spec)).toEqual({ decision: 'Allow', reason: 'sees' });
});

test.each([
  ['{"spec":', 'not valid JSON'],
  ['['.repeat(200_000) + ']'.repeat(200_000), 'nested'],
  ['null', 'must be a JSON object'],
  [review({}, 'v2'), 'apiVersion must be'],
  [review({}).replace('Subject', 'SelfSubject'), 'kind must be'],
  [review(undefined), 'spec must be an object'],
  [review({ user: 'jane' }), 'exactly one'],
  [review({ resourceAttributes: {}, nonResourceAttributes: {} }), 'exactly one'],
  [review({ user: 1 }), 'spec.user must be a string'],
  [review({ group: 'dev' }, 'v1beta1'), 'spec.group must be a list'],
  [review({ extra: { a: 'b' } }), 'spec.extra must hold lists'],
  [about([]), 'spec.resourceAttributes must be an object'],
  [about({ verb: ['get'] }), 'spec.resourceAttributes.verb must be a string'],
  [about({ labelSelector: { requirements: [null] } }), 'labelSelector.requirements must be a list'],
  [about({ fieldSelector: { rawSelector: 'a=b', requirements: [{ key: 'a', operator: 'In' }] } }), 'cannot have both'],
])('refuses a bad review: %#', (text, message) => {
  expect(() => readAccessReview(text)).toThrow(InvalidAccessReviewError);
  expect(() => readAccessReview(text)).toThrow(message);
});
