import { setTimeout as sleep } from 'node:timers/promises';
import { scratch, startNats, until, type Usher } from '@usher/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { manifestFolder, observe, startHook, startLoad, startMember, untilEdition } from './test-support/fleet.ts';
import { startNatsProxy, type NatsProxy, type Span } from './test-support/nats-proxy.ts';
import { findBreaches } from './test-support/swap-checker.ts';

const SEED = Number(process.env['FUZZ_SEED'] ?? 4);
const SECONDS = Number(process.env['FUZZ_SECONDS'] ?? 40);

const EVALUATORS = ['evaluator-a', 'evaluator-b', 'evaluator-c'];
const MEMBERS = [...EVALUATORS, 'dispatcher-a', 'dispatcher-b', 'watcher-a', 'watcher-b'];
const FAULTS = ['kill', 'restart', 'pause', 'reset', 'silence'] as const;

/** A round has each fault once, on five different members, and ends with one of NATS. Some outlast a lease. */
const ROUND = fc.record({
  victims: fc.shuffledSubarray(MEMBERS, { minLength: FAULTS.length, maxLength: FAULTS.length }),
  lengths: fc.array(fc.constantFrom(200, 1500, 6000), { minLength: FAULTS.length, maxLength: FAULTS.length }),
  loseStore: fc.boolean(),
});

test(
  `kills, pauses, restarts and cuts break no guarantee (seed ${SEED})`,
  { timeout: (SECONDS + 200) * 1000 },
  async () => {
    let nats = await startNats();
    await using hook = await startHook();
    const files = manifestFolder(1, { ...hook, timeoutSeconds: 1 });
    const cables: Record<string, NatsProxy> = {};
    const [running, evaluators]: Record<string, Usher>[] = [{}, {}];
    const flags = new Map(
      MEMBERS.map((id) => [id, id.startsWith('watcher') ? ['--manifests', files.path] : ['--state-dir', scratch()]]),
    );

    async function start(id: string) {
      running![id] = await startMember(id, cables[id]!.url, flags.get(id), { ready: false });
      if (EVALUATORS.includes(id)) evaluators![id] = running![id];
    }
    for (const id of MEMBERS) onTestFinished((cables[id] = await startNatsProxy(nats.port)).close);
    // Without a link that lags, a swap with no hold would be over too soon for a request to notice.
    cables['evaluator-c']!.delayMs = 60;
    await Promise.all(MEMBERS.map(start));
    await untilEdition(1, Object.values(evaluators!));

    async function inflict(fault: (typeof FAULTS)[number], id: string, ms: number) {
      const [member, cable] = [running![id]!, cables[id]!];
      if (fault === 'pause') member.child.kill('SIGSTOP');
      else if (fault === 'reset' || fault === 'silence') cable.cut(fault);
      else await member.stop(fault === 'kill' ? 'SIGKILL' : 'SIGTERM');
      await sleep(ms);
      if (fault === 'pause') member.child.kill('SIGCONT');
      else if (fault === 'reset' || fault === 'silence') cable.mend();
      else await start(id);
    }

    await using load = startLoad(evaluators!, ['good', 'forbidden', 'hook-forbidden']);
    let number = 1;
    const editor = setInterval(() => files.write(++number), 400);
    onTestFinished(() => clearInterval(editor));
    const untilFleetMoves = () => {
      const wanted = number;
      const hasMoved = async (usher: Usher) => (await observe('', usher)).hookEdition! > wanted;
      return Promise.all(Object.values(evaluators!).map((usher) => until(() => hasMoved(usher), 60_000)));
    };

    /** Evaluators wait 3 s for a watcher to refill a lost store. Past that they are as good as cut off, until their next read. */
    function excuseLateRefill() {
      const patienceEnds = performance.now() + 3000;
      const watchers = [cables['watcher-a']!, cables['watcher-b']!];
      const inspect = (text: string) => {
        if (!text.includes('$KV.usher.live ')) return true;
        if (performance.now() > patienceEnds) storeless.push({ from: patienceEnds, to: performance.now() + 1500 });
        for (const cable of watchers) cable.inspect = undefined;
        return true;
      };
      for (const cable of watchers) cable.inspect = inspect;
    }

    const storeless: Span[] = [];
    const deadline = performance.now() + SECONDS * 1000;
    for (const { victims, lengths, loseStore } of fc.sample(fc.noBias(ROUND), { seed: SEED, numRuns: 1000 })) {
      for (let move = 0; move < 4; move++) await untilFleetMoves();
      await Promise.all(
        FAULTS.map((fault, index) => sleep(index * 1300).then(() => inflict(fault, victims[index]!, lengths[index]!))),
      );
      await nats.stop();
      if (loseStore) excuseLateRefill();
      nats = await startNats({ port: nats.port, ...(!loseStore && { storeDir: nats.storeDir }) });
      if (performance.now() > deadline) break;
    }
    clearInterval(editor);
    await untilEdition(number, Object.values(evaluators!));

    const observations = await load.stop();
    const linked = Object.fromEntries(EVALUATORS.map((id) => [id, cables[id]!.linked]));
    expect(findBreaches(observations, linked, storeless).slice(0, 3)).toEqual([]);
    // A run in which nothing was answered, or nothing changed, would prove nothing.
    const throughHook = observations.filter(({ hookEdition }) => hookEdition !== undefined);
    expect(throughHook.length).toBeGreaterThan(200);
    expect(new Set(throughHook.map(({ version }) => version)).size).toBeGreaterThan(3);
    console.info(
      `${observations.length} requests, ${new Set(throughHook.map(({ version }) => version)).size} versions`,
    );
  },
);
