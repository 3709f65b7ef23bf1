import { expect, test } from 'vitest';
import { parseKubeconfig } from './kubeconfig.ts';
import { webhookCredentials } from './webhook-credentials.ts';

/** Which of these users is chosen. No connection is made. */
async function chosen(url, names) {
  const users = names.map((name) => ({ name, user: { token: name } }));
  const contexts = [{ name: 'here', context: { user: 'current' } }];
  const kubeconfig = await parseKubeconfig(JSON.stringify({ users, contexts, 'current-context': 'here' }));
  return webhookCredentials(kubeconfig, new URL(url)).token;
}

test("users are tried in upstream's order", async () => {
  const order = ['a.b.test:443', '*.b.test:443', '*.test:443', 'a.b.test', '*.b.test', '*.test', '*', 'current'];
  for (let i = 0; i <= order.length; i++)
    expect(await chosen('https://a.b.test/x', order.slice(i).reverse())).toBe(order[i]);
});

test('only port 443 may be left out of a name', async () => {
  expect(await chosen('https://a.b.test:8443', ['a.b.test', '*.b.test', 'a.b.test:443'])).toBeUndefined();
  expect(await chosen('https://a.b.test:8443', ['*', '*.test:8443'])).toBe('*.test:8443');
  expect(await chosen('https://[::1]:443', ['*', '::1'])).toBe('::1');
});
