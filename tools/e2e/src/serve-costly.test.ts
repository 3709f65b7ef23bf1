import { podPolicy, podRequest, scratch, startUsher } from '@usher/testing';
import { expect, test } from 'vitest';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const serve = (text: string) => startUsher(['serve', '--manifests', scratch({ 'policies.yaml': text })]);

test('ten small reviews, one after another, are answered while six large and costly ones are under way', async () => {
  const quadratic = (n: number) => `object.spec.items.all(a, object.spec.items.all(b, a + b >= -${n}))`;
  const costly = (policy: number) =>
    podPolicy(`costly-${policy}`, '', '', {
      validations: range(50).map((index) => ({ expression: quadratic(policy * 50 + index) })),
    });
  await using usher = await serve(range(3).map(costly).join(''));
  const isAllowed = async (spec: object) =>
    (await usher.review('/validate', podRequest({ spec }))).body.response.allowed;

  const order: string[] = [];
  const padding = range(30_000).map((index) => ({ name: `entry-${index}` }));
  const large = range(6).map(async () => order.push(`large ${await isAllowed({ items: range(140), padding })}`));
  for (let turn = 0; turn < 10; turn++) order.push(`small ${await isAllowed({ items: [] })}`);
  await Promise.all(large);
  expect(order).toEqual([...Array(10).fill('small true'), ...Array(6).fill('large true')]);
});

test('a verdict near the work limit is the same when its patterns have been cached', async () => {
  await using usher = await serve(podPolicy('patterns', "object.spec.patterns.all(each, !'abc'.matches(each))"));
  const isAllowed = async (patterns: string[]) =>
    (await usher.review('/validate', podRequest({ spec: { patterns } }))).body.response.allowed;

  // More and more patterns, none of them seen before, until they are too much work.
  for (let count = 8, cold = true; cold; count = Math.ceil(count * 1.5)) {
    const patterns = range(count).map((index) => `^${count}-${index}-`.padEnd(1500, 'x'));
    cold = await isAllowed(patterns);
    expect(await isAllowed(patterns), `${count} patterns`).toBe(cold);
    expect(cold || count > 8).toBe(true);
  }
});
