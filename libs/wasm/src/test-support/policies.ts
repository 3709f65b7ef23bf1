import { digestOf } from '@usher/basics';
import { wasmPoliciesOf } from '@usher/dialects/kubewarden';
import { pathToFileURL } from 'node:url';
import { configurationFromText } from '@usher/dialects';
import { stringifyJson } from '@usher/json';
import { loadConfiguration } from '@usher/sources';
import { documents, POD_RULE, podRequest, scratch, usherPath } from '@usher/testing';
import { onTestFinished } from 'vitest';
import { createWasmLoader, type LoaderOptions } from '../loader.ts';
import type { GuestLog } from '../protocol.ts';
import { createWasmRunner, type RunnerOptions } from '../runner.ts';

export const workerUrl = new URL('guest.worker.js', pathToFileURL(usherPath()));

export function wasmPolicy(name: string, spec: object = {}) {
  return {
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name },
    spec: { module: 'file://policy.wasm', mutating: false, rules: [POD_RULE], ...spec },
  };
}

/** Resolves a folder that holds one policy with this spec, and `module` as policy.wasm. */
export async function resolveOne(module: Uint8Array | undefined, spec: object = {}, options: LoaderOptions = {}) {
  const manifests = scratch({
    'policy.yaml': documents(wasmPolicy('test', spec)),
    ...(module && { 'policy.wasm': module }),
  });
  return createWasmLoader({ workerUrl, ...options }).resolve(await loadConfiguration({ manifests }));
}

/** Loads `module` as the policies `test` and `other`, until the test ends. */
export async function loadGuest(module: Uint8Array, spec: object = {}, options: RunnerOptions = {}) {
  const logs: GuestLog[] = [];
  const runner = createWasmRunner({ workerUrl, log: (_policy, entry) => logs.push(entry), ...options });
  const wasmPolicies = wasmPoliciesOf(
    await configurationFromText(documents(wasmPolicy('test', spec), wasmPolicy('other'))),
  );
  const policies = wasmPolicies.map((policy) => ({ ...policy, moduleDigest: digestOf(module) }));
  const modules = new Map([[digestOf(module), module]]);
  const loaded = await runner.load(policies, modules);
  onTestFinished(loaded.dispose);

  /** The test guests take their orders from the request's `name` and `options`. */
  const ask = (name: string, argument: unknown = null, { object = {}, ...call }: Record<string, unknown> = {}) =>
    loaded.call({
      policy: 'test',
      request: stringifyJson(podRequest(object as Record<string, unknown>, { name, options: argument })),
      timeoutMs: 50_000,
      ...call,
    });
  return { ask, logs, runner, loaded, policies, modules };
}
