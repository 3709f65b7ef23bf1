import { connect } from '@nats-io/transport-node';
import { until } from '@usher/testing';
import { expect, test } from 'vitest';
import { manifestFolder, startLoad, startMember, untilEdition } from './test-support/fleet.ts';
import { listenTo } from './test-support/histories.ts';
import { startNatsCluster } from './test-support/nats-cluster.ts';
import { emptyHistory, findBreaches } from './test-support/swap-checker.ts';

/** The watcher's node, which never leads, so that a swap follows the cut as soon as NATS allows. */
const SAFE = 0;

test("no evaluator that calls itself current answers from the old version while the bucket's leader is cut off", async () => {
  await using cluster = await startNatsCluster();
  const files = manifestFolder();
  const flags = ['--manifests', files.path, '--nats-replicas', '3'];
  await startMember('watcher', cluster.nodes[SAFE]!.url, flags, { ready: false });
  await using connection = await connect({ servers: cluster.nodes[SAFE]!.url });
  const leader = await until(async () => {
    const node = await cluster.leader();
    if (node === SAFE) await connection.request('$JS.API.STREAM.LEADER.STEPDOWN.KV_usher');
    return node !== SAFE && node;
  }, 120_000);
  const [safe, severed] = await Promise.all([
    startMember('evaluator-safe', cluster.nodes[SAFE]!.url),
    startMember('evaluator-severed', cluster.nodes[leader]!.url),
  ]);
  const histories = { safe: emptyHistory(), severed: emptyHistory() };
  listenTo(safe, histories.safe);
  listenTo(severed, histories.severed);
  // The first swap waits until the watcher has heard everyone.
  files.write(2);
  await untilEdition(2, [safe, severed]);

  await using load = startLoad({ safe, severed });
  const mend = cluster.cut(leader);
  files.write(3);
  await untilEdition(3, [safe]);
  const movedAt = performance.now();
  await until(() => load.observations.some(({ evaluator, sentAt }) => evaluator === 'severed' && sentAt > movedAt));
  mend();
  await untilEdition(3, [severed]);
  const breaches = findBreaches(await load.stop(), histories);
  expect(breaches.slice(0, 1), `${breaches.length} breaches`).toEqual([]);
});
