import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { podRequest, startNats, startUsher, until, type Usher } from '@usher/testing';
import { expect, test } from 'vitest';
import { edition, fleetAt, startHook } from './test-support/fleet.ts';
import { buildWasmExample } from './test-support/wasm-example.ts';

const ROLES = ['watcher', 'evaluator', 'dispatcher', 'sandbox', 'aggregator'] as const;
type Role = (typeof ROLES)[number];

/** Each is judged by another service: an evaluator's CEL denies one, and a dispatcher's webhook another. */
const PROBES = { good: 'allowed, patched', forbidden: 'denied by CEL', 'hook-forbidden': 'denied by the webhook' };

/** Two probes reach the webhook. Of their twelve calls, some are all but sure to be with the old one of two services. */
const LANES_PER_PROBE = 6;

async function outcome(evaluator: Usher, name: string): Promise<string> {
  const { status, text, body } = await evaluator.review(
    '/admit',
    podRequest({ metadata: { name, namespace: 'default' } }),
  );
  if (status !== 200) return text;
  const { allowed, patch, warnings = [], status: denial } = body.response;
  // Only a sandbox patches, and only the webhook gives this warning.
  if (allowed) return atob(patch ?? '').includes('BPF') && warnings.includes('hook-edition-1') ? PROBES.good : text;
  if (denial.message.includes('forbid.static.k8s.io')) return PROBES.forbidden;
  return denial.message.includes('"edition.example.com" denied') ? PROBES['hook-forbidden'] : text;
}

test('restarting each service in turn loses no request', async () => {
  // While this is a list, the webhook keeps its answers back, so that calls are in flight when a service stops.
  let held: (() => void)[] | undefined;
  const hold = () => held && new Promise<void>((answer) => held?.push(answer));
  const [nats, hook, example] = await Promise.all([startNats(), startHook(hold), buildWasmExample()]);
  const manifests = join(example, 'manifests');
  writeFileSync(join(manifests, 'policies.yaml'), edition(1, hook));
  const launch = (role: Role, generation: number) =>
    startUsher([
      ...[role, '--id', `${role}-${generation}`, '--nats-url', nats.url],
      // Only an evaluator has a load balancer to wait for. The others get no time to hide a lost call in.
      ...(role === 'evaluator' ? [] : ['--shutdown-grace', '0']),
      ...(role === 'watcher' ? ['--manifests', manifests] : []),
    ]);
  const started = await Promise.all(ROLES.map(async (role) => [role, await launch(role, 1)]));
  const fleet = Object.fromEntries(started) as Record<Role, Usher>;
  await until(async () => (await outcome(fleet.evaluator, 'good')) === PROBES.good);

  // As behind a Service: connections are kept open, requests go to every endpoint, and nothing is tried twice.
  let endpoints = [fleet.evaluator];
  const lost: string[] = [];
  let answered = 0;
  let running = true;
  const lanes = Array.from({ length: LANES_PER_PROBE }, () => Object.entries(PROBES))
    .flat()
    .map(async ([name, expected]) => {
      for (let turn = 0; running; turn++) {
        const result = await outcome(endpoints[turn % endpoints.length]!, name).catch(String);
        if (result === expected) answered++;
        else lost.push(`${name}: ${result}`);
        await sleep(100);
      }
    });
  const someMore = (target = answered + 20) => until(() => answered >= target || lost.length, 60_000);

  try {
    for (const role of ROLES) {
      const old = fleet[role];
      fleet[role] = await launch(role, 2);
      if (role === 'evaluator') endpoints = [old, fleet.evaluator];
      await someMore();

      const answers: (() => void)[] = (held = []);
      await until(() => answers.length === 2 * LANES_PER_PROBE);
      const ended = old.stop('SIGTERM');
      await until(async () => (await old.call('/readyz').catch(() => undefined))?.status !== 200);
      held = undefined;
      for (const answer of answers) answer();
      endpoints = [fleet.evaluator];
      expect(await ended, `the exit code of the ${role}`).toBe(0);
      await someMore();
      expect(lost, `while the ${role} restarted`).toEqual([]);
    }
  } finally {
    running = false;
    await Promise.all(lanes);
  }
  expect(lost).toEqual([]);

  const members = async () => (await fleetAt(fleet.aggregator)).members.map(({ id, state }) => `${id} ${state}`);
  await expect.poll(members, { timeout: 30_000 }).toEqual(ROLES.map((role) => `${role}-2 current`).sort());
});
