import { setTimeout as sleep } from 'node:timers/promises';
import { podPolicy } from '@usher/testing';
import { figure, inTurn, median, range, timed } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { manifestsOf, serve, type Server } from '../servers.ts';
import { largerReview, REVIEWS, reviewWithSpec, TWELVE_RULES } from '../workloads.ts';

const CLIENTS = 6;

/** Longer than the small review takes, so that it arrives at no particular point of the others' work. */
const PAUSE_MS = 20;

const validations = range(8).map((index) => ({
  expression: `!has(object.spec.items) || object.spec.items.all(a, object.spec.items.all(b, a + b >= -${index}))`,
}));

const CASES = [
  { name: 'A Pod of 3 MB, and the twelve rules', policies: () => TWELVE_RULES, body: () => largerReview(400) },
  {
    name: 'Eight quadratic validations in one policy',
    policies: () => podPolicy('costly', 'true', 'no', { validations }),
    body: () => reviewWithSpec({ items: range(300) }),
  },
];

async function timeOf(server: Server, body: string): Promise<number> {
  const { result, ms } = await timed(() => server.call(server.route, { body }));
  verify(result.body?.response?.allowed === true, 'Usher', result.text);
  return ms;
}

export const crowded: Section = {
  name: 'crowded',
  title: 'A small review among costly ones',
  method: `${CLIENTS} clients send costly reviews without a pause, and another sends the good Pod every ${PAUSE_MS} ms.`,
  programs: [],

  async run({ tls, seconds }) {
    const results = await inTurn(CASES, async ({ name, policies, body }) => {
      const server = await serve(tls, manifestsOf(policies()));
      const costlyBody = body();
      await timeOf(server, costlyBody);
      await timeOf(server, REVIEWS.allowed);
      const end = performance.now() + Math.min(seconds, 8) * 1000;
      const client = async (text: string, pauseMs: number): Promise<number[]> => {
        const all: number[] = [];
        do {
          await sleep(pauseMs);
          all.push(await timeOf(server, text));
        } while (performance.now() < end);
        return all;
      };
      const [small, ...costly] = await Promise.all([
        client(REVIEWS.allowed, PAUSE_MS),
        ...range(CLIENTS).map(() => client(costlyBody, 0)),
      ]);
      await server.usher.stop();
      return { name, small: median(small), slowest: Math.max(...small), costly: median(costly.flat()) };
    });
    return {
      tables: [
        [
          ['Costly review', 'Its median, ms', 'Small review, median', 'Slowest'],
          ...results.map(({ name, small, slowest, costly }) => [name, ...[costly, small, slowest].map(figure)]),
        ],
      ],
      targets: results.map(({ name, small, costly }) => ({
        what: `${name}: its time over a small review's`,
        value: costly / small,
        bound: 'at least',
        limit: 10,
        unit: '×',
      })),
    };
  },
};
