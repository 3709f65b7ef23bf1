import type { WasmObserver, WasmResult } from '@usher/dialects/kubewarden';
import type { Logger } from 'pino';
import { Histogram, type Registry } from 'prom-client';

const FAILURES = new Set<WasmResult>(['fault', 'failed-open', 'failed-closed']);

/** Times the calls, and logs failures and what monitor mode lets through. Call it once, for every version. */
export function wasmObserver(registry: Registry, log: Logger): WasmObserver {
  const durations = new Histogram({
    name: 'usher_wasm_policy_duration_seconds',
    help: 'Time taken by a call of a Wasm policy, the bus and the queue included.',
    labelNames: ['policy', 'mode', 'result'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [registry],
  });
  return ({ name: policy }, mode) =>
    ({ result, seconds, uid, message }) => {
      durations.observe({ policy, mode, result }, seconds);
      if (FAILURES.has(result)) log.warn({ policy, mode, result, uid, error: message }, 'a Wasm policy failed');
      else if (mode === 'monitor' && (result === 'denied' || result === 'mutated')) {
        log.info({ policy, result, uid, reason: message }, 'a Wasm policy in monitor mode objects');
      }
    };
}
