// Policies on images in the offline commands.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, makeSigningKey, pushImage, ROOT, runUsher, scratch, signImage } from '@usher/testing';
import { startMockRegistry } from '@usher/testing';
import { load } from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';

const EXAMPLE = join(ROOT, 'examples/images');
const read = (file: string) => load(readFileSync(join(EXAMPLE, file), 'utf8'));

test('check contacts a registry only when asked, and otherwise names the policy', async () => {
  const [registry, key] = [await startMockRegistry(), makeSigningKey()];
  onTestFinished(registry.stop);
  const policy = read('signed.yaml');
  policy.spec.matchImageReferences = [{ glob: `${registry.host}/*` }];
  policy.spec.attestors[0].cosign.key.data = key.publicKey;
  policy.spec.validations.pop();
  const [good, bad] = [await pushImage(registry, 'good'), await pushImage(registry, 'bad')];
  await signImage(good, key);
  const pods = [good, bad].map(({ name: image, repository: name }) => ({
    ...{ apiVersion: 'v1', kind: 'Pod', metadata: { name } },
    spec: { containers: [{ name, image }] },
  }));
  const folder = scratch({ 'policy.yaml': documents(policy), 'pods.yaml': documents(...pods), docker: '{}' });
  const check = (...flags: string[]) =>
    runUsher(['check', '--policies', join(folder, 'policy.yaml'), join(folder, 'pods.yaml'), ...flags]);

  const offline = await check();
  expect([offline.code, registry.seen.length]).toEqual([0, 0]);
  expect(offline.stdout).toContain('policies left out, since --call-registries is not given: signed');

  const asked = await check('--call-registries', '--registry-credentials-file', join(folder, 'docker'), '-o', 'json');
  expect(asked.code).toBe(1);
  expect(JSON.parse(asked.stdout).results).toMatchObject([
    { allowed: true, leftOut: [] },
    {
      allowed: false,
      violations: [{ message: expect.stringContaining(`${bad.pinned}: attestor pipeline: no signature`) }],
    },
  ]);
});

test('a suite states which images are signed, and fails if it tests such a policy without', async () => {
  const stated = await runUsher(['test', EXAMPLE, '--require-coverage']);
  expect([stated.code, stated.stdout]).toEqual([0, expect.stringContaining('3 passed, 0 failed')]);

  const testWith = (images: unknown) =>
    runUsher([
      'test',
      scratch({ 'suite.yaml': documents({ ...read('tests/signed.yaml'), policies: EXAMPLE, images }) }),
    ]);
  const silent = await testWith(undefined);
  expect([silent.code, silent.stdout]).toEqual([1, expect.stringContaining("state the suite's images")]);
  const misnamed = await testWith([{ image: 'Not An Image' }]);
  expect([misnamed.code, misnamed.stderr]).toEqual([2, expect.stringContaining('images[0].image')]);
});
