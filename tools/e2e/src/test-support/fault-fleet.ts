import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { documents, POD_RULE, replaceFile, scratch, until, type Usher } from '@usher/testing';
import { edition, newKeys, observe, startHook, startMember, type Hook } from './fleet.ts';
import { listenTo, openSpan } from './histories.ts';
import { NODES, startNatsCluster } from './nats-cluster.ts';
import { startNatsProxy, type NatsProxy } from './nats-proxy.ts';
import { emptyHistory, PROBES, type History, type Limits, type Probe } from './swap-checker.ts';
import { buildWasmExample } from './wasm-example.ts';

export const EVALUATORS = ['evaluator-a', 'evaluator-b', 'evaluator-c'];
/** They are spread over the nodes in this order, so no node has two of a role. */
export const MEMBERS = [
  ...EVALUATORS,
  'dispatcher-a',
  'dispatcher-b',
  'sandbox-a',
  'sandbox-b',
  'watcher-a',
  'watcher-b',
];
export const MEMBER_FAULTS = ['kill', 'restart', 'pause', 'reset', 'silence'] as const;
export const NATS_FAULTS = [
  'cut off a leader that has no watcher',
  'cut off the leader',
  'freeze the leader',
  'cut one route',
  'kill the leader',
  'lose the store',
] as const;

/** Wide enough for a busy machine, and well under what a request that waits for the bus takes. */
export const LIMITS: Limits = { prompt: 2500, giveUp: 4000, hookTimeout: 5000 };

/** NATS takes a moment to learn that a member has gone, and calls that it sends there meanwhile are lost. */
const NOTICE_MS = 1000;

/** One hook for each probe that needs one, under the `failurePolicy` that would give the wrong verdict. */
export function hooksOf(number: number, { url, caBundle }: Hook, module: string): string {
  const hook = (probe: Probe) => ({
    rules: [POD_RULE],
    objectSelector: { matchLabels: { probe } },
    failurePolicy: PROBES[probe].allowed ? 'Fail' : 'Ignore',
    timeoutSeconds: LIMITS.hookTimeout / 1000,
  });
  const webhooks = (['hook-good', 'hook-forbidden'] as const).map((probe) => ({
    ...hook(probe),
    name: `${probe}.example.com`,
    clientConfig: { url: `${url}/${number}`, caBundle },
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  }));
  const settings = { required_drop_capabilities: ['BPF'] };
  return documents(
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'hooks.static.k8s.io' },
      webhooks,
    },
    {
      apiVersion: 'policies.kubewarden.io/v1',
      kind: 'ClusterAdmissionPolicy',
      metadata: { name: 'no-bpf' },
      spec: { ...hook('wasm-forbidden'), module: `file://${module}`, mutating: false, settings },
    },
  );
}

/** A fleet on three NATS nodes, the faults that can befall it, and the history that each of them leaves. */
export async function startFaultFleet() {
  const [cluster, hook, example] = await Promise.all([startNatsCluster(), startHook(), buildWasmExample()]);
  const folder = scratch();
  let number = 0;
  function edit() {
    number++;
    replaceFile(join(folder, 'policies.yaml'), edition(number) + hooksOf(number, hook, join(example, 'policy.wasm')));
  }
  edit();

  const histories = Object.fromEntries(EVALUATORS.map((id) => [id, emptyHistory()]));
  const spansOf = (ids: readonly string[], ...kinds: (keyof History)[]) =>
    ids.flatMap((id) => kinds.flatMap((kind) => (histories[id] ? [histories[id][kind]] : [])));
  const nodeOf = (id: string) => MEMBERS.indexOf(id) % NODES.length;
  const cables: Record<string, NatsProxy> = {};
  for (const id of MEMBERS) cables[id] = await startNatsProxy(cluster.nodes[nodeOf(id)]!.port);
  // Without a link that lags, a swap with no hold would be over too soon for a request to notice.
  cables['evaluator-c']!.delayMs = 30;

  const running: Record<string, Usher> = {};
  const states = scratch();
  async function start(id: string) {
    const flags = id.startsWith('watcher')
      ? ['--manifests', folder, '--nats-replicas', '3']
      : ['--state-dir', join(states, id)];
    const usher = (running[id] = await startMember(id, cables[id]!.url, flags, { ready: false }));
    if (histories[id]) listenTo(usher, histories[id]);
    await until(async () => (await usher.call('/readyz')).status === 200, 120_000);
  }
  await Promise.all(MEMBERS.map(start));

  /** Until these evaluators answer from an edition that has yet to be written, and reach its hooks if `whole`. */
  async function untilMoved(ids = EVALUATORS, whole = true) {
    const past = number;
    const hasMoved = async (id: string) => {
      for (const probe of whole ? (['hook-good', 'wasm-forbidden'] as const) : (['good'] as const)) {
        const { celEdition = 0, allowed } = await observe(id, running[id]!, probe);
        if (celEdition <= past || allowed !== PROBES[probe].allowed) return false;
      }
      return true;
    };
    await Promise.all(ids.map((id) => until(() => hasMoved(id), 120_000)));
  }

  async function untilInTouch(id: string) {
    const hasJustRead = async () => (await running[id]!.metric('usher_config_staleness_seconds'))! < 1.2;
    await sleep(1200);
    if (!id.startsWith('watcher')) await until(hasJustRead, 120_000);
  }

  const afflicted = new Set<string>();
  /** By role: ends the span in which both of its members are out. */
  const vacancies = new Map<string | undefined, (lingerMs: number) => void>();

  async function afflictMember(fault: (typeof MEMBER_FAULTS)[number], id: string, ms: number) {
    const [member, cable, role] = [running[id]!, cables[id]!, id.split('-')[0]];
    const callers = role === 'dispatcher' || role === 'sandbox' ? spansOf(EVALUATORS, role) : [];
    const isCut = fault === 'reset' || fault === 'silence';
    const endForCallers = openSpan(...callers);
    afflicted.add(id);
    if (MEMBERS.every((each) => !each.startsWith(`${role}-`) || afflicted.has(each)))
      vacancies.set(role, openSpan(...callers));
    const end = openSpan(...(isCut ? spansOf([id], 'cutOff', 'dispatcher', 'sandbox') : spansOf([id], 'down')));
    if (fault === 'pause') member.child.kill('SIGSTOP');
    else if (isCut) cable.cut(fault);
    else await member.stop(fault === 'kill' ? 'SIGKILL' : 'SIGTERM');
    // Once NATS knows that it has gone, the other member of its role takes every call.
    if (fault !== 'pause' && fault !== 'silence') endForCallers(NOTICE_MS);
    await sleep(ms);
    if (fault === 'pause') member.child.kill('SIGCONT');
    else if (isCut) cable.mend();
    else await start(id);
    endForCallers(NOTICE_MS);
    if (isCut || fault === 'pause') await untilInTouch(id);
    afflicted.delete(id);
    vacancies.get(role)?.(NOTICE_MS);
    end();
  }

  /** Starts a dispatcher and a sandbox that trust another key, and so never have a version. They excuse nothing. */
  async function addStrays(ms: number) {
    const flags = newKeys().verify;
    const strays = await Promise.all(
      ['dispatcher-stray', 'sandbox-stray'].map((id) =>
        startMember(id, cluster.nodes[0]!.url, flags, { ready: false }),
      ),
    );
    await sleep(ms);
    await Promise.all(strays.map((stray) => stray.stop('SIGTERM')));
  }

  async function afflictNats(fault: (typeof NATS_FAULTS)[number]) {
    // With no watcher to replace, the swap comes while the old leader still believes in itself.
    const unwatched = NODES.filter((node) => !MEMBERS.some((id) => id.startsWith('watcher') && nodeOf(id) === node));
    const leader = await cluster.leaderAmong(fault.endsWith('no watcher') ? unwatched : NODES);
    const others = NODES.filter((node) => node !== leader);
    const majority = EVALUATORS.filter((id) => nodeOf(id) !== leader);
    const end = openSpan(...spansOf(EVALUATORS, 'cutOff', 'dispatcher', 'sandbox'));
    if (fault === 'lose the store') {
      await Promise.all(cluster.nodes.map((node) => node.stop()));
      await Promise.all(NODES.map((node) => cluster.restart(node, 'lost')));
    } else if (fault === 'cut one route') {
      // Both ends still reach the store, but not each other.
      const mend = cluster.cut(others[0]!, others[1]);
      await sleep(12_000);
      mend();
    } else {
      const { child, stop } = cluster.nodes[leader]!;
      const mend = fault.startsWith('cut off') ? cluster.cut(leader) : undefined;
      if (fault === 'freeze the leader') child.kill('SIGSTOP');
      if (fault === 'kill the leader') await stop();
      await sleep(500);
      await untilMoved(majority, false);
      mend?.();
      if (fault === 'freeze the leader') child.kill('SIGCONT');
      if (fault === 'kill the leader') await cluster.restart(leader, 'kept');
    }
    await cluster.leader();
    await Promise.all(MEMBERS.map(untilInTouch));
    await untilMoved();
    end();
  }

  return {
    running,
    histories,
    edit,
    untilMoved,
    afflictMember,
    addStrays,
    afflictNats,
    async [Symbol.asyncDispose]() {
      await Promise.all([hook.stop(), ...Object.values(running).map((member) => member.stop())]);
      for (const cable of Object.values(cables)) cable.close();
      await cluster[Symbol.asyncDispose]();
    },
  };
}
