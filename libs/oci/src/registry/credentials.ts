import { canonicalRegistry, DOCKER_HUB, type ImageName } from '@usher/api';
import { isJsonObject, type JsonObject } from '@usher/json';
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { at, objectIn, textAt } from '../documents.ts';
import { hostMatcher } from '../hosts.ts';

export interface Credentials {
  /** The value of an `authorization` header. */
  basic?: string | undefined;
  /** An OAuth2 refresh token, which `docker login` keeps for some registries. */
  identityToken?: string | undefined;
  /** Where they are from, or where none were found. For messages. */
  source: string;
}

export function dockerConfigFile(): string {
  return join(process.env['DOCKER_CONFIG'] || join(homedir(), '.docker'), 'config.json');
}

/** From the first file that has any. Files are read each time, so a Secret that is rotated needs no restart. */
export async function credentialsFor(
  name: ImageName,
  files: readonly string[],
  signal: AbortSignal,
): Promise<Credentials> {
  const tried: string[] = [];
  for (const file of files) {
    const config = await readConfig(file);
    const helper = helperFor(config, name.registry);
    const candidates = [
      helper ? await askHelper(helper, name.registry, signal) : [],
      stored(config, name, file),
    ].flat();
    const found = candidates.find(({ basic, identityToken }) => basic ?? identityToken);
    if (found) return found;
    tried.push(...candidates.map(({ source }) => source));
  }
  return { source: tried.join(' or ') };
}

/** Docker's `config.json` and a pull secret's `.dockerconfigjson` have one format. */
export async function readConfig(file: string): Promise<JsonObject> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw new Error(`cannot read ${file}: ${error.code}`);
  });
  const config = objectIn(new TextDecoder().decode(bytes ?? undefined).trim() || '{}');
  if (!config) throw new Error(`${file} is not valid JSON`);
  return config;
}

/** A key is a host, a URL, or as for the kubelet a host with wildcards or a path. The most specific one wins. */
function stored(config: JsonObject, { registry, repository }: ImageName, source: string): Credentials {
  // The older `.dockercfg` is the same, without `auths` around it.
  const auths = isJsonObject(config['auths']) ? config['auths'] : config;
  const [best] = Object.keys(auths)
    .map((key) => ({ key, ...splitKey(key) }))
    .filter(({ host, path }) => hostMatcher([host])(registry) && (!path || `${repository}/`.startsWith(`${path}/`)))
    .sort((a, b) => b.path.length - a.path.length || Number(a.host.includes('*')) - Number(b.host.includes('*')));
  const field = (name: string): string | undefined => (best && textAt(auths, best.key, name)) || undefined;
  const [auth, username] = [field('auth'), field('username')];
  // Encoded anew, since tools wrap long base64 and a header cannot hold a line break.
  const pair = auth ? Buffer.from(auth, 'base64') : username && `${username}:${field('password') ?? ''}`;
  return { basic: pair ? basic(pair) : undefined, identityToken: field('identitytoken'), source };
}

function splitKey(key: string): { host: string; path: string } {
  const [host = '', ...parts] = key.replace(/^https?:\/\//, '').split('/');
  // A bare wildcard would hand the password to any registry that a tenant names.
  return { host: /[^*.:]/.test(host) ? host : '', path: parts.join('/').replace(/^v[12](?:\/|$)|\/$/g, '') };
}

const basic = (pair: Buffer | string): string => `Basic ${Buffer.from(pair).toString('base64')}`;

function helperFor(config: JsonObject, registry: string): string | undefined {
  const helpers = at(config, 'credHelpers');
  const key = Object.keys(helpers ?? {}).find((each) => canonicalRegistry(splitKey(each).host) === registry);
  return key ? textAt(helpers, key) : textAt(config, 'credsStore');
}

/** Docker's protocol: the server's name on stdin, JSON on stdout. What a helper prints is never repeated. */
function askHelper(helper: string, registry: string, signal: AbortSignal): Promise<Credentials> {
  const program = `docker-credential-${helper}`;
  if (!/^[\w.-]+$/.test(helper)) throw new Error(`${JSON.stringify(helper)} is not the name of a credential helper`);
  return new Promise((resolve) => {
    const child = execFile(program, ['get'], { signal, killSignal: 'SIGKILL' }, (error, stdout) => {
      // A public image needs no credentials, so a helper that fails is only named if the registry insists.
      if (error) {
        const fate = error.code === 'ENOENT' ? 'is not installed' : 'failed';
        return resolve({ source: stdout.includes('credentials not found') ? program : `${program} (which ${fate})` });
      }
      const [user, secret] = ['Username', 'Secret'].map((key) => textAt(objectIn(stdout), key));
      if (!secret) resolve({ source: program });
      else if (user === '<token>') resolve({ identityToken: secret, source: program });
      else resolve({ basic: basic(`${user}:${secret}`), source: program });
    });
    child.stdin?.on('error', () => undefined).end(registry === DOCKER_HUB ? 'https://index.docker.io/v1/' : registry);
  });
}
