import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { scratch, startNats } from '@usher/testing';
import { expect, test } from 'vitest';
import { connectNats } from './connect.ts';

type KeyPair = ReturnType<typeof nkeys.createUser>;

const UNLIMITED = { subs: -1, data: -1, payload: -1 };
const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

function jwt(issuer: KeyPair, subject: KeyPair, claims: object) {
  const body = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...claims, version: 2 } };
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(body)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

function credentialsIn(account: KeyPair) {
  const user = nkeys.createUser();
  return `-----BEGIN NATS USER JWT-----
${jwt(account, user, { type: 'user', ...UNLIMITED })}
------END NATS USER JWT------

-----BEGIN USER NKEY SEED-----
${Buffer.from(user.getSeed()).toString()}
------END USER NKEY SEED------
`;
}

test('a .creds file logs in however it was saved, and only to an account that the server knows', async () => {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const preloaded = [system, account].map(
    (each) =>
      `${each.getPublicKey()}: "${jwt(operator, each, { type: 'account', limits: { ...UNLIMITED, conn: -1 } })}"`,
  );
  const config = `operator: "${jwt(operator, operator, { type: 'operator' })}"
system_account: ${system.getPublicKey()}
resolver: MEMORY
resolver_preload { ${preloaded.join(', ')} }
`;
  const { url } = await startNats({ args: ['--config', join(scratch({ config }), 'config')] });
  async function logIn(creds: string) {
    const credentialsFile = join(scratch({ creds }), 'creds');
    const bus = await connectNats({ url, role: 'operator', failFast: true, credentialsFile });
    await bus.close();
  }

  const clean = credentialsIn(account);
  for (const saved of [clean, clean.trim(), `\uFEFF${clean.replaceAll('\n', '\r\n')}`]) {
    await expect(logIn(saved)).resolves.toBeUndefined();
  }
  await expect(logIn(credentialsIn(nkeys.createAccount()))).rejects.toThrow('Authorization Violation');
  await expect(logIn('')).rejects.toThrow('unable to parse credentials');
});
