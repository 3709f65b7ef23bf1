import { join } from 'node:path';
import { buildFirstRelease, replaceFile, stopAll, type Certificates } from '@usher/testing';
import { count, figure, inTurn, median, range, timed } from '../numbers.ts';
import type { Section, Target } from '../section.ts';
import { manifestsOf, reviewLoad, serve, serveFirstRelease, serveOnNats, untilLive, type Served } from '../servers.ts';
import { memoryOf } from '../usage.ts';
import { matchingPolicies, reviewWithSpec } from '../workloads.ts';

const POLICIES = 10_000;

interface Run {
  readonly coldMs: number;
  readonly editMs: number;
  readonly beforeMiB: number;
  readonly afterMiB: number;
}

/** No policy matches it, so that asking for the version does not keep the server from loading. */
function probeOf(review: string): string {
  const { request, ...rest } = JSON.parse(review);
  return JSON.stringify({ ...rest, request: { ...request, operation: 'DELETE' } });
}

async function measure(start: (manifests: string) => Promise<Served>, length: number, edits: number): Promise<Run> {
  const text = matchingPolicies(length);
  const manifests = manifestsOf(text);
  const { result: server, ms: coldMs } = await timed(() => start(manifests));
  const using = (edition: number): string =>
    reviewWithSpec({ containers: [{ name: 'app', image: `blocked-${edition}-7.example.com/app` }] });
  await reviewLoad('Usher', server, 'denied', using(0));
  const beforeMiB = memoryOf(server.usher).residentMiB;
  const results = await inTurn(range(edits), async (index) => {
    const edited = text.replace('blocked-0-7.', `blocked-${index + 1}-7.`);
    const ms = await untilLive(
      [server],
      () => replaceFile(join(manifests, 'policies.yaml'), edited),
      probeOf(using(0)),
    );
    await reviewLoad('Usher', server, 'denied', using(index + 1));
    await reviewLoad('Usher', server, 'allowed', using(index));
    return { ms, mebibytes: memoryOf(server.usher).residentMiB };
  });
  await stopAll();
  return { coldMs, editMs: median(results.map(({ ms }) => ms)), beforeMiB, afterMiB: results[0]?.mebibytes ?? NaN };
}

const inFleet = async (tls: Certificates, manifests: string): Promise<Served> =>
  (await serveOnNats(tls, manifests, ['evaluator']))[0] as Served;

const ratio = (what: string, value: number, limit: number): Target => ({
  what,
  value,
  bound: 'at most',
  limit,
  unit: '×',
});

export const largeRepository: Section = {
  name: 'ten-thousand',
  title: 'One edit among 10,000 policies',
  method:
    'One file holds them all, and is replaced by one in which one expression differs. A cold start lasts until the ' +
    'server is ready: in the fleet, from the start of nats-server, through a watcher, to one evaluator. Each is started ' +
    "three times in turn, and then edited three times, or once for release 0.1. Memory is the evaluator's process, " +
    'around the first edit.',
  programs: ['nats-server'],

  async run({ tls, share }) {
    const length = Math.max(10, Math.round(POLICIES * share));
    await buildFirstRelease();
    const rounds = await inTurn(range(3), async () => ({
      alone: await measure((manifests) => serve(tls, manifests), length, 3),
      fleet: await measure((manifests) => inFleet(tls, manifests), length, 3),
      first: await measure((manifests) => serveFirstRelease(tls, manifests), length, 1),
    }));
    const medianOf = (server: keyof (typeof rounds)[number]): Run => {
      const of = (key: keyof Run): number => median(rounds.map((round) => round[server][key]));
      return { coldMs: of('coldMs'), editMs: of('editMs'), beforeMiB: of('beforeMiB'), afterMiB: of('afterMiB') };
    };
    const [alone, fleet, first] = [medianOf('alone'), medianOf('fleet'), medianOf('first')];
    const row = (name: string, run: Run): string[] => [
      name,
      ...[run.coldMs, run.editMs, run.beforeMiB, run.afterMiB].map(figure),
    ];
    const policies = `${count(length)} policies`;
    return {
      tables: [
        [
          ['Server', 'Cold start, ms', 'An edit, ms', 'MiB before', 'MiB after'],
          row('`usher serve`', alone),
          row('A fleet', fleet),
          row('`usher serve` of release 0.1', first),
        ],
      ],
      targets: [
        ratio(`One edit among ${policies} ÷ a cold start, in \`serve\``, alone.editMs / alone.coldMs, 0.1),
        ratio('The same in a fleet', fleet.editMs / fleet.coldMs, 0.1),
        ratio(`A cold start with ${policies} ÷ release 0.1's`, alone.coldMs / first.coldMs, 0.5),
        ratio('Memory after that edit ÷ before, in `serve`', alone.afterMiB / alone.beforeMiB, 1.2),
        ratio("The same in a fleet's evaluator", fleet.afterMiB / fleet.beforeMiB, 1.2),
      ],
    };
  },
};
