import { readFile } from 'node:fs/promises';
import type { Connection, Credentials, PemSource } from './connection.ts';
import { runExecPlugin } from './exec-plugin.ts';

/** How long tokens and certificates read from files are used before they are read again. client-go's period. */
export const REREAD_MS = 60_000;

/** What a connection's files and plugins say at one moment. */
export interface Identity {
  headers: Record<string, string | string[]>;
  tls: { ca?: string; cert?: string; key?: string };
  expiresAt: number;
}

export async function resolveIdentity(connection: Connection, now: () => number): Promise<Identity> {
  // As in client-go, credentials never travel in the clear.
  if (!/^https:/i.test(connection.server)) return { headers: {}, tls: {}, expiresAt: Infinity };

  const { credentials, trust } = connection;
  const { certificate, exec } = credentials;
  const [ca, cert, key] = await Promise.all([trust.ca, certificate?.cert, certificate?.key].map(readPem));
  const headers = impersonationHeaders(credentials.impersonate);
  const authorization = await staticAuthorization(credentials);
  if (authorization) headers.authorization = authorization;
  if (!exec || authorization || certificate) return { headers, tls: { ca, cert, key }, expiresAt: now() + REREAD_MS };

  const issued = await runExecPlugin(exec, connection, ca);
  if (issued.token) headers.authorization = `Bearer ${issued.token}`;
  return {
    headers,
    tls: { ca, cert: issued.clientCertificateData, key: issued.clientKeyData },
    expiresAt: Date.parse(issued.expirationTimestamp ?? '') || Infinity,
  };
}

async function readPem(source: PemSource | undefined): Promise<string | undefined> {
  return source && ('file' in source ? readFile(source.file, 'utf8') : source.data);
}

async function staticAuthorization({ token, tokenFile, basic }: Credentials): Promise<string | undefined> {
  if (basic) return `Basic ${Buffer.from(`${basic.username}:${basic.password}`).toString('base64')}`;
  const current = tokenFile ? await readToken(tokenFile).catch((error) => token ?? Promise.reject(error)) : token;
  return current && `Bearer ${current}`;
}

async function readToken(file: string): Promise<string> {
  const token = (await readFile(file, 'utf8')).trim();
  if (!token) throw new Error(`the token file ${file} is empty`);
  return token;
}

function impersonationHeaders(impersonate: Credentials['impersonate']): Identity['headers'] {
  if (!impersonate) return {};
  const headers: Identity['headers'] = { 'impersonate-user': impersonate.user };
  if (impersonate.uid) headers['impersonate-uid'] = impersonate.uid;
  if (impersonate.groups?.length) headers['impersonate-group'] = impersonate.groups;
  for (const [key, values] of Object.entries(impersonate.extra ?? {})) {
    // Parentheses are the only characters that this encoding keeps and a header's name cannot hold.
    headers[`impersonate-extra-${encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29')}`] = values;
  }
  return headers;
}
