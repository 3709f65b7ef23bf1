import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { documents, makeSigningKey, POD_RULE, podRequest, pushModule, runUsher, scratch } from '@usher/testing';
import { signImage, startMockRegistry, startUsher } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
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

test('usher serve runs a group of signed modules, and no more of them than it needs', async () => {
  const [example, registry, key] = [await buildWasmExample(), await startMockRegistry(), makeSigningKey()];
  onTestFinished(registry.stop);
  const module = await pushModule(registry, 'example', readFileSync(join(example, 'policy.wasm')));
  const dropping = (capability: string) => ({
    module: module.name,
    settings: { required_drop_capabilities: [capability] },
  });
  const policies = { bpf: dropping('BPF'), raw: dropping('NET_RAW') };
  const manifests = scratch({
    'group.yaml': documents({
      apiVersion: 'policies.kubewarden.io/v1',
      kind: 'ClusterAdmissionPolicyGroup',
      metadata: { name: 'drops' },
      spec: { rules: [POD_RULE], policies, expression: 'bpf() || raw()', message: 'drop one of them' },
    }),
  });
  const config = scratch({ file: documents({ allOf: [{ kind: 'pubKey', key: key.publicKey }] }) });
  const flags = ['--manifests', manifests, '--module-verification-config', join(config, 'file')];
  expect(await runUsher(['lint', ...flags])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('no signature'),
  });

  await signImage(module, key);
  const usher = await startUsher(['serve', ...flags]);
  async function answerTo(...drop: string[]) {
    const containers = [{ name: 'app', image: 'app', securityContext: { capabilities: { drop } } }];
    const body = {
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: podRequest({ spec: { containers } }),
    };
    return (await usher.call('/validate', { body })).body.response;
  }
  expect((await answerTo('BPF')).allowed).toBe(true);
  expect((await usher.call('/metrics')).text).toMatch(/^usher_sandbox_calls_total\{result="answered".*\} 1$/m);
  expect((await answerTo('NET_RAW')).allowed).toBe(true);
  expect((await answerTo('CHOWN')).status).toMatchObject({
    message: 'drop one of them',
    details: { causes: [{ field: 'spec.policies.bpf' }, { field: 'spec.policies.raw' }] },
  });
});
