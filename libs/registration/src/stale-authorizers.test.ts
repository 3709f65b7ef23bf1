import { configurationFromText } from '@usher/dialects';
import { documents } from '@usher/testing';
import { expect, test } from 'vitest';
import { authorizationFiles } from './authorizers.ts';
import { defaultExemptions } from './exemptions.ts';
import { whyStale } from './stale-authorizers.ts';

const target = { name: 'usher', endpoint: { url: 'https://127.0.0.1:8443' }, exemptions: defaultExemptions('own') };
const access = { name: 'usher', identity: { kind: 'User', name: 'usher' }, reads: [] } as const;

const rule = (name: string, effect: string, ...expressions: string[]) =>
  documents({
    apiVersion: 'usher/v1',
    kind: 'AuthorizationPolicy',
    metadata: { name },
    spec: {
      decision: effect,
      matchConditions: expressions.map((expression, index) => ({ name: `c${index}`, expression })),
    },
  });
const [BOB, JANE] = ["request.user == 'bob'", "request.user == 'jane'"];
const DENY = rule('a', 'Deny', BOB);

async function printedFor(text: string) {
  const files = authorizationFiles(await configurationFromText(text), target, access, '/etc/usher');
  return documents(...files['authorization-configuration.yaml']!);
}

test.each([
  [undefined, DENY + rule('b', 'Allow', JANE), DENY + rule('b', 'Allow', JANE)],
  [undefined, DENY, rule('renamed', 'Deny', BOB)],
  ['does not send', DENY, DENY + rule('b', 'Allow', JANE)],
  ['does not fail closed', rule('a', 'Allow', BOB), DENY],
  ['does not fail closed', DENY + rule('b', 'Allow', JANE), DENY + rule('b', 'Deny', JANE)],
  ['remembers answers', DENY, rule('a', 'Deny', BOB, 'oldObject != null')],
])('the verdict is %s (%#)', async (words, before, after) => {
  const reason = whyStale(await printedFor(before), await configurationFromText(after), 'usher');
  expect(reason).toEqual(words && expect.stringContaining(words));
});

test('a file without Usher, or one that does not parse, is named as that', async () => {
  const configuration = await configurationFromText(DENY);
  expect(whyStale(await printedFor(DENY), configuration, 'other')).toBe('has no authorizer named other');
  expect(whyStale('authorizers: [', configuration, 'usher')).toContain('cannot be read');
});
