import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { runUsher } from '@usher/testing';
import { expect, test } from 'vitest';
import { buildWasmExample } from './test-support/wasm-example.ts';

test('usher check runs the Wasm example with no service, and says when it is not built', async () => {
  const example = await buildWasmExample();
  const check = (manifests: string) => runUsher(['check', '--manifests', manifests, join(example, 'pod.yaml')]);
  expect(await check(join(example, 'manifests'))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\+ +drop:\n +\+ +- BPF/),
  });

  rmSync(join(example, 'policy.wasm'));
  const { code, stdout, stderr } = await check(join(example, 'manifests'));
  expect(code).not.toBe(0);
  expect(stdout + stderr).toContain('policy.wasm does not exist');
});
