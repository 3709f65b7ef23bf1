import { createPrivateKey, X509Certificate } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, createServingPair, splitCertificates, type KeyPair } from './certificates.ts';
import { CommandError } from './service.ts';

// The names are those of a Kubernetes TLS Secret. ca.crt holds every trusted CA, and ca.key the newest one's key.
const FILES = ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'] as const;
type FileName = (typeof FILES)[number];

const AUTHORITY_LIFETIME_MS = 10 * 365 * 86_400_000;

function read(folder: string, name: FileName): string {
  const path = join(folder, name);
  if (!existsSync(path)) throw new CommandError(`${path} does not exist; start with "usher certs create"`);
  return readFileSync(path, 'utf8');
}

function write(folder: string, name: FileName, text: string): void {
  const path = join(folder, name);
  writeFileSync(`${path}.new`, text, { mode: name.endsWith('.key') ? 0o600 : 0o644 });
  renameSync(`${path}.new`, path);
}

function signingAuthority(folder: string): KeyPair {
  const key = read(folder, 'ca.key');
  const isOwner = (pem: string): boolean => new X509Certificate(pem).checkPrivateKey(createPrivateKey(key));
  const cert = splitCertificates(read(folder, 'ca.crt')).find(isOwner);
  if (!cert) throw new CommandError(`${join(folder, 'ca.key')} is not the key of any certificate in ca.crt`);
  return { cert, key };
}

function servedHosts(folder: string): string[] {
  const names = new X509Certificate(read(folder, 'tls.crt')).subjectAltName?.split(', ') ?? [];
  return names.map((name) => name.replace(/^(DNS|IP Address):/, ''));
}

export async function createCertificates(folder: string, hosts: string[], lifetimeMs: number): Promise<void> {
  const existing = FILES.find((name) => existsSync(join(folder, name)));
  if (existing)
    throw new CommandError(`${join(folder, existing)} exists; "usher certs renew" replaces the serving pair`);
  mkdirSync(folder, { recursive: true });
  await addAuthority(folder, '');
  await renewServingPair(folder, hosts, lifetimeMs);
}

/** Signs a new pair with the newest CA. Without `hosts`, it serves the same names as before. */
export async function renewServingPair(folder: string, hosts: string[] | undefined, lifetimeMs: number): Promise<void> {
  const pair = await createServingPair(hosts ?? servedHosts(folder), lifetimeMs, signingAuthority(folder));
  write(folder, 'tls.key', pair.key);
  write(folder, 'tls.crt', pair.cert);
}

/** Trusts a new CA beside the old ones. The serving pair stays until every client has the new bundle. */
export async function addAuthority(folder: string, trusted = read(folder, 'ca.crt')): Promise<void> {
  const authority = await createAuthority(AUTHORITY_LIFETIME_MS);
  // In this order, a crash between the two leaves a key whose certificate is in the bundle.
  write(folder, 'ca.crt', authority.cert + trusted);
  write(folder, 'ca.key', authority.key);
}

export function dropOldAuthorities(folder: string): void {
  const { cert } = signingAuthority(folder);
  if (!new X509Certificate(read(folder, 'tls.crt')).verify(new X509Certificate(cert).publicKey)) {
    throw new CommandError('tls.crt is still signed by an old CA; run "usher certs renew" first');
  }
  write(folder, 'ca.crt', cert);
}
