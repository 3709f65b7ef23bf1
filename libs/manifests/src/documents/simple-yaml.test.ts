import { fixture } from '@usher/testing';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { readSimpleYaml } from './simple-yaml.ts';
import { parseYamlTree } from './yaml-tree.ts';
import { treeToJson } from './yaml-values.ts';

const RUNS = { seed: Number(process.env.USHER_SEED ?? 1), numRuns: Number(process.env.USHER_RUNS ?? 3000) };

/** Gives whether the text is simple. The full reader must then have the same value, and nothing to say. */
function agrees(text: string): boolean {
  const value = readSimpleYaml(text);
  if (value === undefined) return false;
  const readFully = () => treeToJson(parseYamlTree(text), { strict: true, aliasAllowance: 0 });
  expect(readFully, JSON.stringify(text)).not.toThrow();
  expect(readFully(), JSON.stringify(text)).toStrictEqual({ value, remarks: [] });
  return true;
}

const SAMPLE = `
# A comment.
kind: Pod # Another.
metadata: {name: a b, labels: {"a": 'it''s', b: "\\n"}, finalizers: [ a, http://b:1 ], none: []}
spec:
  args:
  - --a=b:c#d
  - - -1
    - 0x1F
  -
    a: yes
  - name: a
    script: |
      one
        two

      # three
    empty:
  - >-
    a
    b
      c
    d
  "a b": 9223372036854775807
`;

test('what people usually write is simple', () => {
  const pod = dump(JSON.parse(fixture('pod-denied.json')), { lineWidth: -1 });
  expect([SAMPLE, SAMPLE.replaceAll('\n', '\r\n'), pod].map(agrees)).toEqual([true, true, true]);
});

const piece = fc.constantFrom(
  ...[
    '\n',
    '\n ',
    '\n  ',
    '\n    ',
    ' ',
    '  ',
    '- ',
    ': ',
    ':\n',
    ', ',
    ' #',
    'a',
    'b: ',
    '<<',
    '...',
    '---',
    '|\n  ',
    '>\n  ',
    '|-\n ',
  ],
  ...['__proto__', '.inf', 'null', '1', '010', "''", '\\"', ...'-:,#[]{}\'"\\|>&*!?%@`~=\t\r\u00a0\u2003é'],
);

test('after random edits it agrees with the full reader, or gives up', () => {
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat(SAMPLE.length)), fc.nat(2), fc.option(piece, { nil: '' })), {
    minLength: 1,
    maxLength: 3,
  });
  const texts = fc
    .sample(edits, RUNS)
    .map((each) => each.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), SAMPLE));
  expect(texts.filter(agrees).length).toBeGreaterThan(texts.length / 10);
});

test('so it does on any short text', () => {
  const texts = fc.sample(
    fc.tuple(
      fc.constantFrom('', 'a: ', '- ', 'a: [', '- {a: '),
      fc.array(piece, { maxLength: 6 }),
      fc.constantFrom('', ']', '}'),
    ),
    RUNS,
  );
  expect(texts.filter((parts) => agrees(`${parts.flat().join('')}\n`)).length).toBeGreaterThan(texts.length / 20);
});
