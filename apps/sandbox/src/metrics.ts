import type { WasmAnswer } from '@usher/dialects/kubewarden';
import { SandboxUnavailableError, type WasmRunner } from '@usher/wasm';
import { Counter, Gauge, type Registry } from 'prom-client';

/** Registers the sandbox's metrics. The result counts a call by how it ends. */
export function sandboxMetrics(
  registry: Registry,
  runner: WasmRunner,
): (call: Promise<WasmAnswer>) => Promise<WasmAnswer> {
  const registers = [registry];
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });
  gauge('usher_sandbox_workers', 'Threads that run Wasm policies.', () => runner.workers);
  gauge('usher_sandbox_queued_calls', 'Calls that wait for a thread.', () => runner.queued);
  const calls = new Counter({
    name: 'usher_sandbox_calls_total',
    help: 'Calls of Wasm policies, by result: answered, fault, overloaded, timeout, canceled, stopped or error.',
    labelNames: ['result'],
    registers,
  });

  return async (call) => {
    try {
      const answer = await call;
      calls.inc({ result: 'fault' in answer ? 'fault' : 'answered' });
      return answer;
    } catch (error) {
      calls.inc({ result: error instanceof SandboxUnavailableError ? error.reason : 'error' });
      throw error;
    }
  };
}
