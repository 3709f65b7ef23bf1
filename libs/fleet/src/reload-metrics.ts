import { hostname } from 'node:os';
import type { Configuration, Controller } from '@usher/manifests';
import type { ServiceContext } from '@usher/service';
import { Counter, Gauge } from 'prom-client';
import { digestOf } from './snapshot.ts';

/**
 * Upstream's metrics of its two kinds of config controller. An evaluator records what it puts in force,
 * and a watcher what failed, so the sum over a fleet or over `usher serve` counts nothing twice.
 */
export interface ReloadMetrics {
  inForce(configuration: Configuration): void;
  failed(controllers: readonly Controller[]): void;
}

export function controllerHashes({ hashes, authorizationHash }: Configuration): Map<Controller, string> {
  const all = Object.entries({ ...hashes, authorization: authorizationHash }) as [Controller, string | undefined][];
  return new Map(all.filter((pair): pair is [Controller, string] => pair[1] !== undefined));
}

export function createReloadMetrics({ id, embedded, registry }: ServiceContext): ReloadMetrics {
  const registers = [registry];
  const family = (prefix: string, labels: string[]): { total: Counter; time: Gauge; info: Gauge } => ({
    total: new Counter({
      name: `${prefix}_automatic_reloads_total`,
      help: 'Reloads of the configuration, by status.',
      labelNames: ['status', ...labels],
      registers,
    }),
    time: new Gauge({
      name: `${prefix}_automatic_reload_last_timestamp_seconds`,
      help: 'The time of the last reload, by status.',
      labelNames: ['status', ...labels],
      registers,
    }),
    info: new Gauge({
      name: `${prefix}_last_config_info`,
      help: 'The hash of the configuration in force.',
      labelNames: [...labels, 'hash'],
      registers,
    }),
  });
  const admission = family('apiserver_manifest_admission_config_controller', ['plugin', 'apiserver_id_hash']);
  const authorization = family('apiserver_authorization_config_controller', ['apiserver_id_hash']);
  // The services of `usher serve` are one server, as far as these metrics go.
  const server = { apiserver_id_hash: digestOf(Buffer.from(embedded ? hostname() : id)) };
  const of = (controller: Controller): [typeof admission, Record<string, string>] =>
    controller === 'authorization' ? [authorization, server] : [admission, { plugin: controller, ...server }];

  function count(controller: Controller, status: 'success' | 'failure'): void {
    const [{ total, time }, labels] = of(controller);
    total.inc({ status, ...labels });
    time.set({ status, ...labels }, Date.now() / 1000);
  }

  let previous = new Map<Controller, string>();
  return {
    inForce(configuration) {
      const hashes = controllerHashes(configuration);
      for (const { info } of [admission, authorization]) info.reset();
      for (const [controller, hash] of hashes) {
        const [{ info }, labels] = of(controller);
        info.set({ ...labels, hash }, 1);
        if (previous.get(controller) !== hash) count(controller, 'success');
      }
      previous = hashes;
    },
    failed: (controllers) => controllers.forEach((controller) => count(controller, 'failure')),
  };
}
