import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { expect, test } from 'vitest';
import {
  fixture,
  httpClient,
  makeCertificates,
  parseLogs,
  replaceFile,
  runUsher,
  scratch,
  start,
  startUsher,
  until,
  usherPath,
} from '@usher/testing';

const body = fixture('pod-allowed.json');
const serve = () => ['serve', '--manifests', scratch()];

test('with no TLS flags it serves a self-signed pair and prints its path', async () => {
  await using usher = start(process.execPath, [usherPath(), ...serve(), '--listen', ':0'], {
    env: { USHER_INSECURE_HTTP: 'false' },
  });
  const logged = (field) => until(() => parseLogs(usher.output.stderr).find((line) => line[field])?.[field]);
  const url = await logged('url');
  expect(url).toMatch(/^https:\/\/127\.0\.0\.1:/);
  const call = httpClient(url, { ca: readFileSync(await logged('certificate'), 'utf8') });
  await until(async () => (await call('/readyz')).status === 200);
  expect(await usher.stop('SIGINT')).toBe(0);
});

test('with --client-ca-file, reviews need a certificate and probes do not', async () => {
  const [tls, other] = [await makeCertificates(), await makeCertificates()];
  await using usher = await startUsher([...serve(), '--client-ca-file', tls.files.ca], { tls });
  const anonymous = httpClient(usher.url, { ca: tls.ca });
  const stranger = httpClient(usher.url, { ca: tls.ca, cert: other.clientCert, key: other.clientKey });

  expect((await usher.call('/validate', { body })).status).toBe(200);
  for (const route of ['/mutate', '/validate', '/admit', '/authorize']) {
    expect((await anonymous(route, { body })).status).toBe(401);
    expect((await stranger(route, { body })).status).toBe(401);
  }
  for (const route of ['/livez', '/readyz', '/metrics']) expect((await anonymous(route)).status).toBe(200);

  const address = { host: '127.0.0.1', port: Number(new URL(usher.url).port), ca: tls.ca };
  const first = connect(address).resume();
  const [session] = await once(first, 'session');
  first.destroy();
  const resumed = connect({ ...address, session });
  await once(resumed, 'secureConnect');
  expect(resumed.isSessionReused()).toBe(true);
  resumed.write('POST /validate HTTP/1.1\r\nhost: usher\r\nconnection: close\r\ncontent-length: 0\r\n\r\n');
  expect(await text(resumed)).toMatch(/^HTTP\/1.1 401/);
});

test('a mismatched pair is refused while the old one goes on, and the whole pair is taken up', async () => {
  const [tls, next] = [await makeCertificates(), await makeCertificates()];
  await using usher = await startUsher(serve(), { tls });
  const trusting = ({ ca }) => httpClient(usher.url, { ca })('/livez');

  replaceFile(tls.files.cert, next.cert);
  await until(() => usher.metric('usher_tls_reloads_total', { status: 'failure' }));
  expect((await trusting(tls)).status).toBe(200);

  replaceFile(tls.files.key, next.key);
  await until(() => trusting(next));
  await expect(trusting(tls)).rejects.toThrow();
});

test('bad TLS flags stop the start with their cause', async () => {
  const [tls, other] = [await makeCertificates(), await makeCertificates()];
  const pair = ['--tls-cert-file', tls.files.cert, '--tls-private-key-file'];
  const cases = [
    [['--tls-cert-file', tls.files.cert], 'go together'],
    [[...pair, other.files.key], 'is not the key of'],
    [
      [...pair, tls.files.key, '--client-ca-file', join(scratch({ empty: '' }), 'empty')],
      'does not hold a certificate',
    ],
    [['--insecure-http', '--client-ca-file', tls.files.ca], 'cannot go with'],
  ];
  for (const [flags, cause] of cases) {
    const { code, stderr } = await runUsher([...serve(), '--listen', ':0', ...flags]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  }
});

test('rotating the certificate and the CA under load loses no request', async () => {
  const dir = join(scratch(), 'certs');
  const certs = async (step) => (await runUsher(['certs', step, '--dir', dir])).code;
  const bundle = () => readFileSync(join(dir, 'ca.crt'), 'utf8');
  expect(await certs('create')).toBe(0);
  expect(await certs('create')).toBe(2);
  const firstCa = bundle();
  const files = { cert: join(dir, 'tls.crt'), key: join(dir, 'tls.key') };
  await using usher = await startUsher(serve(), { tls: { ca: firstCa, files } });

  // Each request has a connection of its own, and trusts the bundle as it stands then.
  const statuses = [];
  let rotating = true;
  const load = (async () => {
    while (rotating) {
      const call = httpClient(usher.url, { ca: bundle() });
      statuses.push(
        (await call('/validate', { body, headers: { connection: 'close' } }).catch((error) => ({ status: error })))
          .status,
      );
    }
  })();
  const someMore = (from = statuses.length) => until(() => statuses.length > from + 5);
  const reloads = async (count) =>
    until(async () => (await usher.metric('usher_tls_reloads_total', { status: 'success' })) === count);

  try {
    expect(await certs('renew')).toBe(0);
    await reloads(1);
    expect(await certs('add-ca')).toBe(0);
    expect(await certs('drop-old-ca')).toBe(2);
    await someMore();
    expect(await certs('renew')).toBe(0);
    await reloads(2);
    expect(await certs('drop-old-ca')).toBe(0);
    await someMore();
  } finally {
    rotating = false;
    await load;
  }
  expect(new Set(statuses)).toEqual(new Set([200]));
  expect(bundle()).not.toContain(firstCa);
  await expect(httpClient(usher.url, { ca: firstCa })('/livez')).rejects.toThrow();
});
