import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

export interface Credentials {
  /** The value of an `authorization` header. */
  basic?: string;
  /** An OAuth2 refresh token, which `docker login` keeps for some registries. */
  identityToken?: string;
}

interface DockerConfig {
  auths?: Record<string, { auth?: string; username?: string; password?: string; identitytoken?: string } | null>;
}

const DOCKER_HUB = new Set(['docker.io', 'index.docker.io', 'registry-1.docker.io']);

/** The host that serves a registry's API. A key of `auths` may be a whole URL. */
export function apiHost(registry: string): string {
  const host = registry.replace(/^https?:\/\//, '').replace(/\/.*/, '');
  return DOCKER_HUB.has(host) ? 'registry-1.docker.io' : host;
}

export function dockerConfigFile(): string {
  return join(process.env['DOCKER_CONFIG'] || join(homedir(), '.docker'), 'config.json');
}

/** Credential helpers are programs, and are not run. */
export async function credentialsFor(registry: string, file: string): Promise<Credentials> {
  const { auths } = await readConfig(file);
  const entry = Object.entries(auths ?? {}).find(([key]) => apiHost(key) === apiHost(registry))?.[1];
  // Encoded anew, since tools wrap long base64 and a header cannot hold a line break.
  const pair = entry?.auth
    ? Buffer.from(entry.auth, 'base64')
    : entry?.username && `${entry.username}:${entry.password}`;
  return {
    basic: pair ? `Basic ${Buffer.from(pair).toString('base64')}` : undefined,
    identityToken: entry?.identitytoken,
  };
}

async function readConfig(file: string): Promise<DockerConfig> {
  try {
    return (JSON.parse(new TextDecoder().decode(await readFile(file)).trim() || '{}') ?? {}) as DockerConfig;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return {};
    // The parser's message quotes the file.
    throw error instanceof SyntaxError ? new Error(`${file} is not valid JSON`) : error;
  }
}
