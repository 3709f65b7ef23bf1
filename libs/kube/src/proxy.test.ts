import { expect, test } from 'vitest';
import { proxyFromEnvironment } from './proxy.ts';

test.each([
  ['*', 'a.test', false],
  ['a.test', 'a.test', false],
  ['A.test', 'b.a.test', false],
  ['a.test', 'ba.test', true],
  ['.a.test', 'a.test', true],
  ['x, *.a.test', 'b.a.test', false],
  ['a.test:443', 'a.test', false],
  ['a.test:443', 'a.test:6443', true],
  ['10.96.0.0/12', '10.100.0.1', false],
  ['10.96.0.0/12', '10.112.0.1', true],
  ['10.96.0.0/99,,:443', '10.96.0.1', true],
  ['10.96.0.1:443', '10.96.0.1', false],
  ['0.1', '10.96.0.1', true],
  ['fd00::/8', '[fd00::1]', false],
  ['[fd00:0::1]:443', '[fd00::1]', false],
  ['fd00::2', '[fd00::1]', true],
  ['', 'localhost', false],
  ['', '127.0.0.2', false],
  ['', '[::1]', false],
])('with NO_PROXY=%j, %s is proxied: %s', (no_proxy, host, proxied) => {
  const proxy = proxyFromEnvironment(new URL(`https://${host}`), { https_proxy: 'proxy.test:3128', no_proxy });
  expect(proxy).toBe(proxied ? 'http://proxy.test:3128' : undefined);
});

test('each scheme has its variable, and a proxy that cannot be used is refused without its password', () => {
  const env = { HTTPS_PROXY: 'socks4://me:hunter2@proxy.test' };
  expect(proxyFromEnvironment(new URL('http://a.test'), env)).toBeUndefined();
  expect(() => proxyFromEnvironment(new URL('https://a.test'), env)).toThrow(
    /^HTTPS_PROXY has the scheme socks4: use http, https or socks5$/,
  );
});
