import fc from 'fast-check';
import { expect, test } from 'vitest';
import { engineOf, matching, validating, widget } from '../test-support/policies.ts';

/** Thirteen of these exhaust a policy's budget. */
const COSTLY = 'string(object.spec.text).contains(string(object.spec.text))';

const expression = fc.constantFrom(
  ...['true', 'false', 'object.spec.absent == 1', 'object.spec.n > 1', 'object.spec.n < 3', 'variables.n == 2'],
  ...["namespaceObject.metadata.name == 'team'", "authorizer.path('/').check('get').allowed()", COSTLY],
);
const validation = fc.record(
  { expression, messageExpression: fc.constantFrom("'n is ' + string(variables.n)", `${COSTLY} ? 'a' : 'b'`) },
  { requiredKeys: ['expression'] },
);
const selector = fc.constantFrom({}, {}, { objectSelector: { matchLabels: { absent: 'label' } } });
const policy = fc.record({
  validations: fc.array(validation, { minLength: 1, maxLength: 3 }),
  padding: fc.constantFrom(0, 0, 0, 11, 12),
  failurePolicy: fc.constantFrom('Fail', 'Ignore'),
  criteria: selector,
  bindings: fc.array(fc.record({ matchResources: selector, validationActions: fc.constantFrom(['Deny'], ['Warn']) }), {
    minLength: 1,
    maxLength: 2,
  }),
});

const summary = ({ allowed, status, warnings, hooks }) => ({
  ...{ allowed, status, warnings },
  hooks: hooks.map(({ hook, binding, evaluation, message }) => [hook.name, binding, evaluation, message]),
});

test('a review decides as a traced one does, which judges each policy in full', async () => {
  const verdicts = new Set();
  const property = fc.asyncProperty(fc.array(policy, { maxLength: 4 }), fc.nat(4), async (policies, n) => {
    const objects = policies.flatMap(({ validations, padding, failurePolicy, criteria, bindings }, index) => {
      const spec = {
        ...{ ...matching({}, criteria), failurePolicy, variables: [{ name: 'n', expression: 'object.spec.n' }] },
        validations: [...Array(padding).fill({ expression: COSTLY }), ...validations],
      };
      return validating(`p${index}`, spec, bindings);
    });
    const engine = await engineOf(objects, { authorize: async () => ({ allowed: n % 2 === 0 }) });
    const request = widget({ n, text: 'a'.repeat(8990) });
    const decision = summary(await engine.review(request, 'validate'));
    expect(decision).toEqual(summary(await engine.review(request, 'validate', { trace: 'steps' })));
    for (const [, , evaluation, message] of decision.hooks)
      verdicts.add(/budget/.test(message) ? 'budget' : evaluation);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
  expect([...verdicts].sort()).toEqual(['budget', 'error', 'failed', 'passed']);
});
