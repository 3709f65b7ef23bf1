import { expect, test } from 'vitest';
import { generate } from './compile/generate.ts';
import { compile, formatValue, toJson, isError } from './index.ts';
import { EXPRESSION_COST_LIMIT } from './runtime/run.ts';
import { environment } from './test-support/evaluate.ts';
import { createGenerator, SPEC } from './test-support/expressions.ts';
import { createRandom, FUZZ_TIMEOUT, rounds } from './test-support/random.ts';

const MARK = 'escaped';
const BREAKOUTS = [
  `'+${MARK}()+'`,
  `"+${MARK}()+"`,
  `\${${MARK}()}`,
  `*/${MARK}()/*`,
  `\u2028${MARK}()`,
  `]);${MARK}([`,
];
const FRAGMENTS = [
  ..."( ) [ ] { } . .? [? ? : , - ! && || == < + in ' \" ''' r b \\ \\u \\x ` // 0x 1e 9 u \n \0 é 😀 \ud800".split(
    ' ',
  ),
  ...[
    MARK,
    `.${MARK}`,
    '.__proto__',
    '.constructor',
    `Object.${MARK}{${MARK}: 1}`,
    `.all(${MARK}, true)`,
    'has(',
    'null',
  ],
];

/** Every word that the generator's own templates hold. A name from the expression would be another. */
const OWN_WORDS = new Set(
  `use strict const let return function if else for break continue new typeof instanceof true false null undefined
  boolean string object b c k r charge cost work iterate enter leave length push set build value`.split(/\s+/),
);

function mutate(random, source) {
  const at = random.below(source.length + 1);
  switch (random.below(4)) {
    case 0:
      return source.slice(0, at) + random.pick(FRAGMENTS) + source.slice(at);
    case 1:
      return source.slice(0, at) + source.slice(at + 1 + random.below(4));
    case 2:
      return source.replace(/"[^"\\]*"/, () => JSON.stringify(random.pick(BREAKOUTS)));
    default:
      return source.replaceAll(random.pick(['x0', 'i0', 'spec']), MARK);
  }
}

/** An evaluation that meets the limit is cut off with some charges pending, so only that it met it is exact. */
function costMeter() {
  const meter = { remaining: 1e7, observe: (cost) => (meter.cost = Math.min(cost, EXPRESSION_COST_LIMIT + 1)) };
  return meter;
}

test('any text compiles or gets issues, and none of it reaches the generated code', { timeout: FUZZ_TIMEOUT }, () => {
  const random = createRandom(9);
  const expression = createGenerator(random);
  const counts = { programs: 0, marked: 0, refused: 0 };
  for (const round of rounds(3000)) {
    let source = expression(1 + (round % 4));
    for (let edits = random.below(3); edits > 0; edits--) source = mutate(random, source);

    const { program, issues } = compile(environment, source);
    if (!program) {
      counts.refused++;
      expect(issues.length > 0 && issues.every(({ offset }) => offset >= 0 && offset <= source.length), source).toBe(
        true,
      );
      continue;
    }
    counts.programs++;
    if (source.includes(MARK)) counts.marked++;
    const code = generate(program.root, round % 2 === 0).source;
    const foreign = code
      .match(/[A-Za-z_$][\w$]*|[^ -~\n]|["`\\]/g)
      .filter((word) => !OWN_WORDS.has(word) && !/^[ktL]\d+$/.test(word));
    expect(foreign, source).toEqual([]);

    const bindings = { object: { spec: SPEC, [MARK]: SPEC } };
    const [meter, tracedMeter] = [costMeter(), costMeter()];
    const result = program.evaluate(bindings, meter);
    expect(formatValue(result), source).not.toMatch(/^error: internal|^undefined/);
    expect(formatValue(program.trace(bindings, tracedMeter).result), source).toBe(formatValue(result));
    // A trace has the cost of a plain evaluation, but not its work: it folds fewer constants.
    expect.soft(tracedMeter.cost, source).toBe(meter.cost ?? NaN);
    if (!isError(result)) expect(toJson(result), source).toBeDefined();
  }
  expect(Math.min(...Object.values(counts)), JSON.stringify(counts)).toBeGreaterThan(100);
});
