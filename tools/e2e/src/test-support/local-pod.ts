import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { httpClient, program, scratch, start, usherPath, whileRunning } from '@usher/testing';
import { loadAll } from 'js-yaml';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests pick rendered objects apart without casts
export type Rendered = any;

export const parseObjects = (text: string): Rendered[] => loadAll(text).filter(Boolean);

export function named(objects: Rendered[], kind: string, name: string): Rendered {
  const found = objects.find((each) => each.kind === kind && each.metadata.name === name);
  if (!found) throw new Error(`there is no ${kind} ${name}`);
  return found;
}

/** Replaces every key in one pass, the longest first, so that no replacement is replaced again. */
export function rewriter(replacements: Record<string, string>) {
  const keys = Object.keys(replacements).sort((a, b) => b.length - a.length);
  const pattern = new RegExp(keys.map((key) => key.replace(/[^\w/:-]/g, '\\$&')).join('|'), 'g');
  return (text: string) => text.replace(pattern, (key) => replacements[key]!);
}

export function secretText(objects: Rendered[], name: string, key: string): string {
  const value = named(objects, 'Secret', name).data[key];
  if (value === undefined) throw new Error(`the Secret ${name} has no ${key}`);
  return Buffer.from(value, 'base64').toString();
}

/** The files that a kubelet would put in a volume. */
export function volumeFiles(volume: Rendered, objects: Rendered[]): Record<string, string> {
  if (volume.projected) {
    return Object.assign({}, ...volume.projected.sources.map((source: Rendered) => volumeFiles(source, objects)));
  }
  if (volume.configMap) return named(objects, 'ConfigMap', volume.configMap.name).data ?? {};
  if (!volume.secret) return {};
  const name = volume.secret.secretName ?? volume.secret.name;
  const everyKey = Object.keys(named(objects, 'Secret', name).data).map((key) => ({ key, path: key }));
  const items: { key: string; path: string }[] = volume.secret.items ?? everyKey;
  return Object.fromEntries(items.map(({ key, path }) => [path, secretText(objects, name, key)]));
}

export interface LocalPodOptions {
  /** The Secrets and ConfigMaps that it may name. */
  objects?: Rendered[];
  /** Text to replace in its arguments and files, such as a Service's name or a host path. */
  replace?: Record<string, string>;
  /** The CA of an HTTPS probe. */
  ca?: string;
}

/** Runs a Pod's container as a process, with its volumes in a temporary folder. It must listen on loopback. */
export function startLocalPod(name: string, spec: Rendered, { objects = [], replace = {}, ca }: LocalPodOptions) {
  const [container] = spec.containers;
  const root = scratch();
  const volumeOf = (mount: Rendered) => spec.volumes.find((volume: Rendered) => volume.name === mount.name);
  const folderOf = (mount: Rendered) => replace[volumeOf(mount).hostPath?.path] ?? join(root, mount.name);
  const env: Record<string, string> = {};
  for (const { name: variable, value, valueFrom } of container.env ?? []) {
    const secret = valueFrom?.secretKeyRef;
    env[variable] = value ?? (secret ? secretText(objects, secret.name, secret.key) : name);
  }
  const localise = rewriter({
    ...replace,
    ...Object.fromEntries(container.volumeMounts.map((mount: Rendered) => [mount.mountPath, folderOf(mount)])),
    ...Object.fromEntries(Object.entries(env).map(([variable, value]) => [`$(${variable})`, value])),
  });
  const texts: string[] = [];
  for (const mount of container.volumeMounts) {
    mkdirSync(folderOf(mount), { recursive: true });
    for (const [file, text] of Object.entries(volumeFiles(volumeOf(mount), objects))) {
      writeFileSync(join(folderOf(mount), file), localise(text));
      texts.push(text);
    }
  }
  const args: string[] = container.args.map(localise);
  if ([...args, ...texts].some((text) => /0\.0\.0\.0|\[::\]/.test(text))) throw new Error(`${name} is not on loopback`);
  const running = container.command
    ? start(program(container.command[0]), args, { env })
    : start(process.execPath, [usherPath(), ...args], { env });

  const urlOf = ({ scheme = 'HTTP', port }: Rendered) => {
    const number = container.ports?.find((each: Rendered) => each.name === port)?.containerPort ?? port;
    return localise(`${scheme.toLowerCase()}://127.0.0.1:${number}`);
  };
  /** Waits until each of the container's own probes passes. */
  async function ready() {
    for (const probe of [container.startupProbe, container.livenessProbe, container.readinessProbe].filter(Boolean)) {
      const call = httpClient(urlOf(probe.httpGet), { ca });
      await whileRunning(running, async () => (await call(probe.httpGet.path)).status === 200, 120_000);
    }
  }
  return { ...running, ready, call: httpClient(urlOf(container.readinessProbe.httpGet), { ca }) };
}
