import dns from 'node:dns';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { makeCertificates, replaceFile, scratch, startTlsServer } from '@usher/testing';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import type { Credentials, ExecPlugin, Trust } from './connection.ts';
import { createHttpClient, readText } from './http-client.ts';
import { REREAD_MS } from './identity.ts';
import { parseKubeconfig } from './kubeconfig.ts';

const [tls, other] = await Promise.all([makeCertificates('first'), makeCertificates('second')]);
const server = await startTlsServer(
  tls,
  (_body, { headers, socket, url }, response) => {
    if (url === '/expired') response.statusCode = 401;
    return { ...headers, peer: (socket as TLSSocket).getPeerCertificate().subject?.CN, port: socket.remotePort };
  },
  { requestCert: true, rejectUnauthorized: false },
);
afterAll(server.stop);

function open(credentials: Credentials, trust: Trust = { ca: { data: tls.ca } }, url = server.url) {
  const time = { now: 0 };
  const client = createHttpClient({ server: url, trust, credentials }, { now: () => time.now });
  onTestFinished(client.close);
  const seen = async (path = '/', limit = 1e6, signal = new AbortController().signal) =>
    JSON.parse(await readText(await client.request({ method: 'GET', path, signal }), limit));
  return { time, seen };
}

async function listening(plain: ReturnType<typeof createTcpServer>) {
  await once(plain.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void plain.close());
  return `127.0.0.1:${(plain.address() as AddressInfo).port}`;
}

test('basic authentication and impersonation, on connections that are reused', async () => {
  const impersonate = { user: 'jane', uid: '7', groups: ['a', 'b'], extra: { 'x.io/scope': ['s'] } };
  const { seen } = open({ basic: { username: 'u', password: 'p' }, impersonate });
  expect(await seen()).toMatchObject({
    authorization: `Basic ${btoa('u:p')}`,
    'impersonate-user': 'jane',
    'impersonate-uid': '7',
    'impersonate-group': 'a, b',
    'impersonate-extra-x.io%2fscope': 's',
  });
  const ports = new Set();
  for (let i = 0; i < 10; i++) ports.add((await seen()).port);
  expect(ports.size).toBeLessThanOrEqual(2);
});

test('a token file is read again after a minute or a 401, and the last token outlives the file', async () => {
  const tokenFile = join(scratch({ token: '\uFEFFone\r\n' }), 'token');
  const { seen, time } = open({ tokenFile });
  const token = async () => (await seen()).authorization;
  expect(await token()).toBe('Bearer one');
  replaceFile(tokenFile, 'two');
  expect(await token()).toBe('Bearer one');
  time.now += REREAD_MS;
  expect(await token()).toBe('Bearer two');
  replaceFile(tokenFile, 'three');
  await seen('/expired');
  expect(await token()).toBe('Bearer three');
  rmSync(tokenFile);
  time.now += REREAD_MS;
  expect(await token()).toBe('Bearer three');
});

test('a rotated certificate is used once its key matches', async () => {
  const folder = scratch({ cert: tls.clientCert, key: tls.clientKey });
  const [cert, key] = [join(folder, 'cert'), join(folder, 'key')];
  const { seen, time } = open({ certificate: { cert: { file: cert }, key: { file: key } } });
  expect((await seen()).peer).toBe('first');
  replaceFile(cert, other.clientCert);
  time.now += REREAD_MS;
  expect((await seen()).peer).toBe('first');
  replaceFile(key, other.clientKey);
  time.now += REREAD_MS;
  expect((await seen()).peer).toBe('second');
});

test('the server is verified against the CA and the name, unless that is turned off', async () => {
  await expect(open({}, { ca: { data: other.ca } }).seen()).rejects.toThrow(/certificate/);
  await expect(open({}, {}).seen()).rejects.toThrow(/certificate/);
  await expect(open({}, { ca: { data: tls.ca }, serverName: 'other.test' }).seen()).rejects.toThrow(/altnames/);
  expect(await open({}, { insecure: true }).seen()).toHaveProperty('host');
  expect(await open({}, { ca: { data: tls.cert } }).seen()).toHaveProperty('host');
});

test('credentials are not sent in the clear', async () => {
  const address = await listening(createServer(({ headers }, response) => response.end(JSON.stringify(headers))));
  expect(await open({ token: 't' }, {}, `http://${address}`).seen()).not.toHaveProperty('authorization');
});

function tunnel(socket) {
  socket.on('error', () => {});
  socket.pipe(connect(Number(new URL(server.url).port), '127.0.0.1').on('error', () => {})).pipe(socket);
}

/** Whatever it is asked for, it connects to the test's server. */
async function httpProxy() {
  const tunnels: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(`https://${url}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket);
  });
  return { tunnels, address: await listening(proxy) };
}

test('a proxy-url is tunnelled through', async () => {
  const { tunnels, address } = await httpProxy();
  const { seen } = open({ token: 't' }, { ca: { data: tls.ca }, proxyUrl: `http://${address}` });
  expect((await seen()).authorization).toBe('Bearer t');
  expect(tunnels).toEqual([server.url]);
});

test("a kubeconfig's socks5 proxy is tunnelled through, and the server is still verified", async () => {
  const ports: number[] = [];
  const proxy = createTcpServer(async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, 'data');
    ports.push(request.readUInt16BE(request.length - 2));
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    tunnel(socket);
  });
  const cluster = { server: server.url, 'proxy-url': `socks5://${await listening(proxy)}` };
  const config = {
    'current-context': 'a',
    clusters: [{ name: 'a', cluster }],
    contexts: [{ name: 'a', context: { cluster: 'a' } }],
  };
  const { trust } = (await parseKubeconfig(JSON.stringify(config))).connection();
  expect((await open({ token: 't' }, { ...trust, ca: { data: tls.ca } }).seen()).authorization).toBe('Bearer t');
  expect(ports).toEqual([Number(new URL(server.url).port)]);
  await expect(open({}, { ...trust, ca: { data: other.ca } }).seen()).rejects.toThrow(/certificate/);
});

test('HTTPS_PROXY is used, but for loopback and what NO_PROXY names', async () => {
  const { tunnels, address } = await httpProxy();
  // Whatever goes past the proxy ends here.
  vi.spyOn(dns, 'lookup').mockImplementation((_name, _options, done) => process.nextTick(done, new Error('direct')));
  vi.stubEnv('HTTPS_PROXY', address).stubEnv('NO_PROXY', '.internal.test');
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  const trust = { ca: { data: tls.ca }, serverName: 'localhost' };
  await open({}, trust, 'https://api.test:6443').seen();
  await open({}).seen();
  await expect(open({}, trust, 'https://api.internal.test').seen()).rejects.toThrow('direct');
  expect(tunnels).toEqual(['https://api.test:6443']);
});

test('a signal ends a handshake that hangs, and a limit ends a long body', async () => {
  const controller = new AbortController();
  const address = await listening(createTcpServer(() => controller.abort(new Error('enough'))));
  await expect(open({}, {}, `https://${address}`).seen('/', 1e6, controller.signal)).rejects.toThrow('enough');
  await expect(open({}).seen('/', 10)).rejects.toThrow('larger than 10 bytes');
});

const apiVersion = 'client.authentication.k8s.io/v1';
function plugin(script: string, env = {}): ExecPlugin {
  return { apiVersion, command: process.execPath, args: ['-e', script], env, provideClusterInfo: true };
}

test('an exec plugin runs once until its credential expires', async () => {
  const log = join(scratch({ log: '' }), 'log');
  const status = {
    token: 'issued',
    clientCertificateData: other.clientCert,
    clientKeyData: other.clientKey,
    expirationTimestamp: '1970-01-01T01:00:00Z',
  };
  const script = `fs.appendFileSync(process.env.LOG, process.env.KUBERNETES_EXEC_INFO + '\\n'); console.log(process.env.OUT)`;
  const { seen, time } = open({ exec: plugin(script, { LOG: log, OUT: JSON.stringify({ apiVersion, status }) }) });
  const runs = () => readFileSync(log, 'utf8').trim().split('\n');

  const [first] = await Promise.all([seen(), seen()]);
  expect(first).toMatchObject({ authorization: 'Bearer issued', peer: 'second' });
  time.now = 3_599_999;
  await seen();
  expect(runs().map((line) => JSON.parse(line).spec)).toMatchObject([
    { interactive: false, cluster: { server: server.url } },
  ]);
  time.now++;
  await seen();
  expect(runs()).toHaveLength(2);
});

test("a plugin's failure names it, quotes its stderr and keeps its stdout back", async () => {
  const failure = async (exec: ExecPlugin) =>
    (
      await open({ exec })
        .seen()
        .catch((error) => error)
    ).message;
  expect(await failure(plugin('console.log("hunter2")'))).toMatch(
    /^exec plugin \S+ printed no \S+ ExecCredential [a-z ]+$/,
  );
  const expired = 'console.log("hunter2"); console.error("the session\\nhas expired");';
  expect(await failure(plugin(`${expired} process.exit(3)`))).toMatch(
    /^exec plugin \S+ failed: 3: the session has expired$/,
  );
  expect(await failure(plugin(expired))).toMatch(/certificate and key: the session has expired$/);
  const missing = { ...plugin(''), command: join(scratch(), 'absent'), installHint: 'install it' };
  expect(await failure(missing)).toMatch(/was not found: install it$/);
});
