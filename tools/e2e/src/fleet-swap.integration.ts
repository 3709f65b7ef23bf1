import { join } from 'node:path';
import { replaceFile, runUsher, scratch, startNats, stopAll, until, type Usher } from '@usher/testing';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { edition, editionAt, fleetAt, manifestFolder, memberAt, observe } from './test-support/fleet.ts';
import { startHook, startLoad, startMember, untilEdition } from './test-support/fleet.ts';
import { startNatsProxy } from './test-support/nats-proxy.ts';
import { findBreaches } from './test-support/swap-checker.ts';

describe('a fleet of three evaluators and no dispatcher', () => {
  const files = manifestFolder();
  let url: string, aggregator: Usher, evaluators: Record<string, Usher>;
  const all = () => Object.values(evaluators);
  const cli = (...args: string[]) => runUsher([...args, '--nats-url', url]);
  const untilNoDrift = () => until(async () => (await aggregator.metric('usher_config_drift')) === 0);

  beforeAll(async () => {
    const nats = await startNats();
    url = nats.url;
    // Without a link that lags, a swap with no hold would be over too soon for a request to notice.
    const slow = Object.assign(await startNatsProxy(nats.port), { delayMs: 30 });
    const [a, b, c, seer] = await Promise.all([
      startMember('evaluator-a', url),
      startMember('evaluator-b', url),
      startMember('evaluator-c', slow.url),
      startMember('aggregator', url),
      startMember('watcher', url, ['--manifests', files.path]),
    ]);
    [evaluators, aggregator] = [{ a, b, c }, seer];
    return slow.close;
  });
  afterAll(stopAll);

  test('thirty swaps under load give no error and no step back', async () => {
    await using load = startLoad(evaluators);
    for (let number = 2; number <= 31; number++) {
      files.write(number);
      await untilEdition(number, all());
    }
    const observations = await load.stop();
    expect(findBreaches(observations).slice(0, 3)).toEqual([]);
    expect(
      observations.filter(({ status, allowed, probe }) => status !== 200 || allowed !== (probe === 'good')),
    ).toEqual([]);
    expect(new Set(observations.map(({ celEdition }) => celEdition)).size).toBeGreaterThan(15);
    expect(await evaluators['a']!.metric('usher_swap_hold_duration_seconds_count')).toBe(30);
  });

  test('a paused evaluator is named, delays a swap only so long, and catches up before it answers', async () => {
    const { a, b, c } = evaluators as Record<'a' | 'b' | 'c', Usher>;
    await using load = startLoad(evaluators);
    b.child.kill('SIGSTOP');
    onTestFinished(() => void b.child.kill('SIGCONT'));
    files.write(32);
    await Promise.all([
      until(async () => (await editionAt(a)) === 32 && (await editionAt(c)) === 32),
      until(async () => {
        const isLost = (await memberAt(aggregator, 'evaluator-b'))?.state === 'lost';
        return isLost && (await fleetAt(aggregator)).drift && (await aggregator.metric('usher_config_drift')) === 1;
      }),
    ]);
    const [asked, status] = [observe('b', b), await cli('status')];
    expect(status.code).toBe(1);
    expect(status.stdout).toMatch(/evaluator-b +evaluator +\w{12} +lost +no heartbeat/);

    b.child.kill('SIGCONT');
    expect(await asked).toMatchObject({ status: 200, celEdition: 32 });
    await untilNoDrift();
    const observations = await load.stop();
    expect(findBreaches(observations)).toEqual([]);
    expect(observations.filter((each) => each.status !== 200)).toEqual([]);
  });

  test('usher activate rolls back and forward, and the files show as drift meanwhile', async () => {
    const [latest, previous] = (await fleetAt(aggregator)).history.map(({ version }) => version) as [string, string];
    expect(await cli('activate', previous.slice(7, 15))).toMatchObject({ code: 0 });
    expect(await Promise.all(all().map(editionAt))).toEqual([31, 31, 31]);
    await until(async () => (await memberAt(aggregator, 'watcher'))?.reason?.includes('its files are version'));
    const byUrl = await runUsher(['status', '--url', aggregator.url, '--output', 'json']);
    expect(byUrl.code).toBe(1);
    expect(JSON.parse(byUrl.stdout)).toMatchObject({ version: previous, drift: true });
    expect(JSON.parse(byUrl.stdout).history).toHaveLength(11);

    expect(await cli('activate', 'f'.repeat(16))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no stored version'),
    });
    expect(await cli('activate', latest)).toMatchObject({ code: 0 });
    await untilNoDrift();
    expect(await cli('status')).toMatchObject({ code: 0, stdout: expect.stringContaining(latest) });
  });

  test('the summed counters outlast a member that leaves and one that is killed', async () => {
    await aggregator.stop('SIGTERM');
    aggregator = await startMember('aggregator', url, ['--member-expiry', '10s']);
    const name = 'usher_swap_hold_duration_seconds_count';
    const total = (await Promise.all(all().map((each) => each.metric(name)))).reduce((sum, each) => sum! + each!);
    await until(async () => (await aggregator.metric(name)) === total);

    expect(await evaluators['a']!.stop('SIGTERM')).toBe(0);
    await until(async () => !(await memberAt(aggregator, 'evaluator-a')), 4000);
    await evaluators['b']!.stop();
    const restarted = await startMember('evaluator-a', url);
    await until(async () => (await memberAt(aggregator, 'evaluator-b'))?.state === 'lost');
    await until(async () => {
      expect(await aggregator.metric(name)).toBe(total);
      return !(await memberAt(aggregator, 'evaluator-b'));
    });
    files.write(33);
    await untilEdition(33, [restarted, evaluators['c']!]);
    await until(async () => (await aggregator.metric(name)) === total! + 2);
    await until(async () => (await aggregator.metric('usher_config_info', { member: 'evaluator-b' })) === undefined);
  });
});

describe('a swap that goes wrong', () => {
  afterEach(stopAll);

  const ANNOUNCED = (step: string) => `\\"step\\":\\"${step}\\"`;
  const WRITE = '$KV.usher.live';
  /** What a watcher sends, in order. It dies just before the last of these leaves it. */
  const DEATHS = {
    'with the snapshot stored': [ANNOUNCED('prepare')],
    'with the members prepared': [ANNOUNCED('prepare'), WRITE],
    'with the entry marked': [ANNOUNCED('hold')],
    'with the evaluators holding': [ANNOUNCED('hold'), WRITE],
    'with the commit written but not announced': [ANNOUNCED('commit')],
  };

  test('a watcher killed at each step leaves no request waiting and no split fleet', async () => {
    const nats = await startNats();
    const cable = await startNatsProxy(nats.port);
    onTestFinished(cable.close);
    const files = manifestFolder();
    const startWatcher = () => startMember('watcher', cable.url, ['--manifests', files.path]);
    const [first, a, b] = await Promise.all([
      startWatcher(),
      startMember('evaluator-a', nats.url),
      startMember('evaluator-b', nats.url),
    ]);
    let [watcher, number] = [first, 1];
    await using load = startLoad({ a, b });

    for (const [when, markers] of Object.entries(DEATHS)) {
      const awaited = [...markers];
      cable.inspect = (text) => {
        if (text.includes(awaited[0]!)) awaited.shift();
        if (!awaited.length) watcher.child.kill('SIGKILL');
        return awaited.length > 0;
      };
      files.write(++number);
      await watcher.ended;
      cable.inspect = undefined;
      const expected = when.includes('commit written') ? number : number - 1;
      expect(await Promise.all([a, b].map(editionAt)), when).toEqual([expected, expected]);

      watcher = await startWatcher();
      await untilEdition(number, [a, b]);
    }
    const observations = await load.stop();
    expect(findBreaches(observations)).toEqual([]);
    expect(observations.filter(({ status }) => status !== 200)).toEqual([]);
  });

  test("one member's refusal aborts the swap and is named, and the swap goes through once it can", async () => {
    const { url } = await startNats();
    await using hook = await startHook();
    const root = scratch({ 'policies/p.yaml': edition(1), 'hooks/.keep': '' });
    const kubeConfigFile = join(root, 'kubeconfig');
    const plugin = (name: string, kind: string, folder: string, more = {}) => ({
      name,
      configuration: {
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind,
        staticManifestsDir: join(root, folder),
        ...more,
      },
    });
    const plugins = [
      plugin('ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyConfiguration', 'policies'),
      plugin('ValidatingAdmissionWebhook', 'WebhookAdmissionConfiguration', 'hooks', { kubeConfigFile }),
    ];
    const file = join(root, 'admission.json');
    const kubeconfig = 'apiVersion: v1\nkind: Config\nusers: []\n';
    replaceFile(
      file,
      JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins }),
    );
    replaceFile(kubeConfigFile, kubeconfig);
    replaceFile(join(root, 'hooks/h.yaml'), `---${edition(1, hook).split('---').at(-1)}`);
    const [watcher, evaluator] = await Promise.all([
      startMember('watcher', url, ['--admission-control-config-file', file]),
      startMember('evaluator', url),
      startMember('dispatcher-picky', url),
    ]);

    // Only the dispatcher reads this file, and only when it prepares a version.
    replaceFile(kubeConfigFile, 'users: [');
    replaceFile(join(root, 'policies/p.yaml'), edition(2));
    await until(() => watcher.metric('usher_swaps_total', { result: 'refused' }));
    expect(await observe('', evaluator)).toMatchObject({ allowed: true, celEdition: 1, hookEdition: 1 });
    const status = await runUsher(['status', '--nats-url', url]);
    expect(status.code).toBe(1);
    expect(status.stdout).toMatch(
      /Last refusal, at .*: dispatcher dispatcher-picky refused version \w{12}: .*kubeconfig/,
    );
    const reloads = 'apiserver_manifest_admission_config_controller_automatic_reloads_total';
    expect(await watcher.metric(reloads, { status: 'failure', plugin: 'ValidatingAdmissionPolicy' })).toBeGreaterThan(
      0,
    );

    replaceFile(kubeConfigFile, kubeconfig);
    await untilEdition(2, [evaluator]);
  });

  test('a standby takes over without bringing back its superseded files, until they change', async () => {
    const { url } = await startNats();
    const [ahead, behind] = [manifestFolder(), manifestFolder()];
    const [leader, evaluator, aggregator] = await Promise.all([
      startMember('watcher-1', url, ['--manifests', ahead.path]),
      startMember('evaluator', url),
      startMember('aggregator', url),
    ]);
    ahead.write(2);
    await untilEdition(2, [evaluator]);
    const standby = await startMember('watcher-2', url, ['--manifests', behind.path]);
    await leader.stop();
    await until(() => standby.output.stderr.includes('superseded'));
    await until(async () => (await memberAt(aggregator, 'watcher-2'))?.leader);
    expect(await memberAt(aggregator, 'watcher-2')).toMatchObject({ state: 'drifted' });
    expect(await standby.metric('usher_swaps_total')).toBe(0);
    expect(await editionAt(evaluator)).toBe(2);
    behind.write(3);
    await untilEdition(3, [evaluator]);
  });
});
