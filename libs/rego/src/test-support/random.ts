/** A seeded source of choices. */
export function choices(seed) {
  let state = seed;
  const below = (limit) => Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
  const pick = (items) => items[below(items.length)];
  return { below, pick, list: (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make) };
}

export const FUZZ_MS = Number(process.env.FUZZ_SECONDS ?? 0) * 1000;
