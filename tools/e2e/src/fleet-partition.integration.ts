import { until } from '@usher/testing';
import { test } from 'vitest';
import { manifestFolder, startLoad, startMember, untilEdition } from './test-support/fleet.ts';
import { listenTo } from './test-support/histories.ts';
import { startNatsCluster } from './test-support/nats-cluster.ts';
import { emptyHistory, findBreaches } from './test-support/swap-checker.ts';

/** The watcher's node, which never leads, so that a swap follows the fault as soon as NATS allows. */
const SAFE = 0;

// Most of the time goes to elections and leases, so the two run together.
test.concurrent.for(['cut off', 'frozen'])(
  "no evaluator that calls itself current answers from the old version after the bucket's leader is %s",
  async (fault, { expect }) => {
    await using cluster = await startNatsCluster();
    const files = manifestFolder();
    const flags = ['--manifests', files.path, '--nats-replicas', '3'];
    await using watcher = await startMember('watcher', cluster.nodes[SAFE]!.url, flags, { ready: false });
    await until(async () => (await watcher.call('/readyz')).status === 200, 120_000);
    const leader = await cluster.leaderAmong([1, 2]);
    await using safe = await startMember('evaluator-safe', cluster.nodes[SAFE]!.url);
    await using severed = await startMember('evaluator-severed', cluster.nodes[leader]!.url);
    const histories = { safe: emptyHistory(), severed: emptyHistory() };
    listenTo(safe, histories.safe);
    listenTo(severed, histories.severed);
    // The first swap waits until the watcher has heard everyone.
    files.write(2);
    await untilEdition(2, [safe, severed]);

    await using load = startLoad({ safe, severed });
    const { child } = cluster.nodes[leader]!;
    if (fault === 'frozen') child.kill('SIGSTOP');
    // A frozen node then wakes to its own clients' reads before it hears from its peers, as it may by chance.
    const mend = cluster.cut(leader);
    files.write(3);
    await untilEdition(3, [safe]);
    child.kill('SIGCONT');
    const movedAt = performance.now();
    const answersSince = () =>
      load.observations.filter(({ evaluator, sentAt }) => evaluator === 'severed' && sentAt > movedAt).length;
    await until(() => answersSince() > 300, 60_000);
    mend();
    await untilEdition(3, [severed]);
    const breaches = findBreaches(await load.stop(), histories);
    expect(breaches.slice(0, 1), `${breaches.length} breaches`).toEqual([]);
  },
);
