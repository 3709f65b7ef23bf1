import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { policyObserver } from './policies.ts';
import { seriesPruner } from './retired.ts';
import { trackSwaps } from './swaps.ts';
import { webhookObserver } from './webhooks.ts';

test('series of long-removed hooks go, and those of live and recent ones stay', async () => {
  const registry = new Registry();
  const [policies, webhooks, prune] = [policyObserver(registry), webhookObserver(registry, {}), seriesPruner(registry)];
  const policy = (name) => ({ name, plugin: 'ValidatingAdmissionPolicy', bindings: [{ name: `${name}-binding` }] });
  const swapTo = trackSwaps();
  const lines = [];
  for (let swap = 1; swap <= 100; swap++) {
    const webhook = { name: `hook-${swap}`, plugin: 'ValidatingAdmissionWebhook' };
    const loaded = [policy('stays'), policy(`policy-${swap}`)];
    await prune(swapTo([...loaded, webhook]));
    for (const each of loaded) policies.policy(each, each.bindings[0].name)('deny', 'no_error', 0);
    policies.matchConditions(webhook)('excluded', 'CREATE', 0);
    webhooks(webhook)({ result: 'denied', operation: 'CREATE', code: 403, seconds: 0 });
    lines.push((await registry.metrics()).split('\n').length);
  }

  const scrape = await registry.metrics();
  expect(lines[99]).toBe(lines[49]);
  expect(scrape).toMatch(/check_total\{policy="stays".*\} 100\n/);
  expect(scrape).toContain('policy="policy-99"');
  expect(scrape).not.toMatch(/"(policy|hook)-1"/);
});
