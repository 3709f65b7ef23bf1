import { wasmPolicyId, type WasmPolicy } from '@usher/dialects/kubewarden';
import { stringifyJson } from '@usher/json';
import { CHECK_SECONDS } from './limits.ts';
import type { CompiledModule } from './module/compile.ts';
import type { Pool } from './pool.ts';
import type { CheckAnswer, Refusal } from './protocol.ts';
import type { Work } from './thread.ts';

/** Why a module cannot serve a policy, or undefined when it can. Rejects when no thread runs it. */
export async function runCheck(
  pool: Pool,
  policy: WasmPolicy,
  digest: string,
  compiled: CompiledModule,
): Promise<Refusal | undefined> {
  const work: Work = {
    digest,
    compiled,
    task: { type: 'check', settings: stringifyJson(policy.spec.settings) },
    seconds: CHECK_SECONDS,
    // Files must be equally valid on a laptop and in a watcher.
    askCluster: () => Promise.reject(new Error('the cluster cannot be read while settings are checked')),
  };
  // Under its own name, so that it never waits behind the reviews of the version that it replaces.
  const { answer } = await pool.run(`check of ${wasmPolicyId(policy)}`, work, 2 * CHECK_SECONDS * 1000);
  if ('fault' in answer) return { field: 'module', message: `the module cannot check its settings: ${answer.fault}` };
  return (answer as CheckAnswer).refusal;
}
