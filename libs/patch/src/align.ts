/** A position in the left list and one in the right. */
export type Pair = readonly [left: number, right: number];

/** How many equal pairs are weighed per item. Only a long list of few distinct values has more. */
const PAIRS_PER_ITEM = 32;

interface Link {
  readonly pair: Pair;
  readonly previous: Link | undefined;
}

/**
 * Pairs equal items of two lists, in order: a longest common subsequence, by Hunt and Szymanski's method, in
 * O(n log n). Where repeats are too many for that, the k-th repeat may only pair with the k-th, which can give fewer
 * pairs. `undefined` equals nothing.
 */
export function align(left: readonly unknown[], right: readonly unknown[]): Pair[] {
  const same = (l: number, r: number): boolean => left[l] !== undefined && left[l] === right[r];
  const shorter = Math.min(left.length, right.length);
  const head: Pair[] = [];
  const tail: Pair[] = [];
  while (head.length < shorter && same(head.length, head.length)) head.push([head.length, head.length]);
  let [leftEnd, rightEnd] = [left.length, right.length];
  while (head.length + tail.length < shorter && same(leftEnd - 1, rightEnd - 1)) tail.push([--leftEnd, --rightEnd]);

  const start = head.length;
  const middle = longestChain(candidates(left.slice(start, leftEnd), right.slice(start, rightEnd)));
  return [...head, ...middle.map(([l, r]): Pair => [l + start, r + start]), ...tail.reverse()];
}

/** For each left item, the right positions that it may pair with, last first. */
function candidates(left: readonly unknown[], right: readonly unknown[]): number[][] {
  const positions = new Map<unknown, number[]>();
  for (let r = right.length - 1; r >= 0; r--) {
    if (right[r] === undefined) continue;
    const known = positions.get(right[r]);
    if (known) known.push(r);
    else positions.set(right[r], [r]);
  }
  const all = left.map((item) => positions.get(item) ?? []);
  const pairs = all.reduce((sum, list) => sum + list.length, 0);
  return pairs <= PAIRS_PER_ITEM * (left.length + right.length) ? all : all.map((list) => list.splice(-1));
}

function longestChain(choices: readonly number[][]): Pair[] {
  // ends[k] is the chain of k + 1 pairs that ends earliest on the right.
  const ends: Link[] = [];
  choices.forEach((rights, l) => {
    for (const r of rights) {
      let [low, high] = [0, ends.length];
      while (low < high) {
        const middle = (low + high) >>> 1;
        if (ends[middle]!.pair[1] < r) low = middle + 1;
        else high = middle;
      }
      if (ends[low]?.pair[1] !== r) ends[low] = { pair: [l, r], previous: ends[low - 1] };
    }
  });
  const chain: Pair[] = [];
  for (let link = ends.at(-1); link; link = link.previous) chain.push(link.pair);
  return chain.reverse();
}
