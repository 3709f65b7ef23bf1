import { messageOf } from '@usher/basics';
import { LRUCache } from 'lru-cache';
import { readFile } from 'node:fs/promises';
import { readConfig } from './registry/credentials.ts';

/** As the flags of these names give them. */
export interface RegistrySettings {
  /** Docker configurations or pull secrets. The default is Docker's own. */
  registryCredentialsFile?: readonly string[] | undefined;
  /** Hosts that may speak plain HTTP, as those on loopback always may. */
  insecureRegistry?: readonly string[] | undefined;
  sigstoreTrustedRoot?: string | undefined;
}

/** Hosts and origins, with `*` as a wildcard. */
export interface OutsideSettings extends RegistrySettings {
  allowRegistry?: readonly string[] | undefined;
  allowHttp?: readonly string[] | undefined;
  allowDns?: readonly string[] | undefined;
}

export async function readText(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new Error(error.code === 'ENOENT' ? `${file} does not exist` : `cannot read ${file}: ${error.code}`);
  });
  return new TextDecoder().decode(bytes);
}

/** A root that is rotated counts within this time, with no restart. */
const REREAD_MS = 5000;

const roots = new LRUCache<string, string>({ max: 4, ttl: REREAD_MS, fetchMethod: (file) => readText(file) });

export async function trustedRootOf({ sigstoreTrustedRoot: file }: RegistrySettings): Promise<string | undefined> {
  return file ? roots.forceFetch(file) : undefined;
}

/** Rejects if a file that the settings name cannot be used, so that it shows at the start and not in a review. */
export async function checkSettings(settings: RegistrySettings): Promise<void> {
  for (const file of settings.registryCredentialsFile ?? []) await readText(file).then(() => readConfig(file));
  const root = await trustedRootOf(settings);
  if (root === undefined) return;
  const { parseTrustedRoot } = await import('./signatures/trust.ts');
  try {
    parseTrustedRoot(root);
  } catch (error) {
    throw new Error(`${settings.sigstoreTrustedRoot} is no trusted root: ${messageOf(error)}`, { cause: error });
  }
}
