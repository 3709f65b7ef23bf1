import type { SignerQuorum } from '@usher/dialects/kubewarden';
import type { RegistrySettings } from '@usher/oci';
import { readFile, stat } from 'node:fs/promises';
import { MAX_MODULE_BYTES, MIB } from '../limits.ts';
import type { Source } from './source.ts';

/** For all the requests of one module. The largest one needs 1 MiB a second. */
const FETCH_TIMEOUT_MS = 120_000;

/** With `quorums`, only a module that they have signed. */
export async function fetchModule(
  source: Source,
  settings: RegistrySettings,
  quorums?: readonly SignerQuorum[],
): Promise<Uint8Array> {
  if (quorums && source.type !== 'registry')
    throw new Error('--module-verification-config requires a signature, and only a module in a registry can have one');
  if (source.type === 'file') return readModuleFile(source.path);
  const oci = await import('@usher/oci');
  const deadline = oci.deadlineIn(FETCH_TIMEOUT_MS);
  if (source.type === 'https') {
    return oci.readBody(await oci.request(source.url, { deadline }), MAX_MODULE_BYTES, 'the module');
  }
  const { reference } = source;
  const client = new oci.RegistryClient(settings);
  const repository = new oci.Repository(client, reference, { rules: oci.ANY_HOST, deadline });
  const manifest = await repository.manifest(reference.digest ?? reference.tag ?? 'latest');
  if (quorums) await (await import('./signed.ts')).checkSigned(repository, manifest.digest, quorums, settings);
  return oci.readWasmModule(repository, manifest, MAX_MODULE_BYTES);
}

async function readModuleFile(path: string): Promise<Uint8Array> {
  const stats = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error(`${path} does not exist`) : error;
  });
  // Reading a pipe or a device might never end.
  if (!stats.isFile()) throw new Error(`${path} is not a file`);
  if (stats.size > MAX_MODULE_BYTES) throw new Error(`${path} is over the limit of ${MAX_MODULE_BYTES / MIB} MiB`);
  return readFile(path);
}

/** Changes whenever the file does, so that a poll need not read megabytes. */
export function fileStamp(path: string): Promise<string> {
  return stat(path, { bigint: true }).then(
    ({ ino, size, mtimeNs, ctimeNs }) => `${ino} ${size} ${mtimeNs} ${ctimeNs}`,
    (error: NodeJS.ErrnoException) => String(error.code),
  );
}
