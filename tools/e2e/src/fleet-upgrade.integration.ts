import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectNats } from '@usher/bus';
import { fetchStatus, type CandidateStatus } from '@usher/fleet';
import {
  documents,
  fixture,
  POD_RULE,
  replaceFile,
  ROOT,
  run,
  runUsher,
  scratch,
  startNats,
  startUsher,
  stopAll,
  until,
  buildFirstRelease,
} from '@usher/testing';
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { hooksOf } from './test-support/fault-fleet.ts';
import {
  edition,
  editionAt,
  fleetAt,
  newKeys,
  observe,
  startHook,
  startLoad,
  startMember,
  untilEdition,
} from './test-support/fleet.ts';
import { findBreaches, type Observation } from './test-support/swap-checker.ts';
import { buildWasmExample } from './test-support/wasm-example.ts';

afterEach(stopAll);

const HEAD = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'label.static.k8s.io' } };
const labelling = [
  {
    ...HEAD,
    kind: 'MutatingAdmissionPolicy',
    spec: {
      matchConstraints: { resourceRules: [POD_RULE] },
      reinvocationPolicy: 'Never',
      mutations: [
        {
          patchType: 'JSONPatch',
          jsonPatch: { expression: "[JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]" },
        },
      ],
    },
  },
  { ...HEAD, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: HEAD.metadata.name } },
];

describe('what the first release stored', () => {
  /** See its README. */
  function stored() {
    const folder = scratch();
    cpSync(join(ROOT, 'tools/testing/fixtures/release-0.1'), folder, { recursive: true });
    return (name: string) => join(folder, name);
  }

  test('its JetStream store opens, with the rollback and the history', async () => {
    const at = stored();
    const { url } = await startNats({ storeDir: at('store') });
    const { sign, verify } = newKeys();
    const trusted = scratch({ keys: [at('signing.pub'), verify[1]!].map((file) => readFileSync(file)).join('') });
    const keys = ['--verify-key-file', join(trusted, 'keys')];
    const [watcher, evaluator] = await Promise.all([
      startMember('watcher-new', url, ['--manifests', at('manifests'), ...sign, ...keys]),
      startMember('evaluator', url, keys),
      startMember('sandbox', url, keys),
    ]);
    expect(await observe('', evaluator, 'wasm-forbidden')).toMatchObject({ allowed: false, celEdition: 1 });
    await until(() => watcher.output.stderr.includes('stays out of force'));
    const { history } = JSON.parse((await runUsher(['status', '--nats-url', url, '--output', 'json'])).stdout);
    expect(await runUsher(['activate', history[1].version, '--nats-url', url, ...sign])).toMatchObject({ code: 0 });
    expect(await observe('', evaluator, 'wasm-forbidden')).toMatchObject({ allowed: false, celEdition: 2 });
  });

  test('its state directory opens, for members without a store and for serve', async () => {
    const { url } = await startNats();
    const stateOf = () => {
      const at = stored();
      return ['--state-dir', at('state'), '--verify-key-file', at('signing.pub')];
    };
    const [evaluator, serve] = await Promise.all([
      startMember('evaluator', url, stateOf()),
      startUsher(['serve', '--manifests', scratch({ 'p.yaml': 'kind: [' }), ...stateOf().slice(0, 2)]),
      startMember('sandbox', url, stateOf()),
    ]);
    for (const usher of [evaluator, serve]) {
      expect(await observe('', usher)).toMatchObject({ allowed: true, celEdition: 1 });
      expect(await observe('', usher, 'wasm-forbidden')).toMatchObject({ allowed: false, celEdition: 1 });
    }
  });
});

describe('a fleet of both releases', () => {
  let old: { path: string };
  beforeAll(async () => void (old = { path: await buildFirstRelease() }));

  test('gives the same files the same version', async () => {
    await using hook = await startHook();
    const module = join(await buildWasmExample(), 'policy.wasm');
    const webhook = { name: 'add.example.com', clientConfig: { url: hook.url }, rules: [POD_RULE] };
    const manifests = scratch({
      'validating.yaml': fixture('pod-security.yaml') + hooksOf(1, hook, module),
      'mutating.yaml': documents(...labelling, {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'MutatingWebhookConfiguration',
        metadata: { name: 'add.static.k8s.io' },
        webhooks: [{ ...webhook, sideEffects: 'None', admissionReviewVersions: ['v1'] }],
      }),
    });
    cpSync(join(ROOT, 'examples/protect'), manifests, { recursive: true });
    const flags = ['--manifests', manifests];
    const [before, now] = await Promise.all(
      [old, {}].map(async (options) => (await fleetAt(await startUsher(['serve', ...flags], options))).version),
    );
    expect(now).toMatch(/^sha256:/);
    expect(now).toBe(before);
  });

  test('tries a candidate on its new members alone, and names the old one that cannot take format 2', async () => {
    const { url } = await startNats();
    await using hook = await startHook();
    const { sign, verify } = newKeys();
    const [manifests, module] = [scratch({ 'p.yaml': edition(1) }), join(await buildWasmExample(), 'policy.wasm')];
    const write = (text: string) => replaceFile(join(manifests, 'p.yaml'), text);
    const startWatcher = (id: string) =>
      startMember(id, url, ['--manifests', manifests, '--rollout', 'shadow', ...sign]);
    const [watcher, a, b, aggregator] = await Promise.all([
      startWatcher('watcher-1'),
      startMember('evaluator-old', url, verify, old),
      startMember('evaluator-new', url, [...verify, '--shadow-budget', '100']),
      startMember('aggregator-old', url, verify, old),
      startMember('sandbox-old', url, verify, old),
    ]);
    const cli = (...args: string[]) => runUsher([...args, '--nats-url', url]);
    const bus = await connectNats({ url, role: 'operator', failFast: true });
    onTestFinished(() => bus.close());
    const answers: Observation[] = [];
    const untilFound = (isFound: (candidate: CandidateStatus) => unknown) =>
      until(async () => {
        for (const each of [a, b]) answers.push(await observe('', each, 'wasm-forbidden'));
        const { candidate } = await fetchStatus(bus);
        return isFound(candidate!) && candidate;
      }, 60_000);

    write(edition(2) + hooksOf(2, hook, module));
    // An old aggregator knows no candidate, so the figures come from the watcher once it has gone.
    await until(() => b.output.stderr.includes('trying a candidate'));
    await until(async () => !(await fleetAt(aggregator)).drift);
    await aggregator.stop('SIGTERM');
    const unreached = await untilFound(({ skipped }) => skipped);
    expect(unreached).toMatchObject({ reviews: 0, leftOut: ['no-bpf (no sandbox had it)'] });
    expect(unreached.notes).toEqual([expect.stringContaining('evaluator-old: an earlier release')]);
    await watcher.stop();
    await Promise.all([startMember('sandbox-new', url, verify), startWatcher('watcher-2')]);
    expect(await untilFound(({ newlyDenied }) => newlyDenied)).toMatchObject({ time: unreached.time });
    expect(answers.filter(({ allowed, celEdition }) => !allowed || celEdition !== 1)).toEqual([]);
    expect(a.logs().filter(({ msg }) => msg === 'configuration in force')).toHaveLength(1);

    expect(await cli('promote')).toMatchObject({ code: 2, stderr: expect.stringContaining('not signed') });
    expect(await cli('promote', ...sign)).toMatchObject({ code: 0 });
    for (const each of [a, b])
      expect(await observe('', each, 'wasm-forbidden')).toMatchObject({ allowed: false, celEdition: 2 });

    const spec = { policies: ['forbid.static.k8s.io'], match: { names: ['x'] }, expires: '2100-01-01T00:00:00Z' };
    const exception = { apiVersion: 'usher/v1', kind: 'Exception', metadata: { name: 'x' } };
    write(edition(3) + documents({ ...exception, spec: { ...spec, reason: 'x' } }));
    await until(async () => (await fetchStatus(bus)).candidate);
    expect(await cli('promote', ...sign)).toMatchObject({ code: 1 });
    expect((await cli('status')).stdout).toMatch(/-old refused version \w+: .*format 2/);
    expect(await Promise.all([a, b].map(editionAt))).toEqual([2, 2]);
  });

  test('swaps and rolls back, whichever leads', async () => {
    const { url } = await startNats();
    await using hook = await startHook();
    const { sign, verify } = newKeys();
    const [manifests, module] = [scratch(), join(await buildWasmExample(), 'policy.wasm')];
    let number = 0;
    const edit = () => replaceFile(join(manifests, 'p.yaml'), edition(++number) + hooksOf(number, hook, module));
    edit();
    const startWatcher = (id: string, options = {}) =>
      startMember(id, url, ['--manifests', manifests, ...sign], options);
    const [first, a, b, aggregator, oldDispatcher] = await Promise.all([
      startWatcher('watcher-old', old),
      startMember('evaluator-old', url, verify, old),
      startMember('evaluator-new', url, verify),
      startMember('aggregator-old', url, verify, old),
      startMember('dispatcher-old', url, verify, old),
      startMember('sandbox-new', url, verify),
    ]);
    async function swapUnderLoad() {
      await using load = startLoad({ a, b }, ['hook-good', 'hook-forbidden', 'wasm-forbidden']);
      for (let swap = 0; swap < 3; swap++) {
        edit();
        await untilEdition(number, [a, b]);
      }
      await until(() => load.observations.some(({ hookEdition }) => hookEdition === number));
      expect(findBreaches(await load.stop()).slice(0, 3)).toEqual([]);
      await until(async () => !(await fleetAt(aggregator)).drift);
    }

    await swapUnderLoad();
    const [second] = await Promise.all([startWatcher('watcher-new'), startMember('dispatcher-new', url, verify)]);
    await Promise.all([first, oldDispatcher].map((member) => member.stop('SIGTERM')));
    await swapUnderLoad();
    const { history, members } = await fleetAt(aggregator);
    expect(history.map(({ watcher }) => watcher).slice(2, 4)).toEqual(['watcher-new', 'watcher-old']);
    expect(members.map(({ state }) => state)).toEqual(Array(6).fill('current'));

    // The old command rolls back through the new watcher, and the rollback outlasts a leader of each release.
    const rollback = await run(process.execPath, [
      old.path,
      'activate',
      history[1]!.version,
      '--nats-url',
      url,
      ...sign,
    ]);
    expect(rollback).toMatchObject({ code: 0 });
    let leader = second;
    for (const [id, options] of [
      ['watcher-old-2', old],
      ['watcher-new-2', {}],
    ] as const) {
      await leader.stop('SIGTERM');
      leader = await startWatcher(id, options);
      await until(() => leader.output.stderr.includes('stays out of force'));
      expect(await Promise.all([a, b].map(editionAt))).toEqual([number - 1, number - 1]);
    }
    for (const member of [a, aggregator]) expect(member.output.stderr).not.toMatch(/refused|dropped a message/);
  });
});
