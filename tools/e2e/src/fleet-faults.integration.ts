import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '@usher/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { burstsTo } from './test-support/bursts.ts';
import {
  EVALUATORS,
  LIMITS,
  MEMBER_FAULTS,
  MEMBERS,
  NATS_FAULTS,
  startFaultFleet,
} from './test-support/fault-fleet.ts';
import { findBreaches, PROBES, type Observation, type Probe } from './test-support/swap-checker.ts';

const SEED = Number(process.env['FUZZ_SEED'] ?? 4);
/** Rounds go on until this many reviews are answered. With none asked for, there is one round. */
const REVIEWS = Number(process.env['FUZZ_REVIEWS'] ?? 0);
/** A run that has not reached them by then fails. */
const SECONDS = Number(process.env['FUZZ_SECONDS'] ?? (REVIEWS ? 3600 : 400));

/** A round has each fault of a member once, on five different members, and then one of NATS. Some outlast a lease. */
const ROUND = fc.record({
  victims: fc.shuffledSubarray(MEMBERS, { minLength: MEMBER_FAULTS.length, maxLength: MEMBER_FAULTS.length }),
  lengths: fc.array(fc.constantFrom(200, 1500, 6000), {
    minLength: MEMBER_FAULTS.length,
    maxLength: MEMBER_FAULTS.length,
  }),
});

type Fleet = Awaited<ReturnType<typeof startFaultFleet>>;

function startLoad({ running, histories }: Fleet) {
  const observations: Observation[] = [];
  let isOn = true;
  async function lane(id: string, probes: readonly Probe[], pauseMs: number) {
    const send = burstsTo(id, probes);
    while (isOn) {
      const answers = await send(running[id]!);
      observations.push(...answers);
      await sleep(answers[0]!.status === 200 ? pauseMs : 200);
    }
  }
  async function watchForStarvation(id: string) {
    while (isOn) {
      const from = performance.now();
      await running[id]!.call('/livez').catch(() => undefined);
      await sleep(200);
      const to = performance.now();
      if (to - from > LIMITS.prompt / 2) histories[id]!.starved.push({ from, to });
      if (to - from - 200 > LIMITS.prompt / 10) histories[id]!.lagging.push({ from, to });
    }
  }
  // These two probes never wait for a hook, so their lane keeps sampling the instant of a swap.
  const quick = Array.from({ length: REVIEWS ? 32 : 2 }, (_, index): Probe => (index % 8 ? 'good' : 'forbidden'));
  const lanes = EVALUATORS.flatMap((id) => [
    lane(id, quick, 10),
    lane(id, ['hook-good', 'hook-forbidden'], 150),
    lane(id, ['wasm-forbidden'], 150),
    watchForStarvation(id),
  ]);
  const stop = async () => {
    isOn = false;
    await Promise.all(lanes);
  };
  return { observations, stop, [Symbol.asyncDispose]: async () => void (isOn = false) };
}

test(
  `faults of members and of a NATS cluster break no guarantee (seed ${SEED})`,
  { timeout: SECONDS * 1000 },
  async () => {
    await using fleet = await startFaultFleet();
    const editor = setInterval(fleet.edit, 1000);
    onTestFinished(() => clearInterval(editor));
    await fleet.untilMoved();
    await using load = startLoad(fleet);

    const answered = new Map<Probe, number>();
    const versions = new Set<string | undefined>();
    const total = () => [...answered.values()].reduce((sum, count) => sum + count, 0);
    let newest: Observation[] = [];

    /** Checks and forgets what was answered before `time`. What excuses a later answer may not be known yet. */
    function check(time: number) {
      const count = load.observations.findLastIndex(({ answeredAt }) => answeredAt < time) + 1;
      const batch = load.observations.splice(0, count);
      const breaches = findBreaches([...newest, ...batch], fleet.histories, LIMITS);
      const kinds = [...new Set(breaches.map((each) => each.split(':')[0]!))].map((kind) => {
        const all = breaches.filter((each) => each.startsWith(kind));
        return { count: all.length, first: all[0], last: all.at(-1) };
      });
      expect(kinds, kinds.length ? JSON.stringify(fleet.histories) : '').toEqual([]);
      for (const each of batch.filter(({ status }) => status === 200)) {
        answered.set(each.probe, (answered.get(each.probe) ?? 0) + 1);
        versions.add(each.version);
        if (each.celEdition! > (newest[0]?.celEdition ?? 0)) newest = [each];
      }
    }

    for (const [round, { victims, lengths }] of fc.sample(fc.noBias(ROUND), { seed: SEED, numRuns: 1000 }).entries()) {
      const fault = NATS_FAULTS[round % NATS_FAULTS.length]!;
      await fleet.addStrays(1500);
      for (let move = 0; move < 2; move++) await fleet.untilMoved();
      await Promise.all(
        MEMBER_FAULTS.map(async (each, index) => {
          await sleep(index * 1000);
          await fleet.afflictMember(each, victims[index]!, lengths[index]!);
        }),
      );
      await fleet.untilMoved();
      await fleet.afflictNats(fault);
      check(performance.now() - 2 * LIMITS.prompt);
      console.info(`round ${round + 1}, ${fault}: ${total()} reviews, ${versions.size} versions`);
      if (total() >= REVIEWS) break;
    }
    // A run in which nothing was answered, or nothing changed, would prove nothing.
    const hasEnough = (probe: Probe) =>
      (answered.get(probe) ?? 0) +
        load.observations.filter((each) => each.probe === probe && each.status === 200).length >
      20;
    await until(() => (Object.keys(PROBES) as Probe[]).every(hasEnough), 120_000);
    await load.stop();
    check(Infinity);
    expect(versions.size).toBeGreaterThan(3);
    const lagMs = fleet.histories[EVALUATORS[0]!]!.lagging.reduce((sum, { from, to }) => sum + to - from, 0);
    console.info(
      `${total()} reviews, ${versions.size} versions, ${Math.round(lagMs / 1000)} s of lag`,
      Object.fromEntries(answered),
    );
  },
);
