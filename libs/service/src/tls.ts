import { createPrivateKey, X509Certificate } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSecureContext, type Server } from 'node:tls';
import { messageOf } from '@usher/basics';
import type { Logger } from 'pino';
import { Counter, Gauge, type Registry } from 'prom-client';
import { createServingPair, splitCertificates } from './certificates.ts';
import { CommandError } from './service.ts';

export interface TlsOptions {
  tlsCertFile?: string;
  tlsPrivateKeyFile?: string;
  clientCaFile?: string;
  insecureHttp?: boolean;
}

export interface TlsFiles {
  cert: string;
  key: string;
  ca?: string | undefined;
}

/** The texts of those files. */
export type TlsMaterial = TlsFiles;

const RELOAD_INTERVAL_MS = 1000;
const SELF_SIGNED_LIFETIME_MS = 365 * 86_400_000;

/** The files to serve from, made now if none were given. Undefined for plain HTTP. */
export async function tlsFiles(options: TlsOptions, host: string, log: Logger): Promise<TlsFiles | undefined> {
  const { tlsCertFile: cert, tlsPrivateKeyFile: key, clientCaFile: ca, insecureHttp } = options;
  if (insecureHttp) {
    if (!cert && !key && !ca) return undefined;
    throw new CommandError(
      '--insecure-http cannot go with --tls-cert-file, --tls-private-key-file or --client-ca-file',
    );
  }
  if (cert && key) return { cert, key, ca };
  if (cert || key) throw new CommandError('--tls-cert-file and --tls-private-key-file go together');

  const pair = await createServingPair([...new Set(['localhost', '127.0.0.1', '::1', host])], SELF_SIGNED_LIFETIME_MS);
  const folder = await mkdtemp(join(tmpdir(), 'usher-tls-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const files = { cert: join(folder, 'tls.crt'), key: join(folder, 'tls.key'), ca };
  await writeFile(files.cert, pair.cert);
  await writeFile(files.key, pair.key, { mode: 0o600 });
  log.info({ certificate: files.cert }, 'made a self-signed certificate; clients can trust this file');
  return files;
}

function parsed<T>(file: string, what: string, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    throw new CommandError(`${file} does not hold ${what} in PEM form`, 2, { cause });
  }
}

async function read(files: TlsFiles): Promise<TlsMaterial> {
  const [cert, key] = await Promise.all([readFile(files.cert, 'utf8'), readFile(files.key, 'utf8')]);
  return { cert, key, ca: files.ca && (await readFile(files.ca, 'utf8')) };
}

function verified(material: TlsMaterial, files: TlsFiles): TlsMaterial {
  const certificate = parsed(files.cert, 'a certificate', () => new X509Certificate(material.cert));
  const key = parsed(files.key, 'an unencrypted private key', () => createPrivateKey(material.key));
  if (!certificate.checkPrivateKey(key)) throw new CommandError(`${files.key} is not the key of ${files.cert}`);
  // With an empty list Node would trust the public roots, and so any client with a public certificate.
  if (files.ca)
    parsed(files.ca, 'a certificate', () => new X509Certificate(splitCertificates(material.ca ?? '')[0] ?? ''));
  createSecureContext(material);
  return material;
}

export async function loadTls(files: TlsFiles): Promise<TlsMaterial> {
  return verified(await read(files), files);
}

/** Follows the files. They are polled, since a Secret's volume changes by a symlink that watches miss. */
export function reloadTls(server: Server, files: TlsFiles, first: TlsMaterial, log: Logger, registry: Registry): void {
  const expiry = new Gauge({
    name: 'usher_tls_certificate_expiry_timestamp_seconds',
    help: 'When the certificate being served expires.',
    registers: [registry],
  });
  const reloads = new Counter({
    name: 'usher_tls_reloads_total',
    help: 'Changes of the TLS files, by whether they were taken up.',
    labelNames: ['status'],
    registers: [registry],
  });
  const serving = ({ cert }: TlsMaterial): void => expiry.set(Date.parse(new X509Certificate(cert).validTo) / 1000);
  serving(first);
  for (const status of ['success', 'failure']) reloads.inc({ status }, 0);

  let lastSeen = JSON.stringify(first);
  const poll = async (): Promise<void> => {
    const material = await read(files).catch(messageOf);
    const seen = JSON.stringify(material);
    if (seen === lastSeen) return;
    lastSeen = seen;
    try {
      if (typeof material === 'string') throw new Error(material);
      server.setSecureContext(verified(material, files));
      serving(material);
      reloads.inc({ status: 'success' });
      log.info('reloaded the TLS files');
    } catch (error) {
      reloads.inc({ status: 'failure' });
      log.error({ cause: messageOf(error) }, 'the TLS files are refused; the old ones stay in use');
    }
  };
  const timer = setInterval(poll, RELOAD_INTERVAL_MS).unref();
  server.on('close', () => clearInterval(timer));
}
