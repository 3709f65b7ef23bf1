import { join } from 'node:path';
import { scratch } from '@usher/testing';
import { afterEach, expect, test, vi } from 'vitest';
import { openCluster } from './api-client.ts';
import { inClusterConnection, parseKubeconfig, readKubeconfig } from './kubeconfig.ts';

const PEM = '-----BEGIN CERTIFICATE-----\n';
const config = (user: string, cluster = 'server: "https://127.0.0.1:1/base"') => `current-context: main
contexts: [{name: main, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {${cluster}}}]
users:
- {name: u, user: {${user}}}
- {name: legacy, user: {auth-provider: {name: oidc}}}
`;
const connection = async (text: string) => (await parseKubeconfig(text, '/etc/k/config')).connection();

afterEach(() => void vi.unstubAllEnvs());

test('relative paths start at the file, and inline data is decoded', async () => {
  const user = `tokenFile: token, client-certificate: ../c.pem, client-key-data: ${btoa(PEM)}`;
  const folder = scratch({ 'a/config': config(user, 'server: "https://127.0.0.1:1", certificate-authority: ca.pem') });
  expect((await readKubeconfig(join(folder, 'a/config'))).connection()).toEqual({
    server: 'https://127.0.0.1:1',
    trust: { ca: { file: join(folder, 'a/ca.pem') } },
    credentials: {
      tokenFile: join(folder, 'a/token'),
      certificate: { cert: { file: join(folder, 'c.pem') }, key: { data: PEM } },
    },
  });
});

test('a BOM, CRLF, comments and empty documents change nothing', async () => {
  const clean = config('token: t');
  const saved = `\uFEFF# mine\n---\n${clean}---\n`.replaceAll('\n', '\r\n');
  expect(await connection(saved)).toEqual(await connection(clean));
});

test('a fault matters only in the entry that is used', async () => {
  const kubeconfig = await parseKubeconfig(config('token: t'));
  expect([kubeconfig.currentUser(), kubeconfig.user('nobody')]).toEqual([{ token: 't' }, undefined]);
  expect(() => kubeconfig.user('legacy')).toThrow('users[1].user.auth-provider is not supported');
});

test.each([
  [config('token: t, username: u'), 'users[0].user.username cannot be used with a token'],
  [config('token: 123'), 'users[0].user.token must be a string'],
  [config('client-certificate: c'), 'client-key is required'],
  [config('as-groups: [g]'), 'as is required'],
  [config('exec: {command: c, apiVersion: v1}'), 'exec.apiVersion must be'],
  [config('', 'server: "127.0.0.1:1"'), 'clusters[0].cluster.server must be an http or https URL'],
  [
    config('', 'certificate-authority: a, insecure-skip-tls-verify: true'),
    'cannot be used with a certificate authority',
  ],
  [config('', 'certificate-authority-data: bm8='), 'must be PEM text in base64'],
  [config('').replace('user: u}', 'user: typo}'), 'contexts[0].context.user must name a user'],
  ['', '/etc/k/config: current-context must name one of the contexts'],
  ['a\0:\0', 'must be UTF-8'],
])('refuses a broken kubeconfig: %#', async (text, message) => {
  await expect(connection(text)).rejects.toThrow(message);
});

test.each(['token: hunter2 ]', 'token: *hunter2', 'token: !hunter2 x'])(
  'a syntax error does not quote %j',
  async (user) => {
    const { message } = await connection(config(user)).catch((error) => error);
    expect(message).toMatch(/^\/etc\/k\/config:5: invalid YAML/);
    expect(message).not.toContain('hunter2');
  },
);

test('the environment names no cluster unless asked', async () => {
  vi.stubEnv('KUBECONFIG', join(scratch({ config: config('') }), 'config'));
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '::1');
  vi.stubEnv('KUBERNETES_SERVICE_PORT', '1');
  expect(await openCluster({})).toBeUndefined();
  expect(inClusterConnection(process.env, '/account')).toEqual({
    server: 'https://[::1]:1',
    trust: { ca: { file: '/account/ca.crt' } },
    credentials: { tokenFile: '/account/token' },
  });
  expect(() => inClusterConnection({})).toThrow('not in a Pod');
  await expect(openCluster({ kubeconfig: 'a', inCluster: true })).rejects.toThrow('not both');
});
