import {
  wasmPolicyId,
  type WasmAnswer,
  type WasmCall,
  type WasmModules,
  type WasmPolicy,
} from '@usher/dialects/kubewarden';
import { messageOf } from '@usher/basics';
import { stringifyJson } from '@usher/json';
import { runCheck } from './check.ts';
import type { AnswerQuestion } from './cluster/questions.ts';
import type { ClusterReader } from './cluster/reader.ts';
import { DEFAULT_EVAL_SECONDS } from './limits.ts';
import { compileModule, type CompiledModule } from './module/compile.ts';
import { Pool, type PoolOptions } from './pool.ts';
import { NotFound, type GuestLog } from './protocol.ts';
import type { Work } from './thread.ts';

export interface RunnerOptions extends PoolOptions {
  /** Without one, a guest's `kubernetes` calls fail. */
  cluster?: ClusterReader;
  /** Gets what guests log and print. */
  log?(policy: string, entry: GuestLog): void;
}

/** The Wasm policies of one configuration. */
export interface LoadedPolicies {
  /** A guest's failure is an answer. Rejects with a SandboxUnavailableError when no guest answered. */
  readonly call: (call: WasmCall, options?: { signal?: AbortSignal | undefined }) => Promise<WasmAnswer>;
  /** Calls in flight still finish. */
  readonly dispose: () => void;
}

export interface WasmRunner {
  /** Each policy needs its `moduleDigest`. Configurations share the threads, and any module that both have. */
  load(policies: readonly WasmPolicy[], modules: WasmModules): Promise<LoadedPolicies>;
  readonly workers: number;
  readonly queued: number;
}

type Prepared = Omit<Work, 'task'> & { settings: string; contextAware: boolean };

/** It has threads only while a Wasm policy is loaded, and idle ones do not keep the process alive. */
export function createWasmRunner(options: RunnerOptions = {}): WasmRunner {
  const pool = new Pool(options);
  const shared = new Map<string, { compiled: Promise<CompiledModule>; users: number }>();
  let answers: Promise<AnswerQuestion> | undefined;

  function acquire(policy: WasmPolicy, digest: string, bytes: Uint8Array): Promise<CompiledModule> {
    const entry = shared.get(digest) ?? { compiled: compileAndWarm(policy, digest, bytes), users: 0 };
    shared.set(digest, entry);
    entry.users++;
    return entry.compiled;
  }

  function release(digest: string): void {
    const entry = shared.get(digest);
    if (!entry || --entry.users > 0) return;
    shared.delete(digest);
    pool.forget(digest);
    if (shared.size === 0) pool.stop();
  }

  /** One run now starts a thread and generates most of the code, so that no review pays for either. */
  async function compileAndWarm(policy: WasmPolicy, digest: string, bytes: Uint8Array): Promise<CompiledModule> {
    const compiled = await compileModule(bytes);
    await runCheck(pool, policy, digest, compiled).catch((error: { reason?: string }) => {
      // A busy sandbox must still take the version that may relieve it.
      if (error.reason === 'stopped') throw error;
    });
    return compiled;
  }

  function prepare({ spec }: WasmPolicy, digest: string, compiled: CompiledModule): Prepared {
    const granted = spec.contextAwareResources ?? [];
    return {
      digest,
      compiled,
      seconds: spec.timeoutEvalSeconds ?? DEFAULT_EVAL_SECONDS,
      settings: stringifyJson(spec.settings),
      contextAware: granted.length > 0,
      async askCluster(question) {
        answers ??= import('./cluster/questions.ts').then(({ clusterAnswers }) => clusterAnswers(options.cluster));
        return (await answers)(question, granted);
      },
    };
  }

  async function run(
    prepared: Prepared,
    { policy, request, timeoutMs, confidential = false, replies }: WasmCall,
    signal: AbortSignal | undefined,
  ): Promise<WasmAnswer> {
    const { settings, contextAware } = prepared;
    let doubt: string | undefined;
    const work: Work = {
      ...prepared,
      askCluster: (question) =>
        prepared.askCluster(question).catch((error: unknown) => {
          if (!(error instanceof NotFound)) doubt ??= messageOf(error);
          throw error;
        }),
      task: { type: 'validate', request, settings, contextAware, confidential, replies },
    };
    const { answer, logs } = await pool.run(policy, work, timeoutMs, signal);
    for (const entry of logs) options.log?.(policy, entry);
    return (doubt ? { ...answer, doubt } : answer) as WasmAnswer;
  }

  async function load(policies: readonly WasmPolicy[], modules: WasmModules): Promise<LoadedPolicies> {
    const byId = new Map<string, Prepared>();
    const held: string[] = [];
    let calls = 0;
    let disposed = false;
    const releaseIfUnused = (): void => {
      if (disposed && calls === 0) held.splice(0).forEach(release);
    };

    try {
      for (const policy of policies) {
        const digest = policy.moduleDigest ?? '';
        const bytes = modules.get(digest);
        if (!bytes) throw new Error(`the module of the Wasm policy ${wasmPolicyId(policy)} is missing`);
        held.push(digest);
        byId.set(wasmPolicyId(policy), prepare(policy, digest, await acquire(policy, digest, bytes)));
      }
    } catch (error) {
      held.forEach(release);
      throw error;
    }

    return {
      async call(call, { signal } = {}) {
        const prepared = disposed ? undefined : byId.get(call.policy);
        if (!prepared) throw new Error(`the Wasm policy ${call.policy} is not loaded`);
        calls++;
        try {
          return await run(prepared, call, signal);
        } finally {
          calls--;
          releaseIfUnused();
        }
      },
      dispose() {
        disposed = true;
        releaseIfUnused();
      },
    };
  }

  return {
    load,
    get workers() {
      return pool.workers;
    },
    get queued() {
      return pool.queued;
    },
  };
}
