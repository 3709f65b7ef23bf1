import { digestOf, messageOf } from '@usher/basics';
import {
  parseVerificationConfig,
  placeOf,
  wasmPoliciesOf,
  withWasmPolicies,
  type SignerQuorum,
  type WasmModules,
  type WasmPolicy,
} from '@usher/dialects/kubewarden';
import { canonicalJson } from '@usher/json';
import type { Configuration, Loaded, Problem } from '@usher/manifests';
import type { RegistrySettings } from '@usher/oci';
import { readFile } from 'node:fs/promises';
import { runCheck } from './check.ts';
import { fetchModule, fileStamp } from './fetch/fetch.ts';
import { parseSource, type Source } from './fetch/source.ts';
import { compileModule, type CompiledModule } from './module/compile.ts';
import { Pool } from './pool.ts';
import type { Refusal } from './protocol.ts';

/** As the flags of these names give them. */
export interface ModuleSettings extends RegistrySettings {
  moduleVerificationConfig?: string | undefined;
}

export interface LoaderOptions extends ModuleSettings {
  /** The bundled `guest.worker.js`. The default is the one beside this code. */
  workerUrl?: URL;
  /** How long a failure is remembered before the module is tried again. */
  retryAfterMs?: number;
}

export interface ResolvedModules {
  /** The loaded one, with each `moduleDigest` set. Undefined when the files or any module has an error. */
  configuration: Configuration | undefined;
  modules: WasmModules;
  /** The local module files, whether or not they exist. */
  files: string[];
  /** Only those of modules and their settings. */
  problems: Problem[];
}

export interface WasmLoader {
  /** Fetches each Wasm policy's module, compiles it and has it check its settings. Never rejects. */
  resolve(loaded: Loaded): Promise<ResolvedModules>;
  /** Whether the same manifests might now resolve otherwise: a file has changed, or a retry is due. */
  changed(): Promise<boolean>;
}

interface Fetched {
  /** For a file: its state just before it was read. */
  file?: { path: string; stamp: string };
  module: Promise<{ digest: string; bytes: Uint8Array }>;
  /** Set once a policy has failed with it. */
  retryAt?: number;
}

/** What one `resolve` used, and so all that the next one remembers. */
interface Memory {
  /** The state of the files that say whom to trust. When they change, every module is fetched and verified again. */
  trust?: string;
  sources: Map<string, Fetched>;
  /** By digest and settings. */
  checks: Map<string, { refusal: Promise<Refusal | undefined>; retryAt?: number }>;
}

const RETRY_AFTER_MS = 15_000;

/** Downloads overlap, but their bytes are all in memory until they are checked. */
const PARALLEL_POLICIES = 4;

const isDue = ({ retryAt }: { retryAt?: number }): boolean => retryAt !== undefined && performance.now() >= retryAt;

async function trustStamp({
  moduleVerificationConfig: config,
  sigstoreTrustedRoot: root,
}: ModuleSettings): Promise<string> {
  return config ? `${await fileStamp(config)} ${root && (await fileStamp(root))}` : '';
}

async function readVerificationConfig(file: string): Promise<SignerQuorum[]> {
  const bytes = await readFile(file).catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${file}, the file of --module-verification-config: ${code}`);
  });
  return parseVerificationConfig(file, bytes);
}

/**
 * A remote module that works is fetched once and kept while a manifest names it, so a tag that moves changes
 * nothing until a restart. A file is read again when it changes.
 */
export function createWasmLoader(options: LoaderOptions = {}): WasmLoader {
  let last: Memory = { sources: new Map(), checks: new Map() };
  return {
    async resolve(loaded) {
      const resolution = new Resolution(loaded, last, options);
      const result = await resolution.run();
      last = resolution.memory;
      return result;
    },
    async changed() {
      if (last.sources.size > 0 && last.trust !== (await trustStamp(options))) return true;
      for (const { file } of last.sources.values())
        if (file && file.stamp !== (await fileStamp(file.path))) return true;
      return [...last.sources.values(), ...last.checks.values()].some(isDue);
    },
  };
}

class Resolution {
  readonly memory: Memory = { sources: new Map(), checks: new Map() };
  readonly #loaded: Loaded;
  readonly #last: Memory;
  readonly #options: LoaderOptions;
  readonly #pool: Pool;
  readonly #compiled = new Map<string, Promise<CompiledModule>>();
  readonly #modules = new Map<string, Uint8Array>();

  constructor(loaded: Loaded, last: Memory, options: LoaderOptions) {
    this.#loaded = loaded;
    this.#last = last;
    this.#options = options;
    this.#pool = new Pool({ workerUrl: options.workerUrl, maxWorkers: PARALLEL_POLICIES });
  }

  async run(): Promise<ResolvedModules> {
    const { configuration, partial } = this.#loaded;
    const policies = wasmPoliciesOf(configuration ?? partial);
    this.memory.trust = await trustStamp(this.#options);
    const results: (WasmPolicy | Problem)[] = [];
    const pending = policies.entries();
    const lane = async (): Promise<void> => {
      for (const [index, policy] of pending) results[index] = await this.#resolve(policy);
    };
    await Promise.all(Array.from({ length: PARALLEL_POLICIES }, lane));
    this.#pool.stop();

    const problems = results.filter((result) => 'severity' in result);
    const wasmPolicies = results.filter((result) => 'spec' in result);
    return {
      configuration: configuration && problems.length === 0 ? withWasmPolicies(configuration, wasmPolicies) : undefined,
      modules: new Map([...this.#modules].sort(([left], [right]) => (left < right ? -1 : 1))),
      files: [...this.memory.sources.values()].flatMap(({ file }) => file?.path ?? []).sort(),
      problems,
    };
  }

  async #resolve(policy: WasmPolicy): Promise<WasmPolicy | Problem> {
    const [resource, path] = placeOf(policy);
    let fetched: Fetched | undefined;
    let refusal: Refusal | undefined;
    try {
      fetched = await this.#fetch(parseSource(policy.spec.module, this.#loaded.locate(resource)?.file ?? '.'));
      const { digest, bytes } = await fetched.module;
      this.#modules.set(digest, bytes);
      refusal = await this.#check(policy, digest, bytes);
      // A download's query may be a signature, and no credential belongs in a snapshot.
      const module = policy.spec.module.replace(/^(https:[^?]*)\?.*/s, '$1');
      if (!refusal) return { ...policy, spec: { ...policy.spec, module }, moduleDigest: digest };
    } catch (error) {
      refusal = { field: 'module', message: messageOf(error) };
    }
    // Refused settings say nothing against the module, which other policies may be running.
    if (fetched && refusal.field === 'module') this.#retryLater(fetched);
    return this.#loaded.problemAt(resource, [...path, refusal.field], refusal.message);
  }

  #retryLater(entry: { retryAt?: number }): void {
    entry.retryAt ??= performance.now() + (this.#options.retryAfterMs ?? RETRY_AFTER_MS);
  }

  async #fetch(source: Source): Promise<Fetched> {
    const key = JSON.stringify(source);
    const file = source.type === 'file' ? { path: source.path, stamp: await fileStamp(source.path) } : undefined;
    const known = this.#last.trust === this.memory.trust ? this.#last.sources.get(key) : undefined;
    const isFresh = known && !isDue(known) && known.file?.stamp === file?.stamp;
    const fetched = this.memory.sources.get(key) ?? (isFresh ? known : { file, module: this.#download(source) });
    this.memory.sources.set(key, fetched);
    return fetched;
  }

  async #download(source: Source): Fetched['module'] {
    const { moduleVerificationConfig: config } = this.#options;
    const quorums = config ? await readVerificationConfig(config) : undefined;
    const bytes = await fetchModule(source, this.#options, quorums);
    return { bytes, digest: digestOf(bytes) };
  }

  async #check(policy: WasmPolicy, digest: string, bytes: Uint8Array): Promise<Refusal | undefined> {
    const key = digest + canonicalJson(policy.spec.settings);
    const known = this.#last.checks.get(key);
    const check =
      this.memory.checks.get(key) ??
      (known && !isDue(known) ? known : { refusal: this.#runCheck(policy, digest, bytes) });
    this.memory.checks.set(key, check);
    const refusal = await check.refusal;
    // A guest that ran out of time on a busy machine may not the next time.
    if (refusal?.field === 'module') this.#retryLater(check);
    return refusal;
  }

  async #runCheck(policy: WasmPolicy, digest: string, bytes: Uint8Array): Promise<Refusal | undefined> {
    const compiled = this.#compiled.get(digest) ?? compileModule(bytes);
    this.#compiled.set(digest, compiled);
    try {
      return await runCheck(this.#pool, policy, digest, await compiled);
    } catch (error) {
      return { field: 'module', message: messageOf(error) };
    }
  }
}
