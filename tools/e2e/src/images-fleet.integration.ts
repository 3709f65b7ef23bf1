// Look-ups of registries across a real bus.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, makeSigningKey, POD_RULE, podRequest, pushImage, scratch, signImage } from '@usher/testing';
import { startMockRegistry, startNats, startUsher, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';

test('only the dispatcher asks a registry, and never for a candidate', async () => {
  const [nats, registry, unnamed] = await Promise.all([startNats(), startMockRegistry(), startMockRegistry()]);
  onTestFinished(() => Promise.all([registry.stop(), unnamed.stop()]));
  const key = makeSigningKey();
  const policy = (name: string, pattern: object) =>
    documents({
      apiVersion: 'policies.kyverno.io/v1',
      kind: 'ImageValidatingPolicy',
      metadata: { name },
      spec: {
        matchConstraints: { resourceRules: [POD_RULE] },
        matchImageReferences: [{ glob: `${registry.host}/${name}/*` }, pattern],
        attestors: [{ name: 'ci', cosign: { key: { data: key.publicKey }, ctlog: { insecureIgnoreTlog: true } } }],
        validations: [{ expression: 'images.containers.all(i, verifyImageSignatures(i, [attestors.ci]) > 0)' }],
      },
    });
  const policies = scratch({ 'live.yaml': policy('live', { expression: "ref.contains('/elsewhere')" }) });
  const member = (role: string, ...flags: string[]) => startUsher([role, '--nats-url', nats.url, ...flags]);
  await member('watcher', '--policies', policies, '--rollout', 'shadow');
  const [evaluator, dispatcher, aggregator] = await Promise.all([
    member('evaluator'),
    member('dispatcher', '--registry-credentials-file', join(scratch({ none: '{}' }), 'none')),
    member('aggregator'),
  ]);
  async function verdictOn(image: string): Promise<true | string> {
    const request = podRequest({ spec: { containers: [{ name: 'app', image }] } });
    const body = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request };
    const { response } = (await evaluator.call('/admit', { body })).body;
    return response.allowed || response.status.message;
  }

  const image = await pushImage(registry, 'live/app');
  await signImage(image, key);
  expect(await verdictOn(image.name)).toBe(true);
  expect(await verdictOn(`${unnamed.host}/elsewhere`)).toContain('no --allow-registry allows');
  expect(unnamed.seen).toEqual([]);

  writeFileSync(join(policies, 'next.yaml'), policy('next', { expression: 'false' }));
  await until(async () => {
    expect(await verdictOn(`${registry.host}/next/app`)).toBe(true);
    return (await aggregator.call('/fleet')).body.candidate?.leftOut.includes('next');
  });
  expect(registry.seen.filter(({ url }) => url.includes('/next/'))).toEqual([]);

  await dispatcher.stop();
  expect(await verdictOn(image.pinned)).toBe(true);
  expect(await verdictOn(image.name)).toContain('no dispatcher could make the look-up');
});
