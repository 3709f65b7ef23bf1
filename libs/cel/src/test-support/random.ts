/** A seeded source of choices (xorshift32). */
export function createRandom(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % limit;
  };
  return {
    below,
    pick: (items) => items[below(items.length)],
    oneIn: (odds) => below(odds) === 0,
    some: (max, make) => Array.from({ length: below(max + 1) }, make),
  };
}

/** Counts to `quick`, or for as long as FUZZ_SECONDS says. */
export function* rounds(quick) {
  const deadline = Date.now() + Number(process.env.FUZZ_SECONDS ?? 0) * 1000;
  for (let round = 0; round < quick || Date.now() < deadline; round++) yield round;
}

export const FUZZ_TIMEOUT = 60_000 + Number(process.env.FUZZ_SECONDS ?? 0) * 1000;
