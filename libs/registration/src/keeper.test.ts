import { configurationFromText } from '@usher/dialects';
import type { ApiClient } from '@usher/kube';
import { podPolicy, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import type { Registration } from './adopt.ts';
import { defaultExemptions } from './exemptions.ts';
import { RegistrationKeeper } from './keeper.ts';

const live = { version: 'one', configuration: await configurationFromText(podPolicy('a', 'true')) };

/** `onWrite` stands for whatever a server does to what it is given. */
function setUp(onWrite: (object: Registration) => void = () => {}) {
  const stored = new Map<string, Registration>();
  const write = async ({ resource }, object: Registration) => {
    const copy = structuredClone(object);
    onWrite(copy);
    stored.set(resource, copy);
    return structuredClone(copy);
  };
  const client = { get: async ({ resource }) => structuredClone(stored.get(resource)), apply: write, replace: write };
  const state = { leads: true, caBundle: 'first' as string | undefined, namespace: 'own', causes: [] as string[] };
  const keeper = new RegistrationKeeper({
    client: client as unknown as ApiClient,
    registration: { objects: undefined, registered: undefined, failure: undefined, stop: async () => {} },
    target: () => ({
      name: 'usher',
      endpoint: { url: 'https://127.0.0.1:1' },
      caBundle: state.caBundle,
      exemptions: defaultExemptions(state.namespace),
    }),
    leads: () => state.leads,
    wrote: (kind, cause) => kind.startsWith('Validating') && state.causes.push(cause),
  });
  onTestFinished(() => keeper.stop());
  keeper.setVersions(live, undefined);
  const check = async () => {
    keeper.check();
    // The stand-in answers at once, so a check is over by the next turn.
    await new Promise(setImmediate);
  };
  return { keeper, state, check, webhook: () => stored.get('validatingwebhookconfigurations')!.webhooks![0]! };
}

test('only a leader writes, and what a server changes as it is written is not written again', async () => {
  const { state, check } = setUp(({ webhooks }) => webhooks?.forEach((webhook) => (webhook.timeoutSeconds = 5)));
  state.leads = false;
  await check();
  expect(state.causes).toEqual([]);
  state.leads = true;
  for (let count = 0; count < 3; count++) await check();
  expect(state.causes).toEqual(['change']);
});

test('a new CA and a new exemption replace the old, and without a CA the stored one stays', async () => {
  const { state, check, webhook } = setUp();
  await check();
  Object.assign(state, { caBundle: 'second', namespace: 'moved' });
  await check();
  state.caBundle = undefined;
  await check();
  expect(webhook()).toMatchObject({
    clientConfig: { caBundle: 'second' },
    namespaceSelector: { matchExpressions: [{ values: ['kube-node-lease', 'kube-system', 'moved'] }] },
  });
});

test('it gives way to a controller that insists, says so, and still widens for a swap', async () => {
  const { keeper, state, check, webhook } = setUp();
  for (let count = 0; count < 15; count++) {
    await check();
    webhook().failurePolicy = 'Ignore';
  }
  expect(state.causes.filter((cause) => cause === 'repair')).toHaveLength(10);
  expect(keeper.problem).toContain('something else keeps changing');
  void keeper.widen({ ...live, version: 'two' });
  await until(() => webhook().failurePolicy === 'Fail');
});
