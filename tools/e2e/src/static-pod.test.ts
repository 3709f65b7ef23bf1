import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, ROOT, runUsher, scratch } from '@usher/testing';
import { expect, test } from 'vitest';
import { parseObjects, startLocalPod } from './test-support/local-pod.ts';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

test("the static Pod's command passes its probes and denies, with no cluster", async () => {
  const [{ spec }] = parseObjects(read('deploy/static-pod.yaml'));
  const certificates = scratch();
  expect(await runUsher(['certs', 'create', '--dir', certificates])).toMatchObject({ code: 0 });
  const pod = startLocalPod('usher', spec, {
    ca: readFileSync(join(certificates, 'ca.crt'), 'utf8'),
    replace: {
      '/etc/usher/manifests': join(ROOT, 'examples/policies'),
      '/etc/usher/tls': certificates,
      '127.0.0.1:9443': `127.0.0.1:${await freePort()}`,
    },
  });
  await pod.ready();
  const { body } = await pod.call('/validate', { body: read('examples/reviews/denied.json') });
  expect(body.response.allowed).toBe(false);
  expect(await pod.stop('SIGTERM')).toBe(0);
  expect(spec.containers[0].image).toBe(`localhost/usher:${JSON.parse(read('package.json')).version}`);
});
