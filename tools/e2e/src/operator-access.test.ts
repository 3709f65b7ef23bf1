import { join } from 'node:path';
import { replaceFile, runUsher, scratch, startUsher } from '@usher/testing';
import { expect, test } from 'vitest';
import { manifestFolder } from './test-support/fleet.ts';

test('the token guards /fleet through workers too, and can be rotated', async () => {
  const folder = scratch({ token: '\uFEFFt0ken-a\r\n', other: 't0ken-b\n' });
  const [token, other] = [join(folder, 'token'), join(folder, 'other')];
  const files = manifestFolder(1);
  await using usher = await startUsher([
    'serve',
    '--manifests',
    files.path,
    '--operator-token-file',
    token,
    '--workers',
    '2',
  ]);
  const status = (...args) => runUsher(['status', '--url', usher.url, ...args]);

  expect(await status()).toMatchObject({ code: 2, stderr: expect.stringContaining('--token-file') });
  expect(await status('--token-file', other)).toMatchObject({ code: 2, stderr: expect.stringContaining('wrong') });
  expect((await status('--token-file', token)).stdout).toContain('evaluator');
  replaceFile(token, 't0ken-b');
  expect((await usher.call('/fleet', { headers: { authorization: 'Bearer t0ken-a' } })).status).toBe(401);
  expect((await usher.call('/fleet', { headers: { authorization: 'Bearer t0ken-b' } })).status).toBe(200);
  expect(usher.output.stderr).not.toMatch(/t0ken-a|t0ken-b/);
});
