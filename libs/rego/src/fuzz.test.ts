// FUZZ_SECONDS=600 runs it for ten minutes.
import { expect, test } from 'vitest';
import { RegoError } from './errors.ts';
import { compileRego, link } from './program.ts';
import { generateInput, generateModule } from './test-support/programs.ts';
import { choices, FUZZ_MS } from './test-support/random.ts';

/** Every word that a policy can choose holds this, and generated code must never. */
const MARK = 'zq';

const PIECES = [
  ...'{ } [ ] ( ) , ; : . | & + - * / % = := == != < >= " ` $" $` \\ # \n _ 0 1e999 1e-9999 .5 \u2028 \ud800 \0'.split(
    ' ',
  ),
  ...'not some every in if contains else default with as import package null true input data set() print walk'
    .split(' ')
    .map((word) => ` ${word} `),
  ...[
    MARK,
    `"${MARK}"`,
    `"\\");${MARK}(//"`,
    `\`\${${MARK}}\``,
    `["*/${MARK}"]`,
    `.${MARK}`,
    '.__proto__',
    '.constructor',
    '["toString"]',
  ],
  ` with data.${MARK} as 1`,
  ' with count as sum',
  '\nimport future.keywords.not\n',
  '\nimport future.keywords\n',
  'data[_]',
  'r0',
  'r1(1)',
];

function mutate(text, { below, pick }) {
  const tokens = text.split(/\b/);
  const at = below(tokens.length);
  const span = tokens
    .slice(below(tokens.length))
    .slice(0, 1 + below(12))
    .join('');
  tokens.splice(
    at,
    pick([0, 0, 1, 1, 3]),
    pick(['', pick(PIECES), pick(PIECES), span, (below(2) ? span : pick(PIECES)).repeat(pick([2, 2, 150, 3000]))]),
  );
  return tokens.join('');
}

test(
  'any text is refused with a place, or runs within its limit, and none of it becomes code',
  { timeout: 60_000 + FUZZ_MS },
  () => {
    const random = choices(Number(process.env.FUZZ_SEED ?? 1));
    const tally = { refused: 0, ran: 0 };
    for (let [round, deadline] = [0, Date.now() + FUZZ_MS]; round < 150 || Date.now() < deadline; round++) {
      let text = generateModule(random, 'p')
        .replace(/\bv(?=\d)/g, MARK)
        .replaceAll('"k"', `"${MARK}"`);
      for (let edits = random.below(3); edits > 0; edits--) text = mutate(text, random);
      const options = { version: random.below(10) ? 'v1' : 'v0' };
      try {
        const linked = link([text], options);
        if (Array.isArray(linked)) {
          for (const { at } of linked) if (at) expect(at.offset).toBeLessThanOrEqual(text.length);
          tally.refused++;
          continue;
        }
        expect(linked.linker.code.text().slice('"use strict";'.length)).not.toMatch(/zq|["'`\\/]|[^\n -~]/);
        compileRego([text], options).program.evaluate([], {
          input: generateInput(random),
          now: () => 0,
          workLimit: 1e6,
        });
        tally.ran++;
      } catch (thrown) {
        if (!(thrown instanceof RegoError))
          throw new Error(`round ${round}:\n${text.slice(0, 3000)}`, { cause: thrown });
      }
    }
    if (FUZZ_MS) console.log(tally);
    expect(Math.min(tally.ran, tally.refused)).toBeGreaterThan(30);
  },
);
