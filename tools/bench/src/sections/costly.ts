import { podPolicy } from '@usher/testing';
import { figure, inTurn, median, range, timed } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { manifestsOf, serve } from '../servers.ts';
import { reviewWithSpec } from '../workloads.ts';

const CASES = [
  {
    name: 'A cubic comprehension over 2,000 items',
    expression: 'object.spec.items.all(a, object.spec.items.all(b, object.spec.items.all(c, a + b + c >= 0)))',
    spec: { items: range(2000) },
    expected: 'cost limit exceeded',
  },
  {
    name: '`^(a+)+$` on 5,000 characters',
    expression: "object.spec.hostname.matches('^(a+)+$')",
    spec: { hostname: `${'a'.repeat(4999)}!` },
    expected: 'denied request: no match',
  },
];

export const costly: Section = {
  name: 'costly',
  title: 'Costly expressions',
  method:
    'The time of a whole review, from the very first that a new `usher serve` gets. The comprehension ends at the ' +
    'cost limit; the pattern runs to its end and does not match.',
  programs: [],

  async run({ tls }) {
    const results = await inTurn(CASES, async ({ name, expression, spec, expected }) => {
      const server = await serve(tls, manifestsOf(podPolicy('costly', expression, 'no match')));
      const body = reviewWithSpec(spec);
      const all = await inTurn(range(5), async () => {
        const { result, ms } = await timed(() => server.call(server.route, { body }));
        verify(result.text.includes(expected), name, result.text);
        return ms;
      });
      return { name, middle: median(all), slowest: Math.max(...all) };
    });
    return {
      tables: [
        [
          ['Expression', 'Median, ms', 'Slowest, ms'],
          ...results.map(({ name, middle, slowest }) => [name, figure(middle), figure(slowest)]),
        ],
      ],
      targets: results.map(({ name, slowest }) => ({
        what: name,
        value: slowest,
        bound: 'at most',
        limit: 500,
        unit: 'ms',
      })),
    };
  },
};
