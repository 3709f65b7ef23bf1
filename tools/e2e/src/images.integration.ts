// A real kube-apiserver, a real registry, and signatures that the real cosign makes.
import { join } from 'node:path';
import { documents, makeCertificates, makeCosignKey, makeSigstore, pushImage } from '@usher/testing';
import { scratch, sharedApiServer, signImage, startMockRegistry } from '@usher/testing';
import { startRegistry, startUsher, until, type Image } from '@usher/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { registerIn } from './test-support/cluster.ts';

const [registry, mock, key, otherKey, sigstore] = await Promise.all([
  startRegistry(),
  startMockRegistry(),
  makeCosignKey(),
  makeCosignKey(),
  makeSigstore(),
]);
let api, namespace, usher;

const ALL = 'images.containers + images.initContainers + images.ephemeralContainers';
const SIGNED = `(${ALL}).all(image, verifyImageSignatures(image, [attestors.ci]) > 0)`;
const SCANNED = `(${ALL}).all(image, verifyAttestationSignatures(image, attestations.sbom, [attestors.ci]) > 0 &&
  extractPayload(image, attestations.sbom).predicate.bomFormat == 'CycloneDX')`;

function policy(name: string, glob: string, expression: string, spec: object = {}, kind = 'ImageValidatingPolicy') {
  return {
    apiVersion: 'policies.kyverno.io/v1',
    kind,
    metadata: { name, namespace },
    spec: {
      matchConstraints: {
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['pods'] },
        ],
      },
      matchImageReferences: [{ glob }],
      attestors: [{ name: 'ci', cosign: { key: { data: key.publicKey }, ctlog: { insecureIgnoreTlog: true } } }],
      attestations: [{ name: 'sbom', intoto: { type: 'cyclonedx' } }],
      validations: [{ expression, message: `refused by ${name}` }],
      ...spec,
    },
  };
}

const pods = (): string => `/api/v1/namespaces/${namespace}/pods`;
const createPod = (image: string, spec: object = {}) =>
  api.call(pods(), {
    body: { metadata: { generateName: 'pod-' }, spec: { containers: [{ name: 'app', image }], ...spec } },
  });

async function denial(answer: Promise<{ status: number; body: { message: string } }>): Promise<string> {
  const { status, body } = await answer;
  expect(status).toBe(400);
  return body.message;
}

async function signed(repository: string, format: 'tag' | 'bundle', by = key): Promise<Image> {
  const image = await pushImage(registry, repository);
  await by.sign(image, format);
  return image;
}

beforeAll(async () => {
  api = await sharedApiServer();
  namespace = await api.newNamespace();
  const identities = [{ issuer: 'https://login.example.com', subjectRegExp: '^ci@' }];
  const policies = scratch({
    'policies.yaml': documents(
      policy('signed', `${registry.host}/signed/*`, SIGNED),
      policy('scanned', `${registry.host}/scanned/*`, SCANNED, {}, 'NamespacedImageValidatingPolicy'),
      policy('keyless', `${mock.host}/*`, SIGNED, {
        attestors: [{ name: 'ci', cosign: { keyless: { identities } } }],
        webhookConfiguration: { timeoutSeconds: 6 },
      }),
    ),
  });
  const [tls, files] = [await makeCertificates(), scratch({ root: sigstore.trustedRoot, docker: '{}' })];
  const trust = ['--sigstore-trusted-root', join(files, 'root'), '--registry-credentials-file', join(files, 'docker')];
  usher = await startUsher(['serve', '--policies', policies, ...trust], { tls });
  await registerIn(api, namespace, policies, usher, tls.files.ca);
  // Only both webhooks together give this denial.
  const probe = await pushImage(registry, 'signed/probe');
  await until(async () => (await createPod(probe.name)).text.includes('no signature'));
});

afterAll(async () => {
  await api?.kubectl(['delete', 'validatingwebhookconfigurations,mutatingwebhookconfigurations', namespace]);
  await Promise.all([registry.stop(), mock.stop()]);
});

describe.each(['tag', 'bundle'] as const)('in the %s format', (format) => {
  test('a signed image is admitted and pinned, until its tag moves', async () => {
    const image = await signed(`signed/${format}`, format);
    const { body } = await createPod(image.name);
    expect((await api.call(`${pods()}/${body.metadata.name}`)).body.spec.containers[0].image).toBe(image.pinned);

    const moved = await pushImage(registry, image.repository);
    expect(await denial(createPod(image.name))).toContain(`(${moved.pinned}: attestor ci: no signature)`);
    expect((await createPod(image.pinned)).status).toBe(201);
  });

  test("another key's signature is refused", async () => {
    const image = await signed(`signed/other-${format}`, format, otherKey);
    expect(await denial(createPod(image.name))).toContain('it is signed by another key');
  });

  test('a signature that is copied from another image is refused', async () => {
    const original = await signed(`signed/copied-${format}`, format);
    const forged = await pushImage(registry, original.repository, 'forged');
    const tagFor = ({ digest }: Image): string => digest.replace(':', '-') + (format === 'tag' ? '.sig' : '');
    const url = `http://${registry.host}/v2/${original.repository}/manifests/${tagFor(original)}`;
    const accept = 'application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json';
    await registry.putManifest(
      original.repository,
      await (await fetch(url, { headers: { accept } })).json(),
      tagFor(forged),
    );
    expect(await denial(createPod(forged.name))).toContain(`it is for another image, ${original.digest}`);
  });

  test('an attestation is required, and a signature is none', async () => {
    const image = await signed(`scanned/${format}`, format);
    expect(await denial(createPod(image.name))).toContain('no attestation of type https://cyclonedx.org/bom');
    const attested = await pushImage(registry, `scanned/attested-${format}`);
    await key.attest(attested, format, 'cyclonedx', { bomFormat: 'CycloneDX' });
    expect((await createPod(attested.name)).status).toBe(201);
  });

  test('a keyless signature counts only from the named identity and the trusted root', async () => {
    const signedBy = async (name: string, authority: typeof sigstore, subject: string): Promise<string> => {
      const image = await pushImage(mock, `${name}-${format}`);
      await signImage(image, await authority.issue({ subject }), { format, log: sigstore.log });
      return image.name;
    };
    expect((await createPod(await signedBy('right', sigstore, 'ci@example.com'))).status).toBe(201);
    expect(await denial(createPod(await signedBy('who', sigstore, 'eve@example.com')))).toContain('another identity');
    const untrusted = await signedBy('root', await makeSigstore(), 'ci@example.com');
    expect(await denial(createPod(untrusted))).toMatch(/no valid signature: .*certificate/);
  });
});

test('init and ephemeral containers count', async () => {
  const [good, unsigned] = [await signed('signed/good', 'tag'), await pushImage(registry, 'signed/unsigned')];
  const cause = `refused by signed (${unsigned.pinned}: attestor ci: no signature)`;
  expect(await denial(createPod(unsigned.name))).toContain(cause);
  const withInit = (image: string) => createPod(good.name, { initContainers: [{ name: 'init', image }] });
  expect(await denial(withInit(unsigned.name))).toContain(cause);
  const { body: pod } = await withInit(good.name);
  expect(pod.spec.initContainers[0].image).toBe(good.pinned);

  const debug = (image: string) =>
    api.call(`${pods()}/${pod.metadata.name}/ephemeralcontainers`, {
      method: 'PUT',
      body: { ...pod, spec: { ...pod.spec, ephemeralContainers: [{ name: 'debug', image }] } },
    });
  expect(await denial(debug(unsigned.name))).toContain(cause);
  expect((await debug(good.name)).body.spec.ephemeralContainers[0].image).toBe(good.pinned);
});

test('a registry that hangs, fails or floods gives its cause, holds up nobody, and is asked again', async () => {
  const good = await pushImage(mock, 'fine');
  const flaky = await pushImage(mock, 'fails');
  for (const image of [good, flaky]) await signImage(image, await sigstore.issue(), { log: sigstore.log });
  mock.intercept = ({ url }, response) =>
    url.includes('/hangs/') ||
    (url.includes('/fails/') && response.writeHead(500).end()) ||
    (url.includes('/floods/') && response.end(Buffer.alloc(5 * 1024 * 1024)));

  let hasEnded = false;
  const hanging = denial(createPod(`${mock.host}/hangs/app`)).finally(() => (hasEnded = true));
  await until(() => mock.seen.some(({ url }) => url.includes('/hangs/')));
  expect([(await createPod(good.name)).status, hasEnded]).toEqual([201, false]);
  expect(await denial(createPod(flaky.pinned))).toMatch(/Policy keyless error: .* answered 500/);
  expect(await denial(createPod(`${mock.host}/floods/app`))).toContain('over the limit');
  expect(await hanging).toContain(`${mock.host} did not answer within 6000 ms`);

  mock.intercept = undefined;
  expect((await createPod(flaky.pinned)).status).toBe(201);
});
