import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { Run } from '../runtime/run.ts';
import { show } from '../test-support/evaluate.ts';
import { createRandom, FUZZ_TIMEOUT, rounds } from '../test-support/random.ts';
import { compileRegex } from './index.ts';
import { parsePattern } from './parse.ts';

const PIECES =
  String.raw`a b a b c - . ^ $ | | ( ) ( ) (?: * + ? *? +? ?? {2} {1,2} {2,} {,2} {02} { } [ab] [^a] [a-c] []a] [^]] [a-] [-a]
  [\d-a] [a-\d] [a-b-c] [^\W] [[:alpha:]] [ ] \d \D \s \S \w \. \- \_ \A \z \b \n \ \1 é 😀 [😀-😂] (a|ab) (b*|a) (|a)`.split(
    /\s+/,
  );

test('finds what re2js finds, for every pattern that it takes on', { timeout: FUZZ_TIMEOUT }, () => {
  const random = createRandom(4);
  let taken = 0;
  for (const round of rounds(6000)) {
    const pattern = random.some(3 + (round % 8), () => random.pick(PIECES)).join('');
    if (!parsePattern(pattern)) continue;
    taken++;
    const [ours, theirs] = [compileRegex(pattern), RE2JS.compile(pattern)];
    for (let attempt = 0; attempt < 8; attempt++) {
      const characters = random.some(7, () => random.pick([...'aaabbc1-_.] \n\vé😁']));
      const [text, from] = [characters.join(''), characters.slice(0, random.below(3)).join('').length];
      const matcher = theirs.matcher(text);
      const expected = [theirs.test(text), matcher.find(from) ? [matcher.start(), matcher.end()] : undefined];
      const run = new Run(Infinity);
      expect([ours.test(text, run), ours.find(text, from, run)], JSON.stringify({ pattern, text, from })).toEqual(
        expected,
      );
    }
  }
  expect(taken).toBeGreaterThan(1000);
});

test('takes on typical patterns without re2js', () => {
  for (const pattern of [
    '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$',
    '^(docker\\.io|ghcr\\.io)/.+@sha256:[0-9a-f]{64}$',
    '\\d+(Mi|Gi)',
  ]) {
    expect(parsePattern(pattern), pattern).toBeDefined();
  }
});

test.each(['^(a+)+$', '(?i)^(a+)+$', '^(a|a)*$', '^(a*)*$'])('%s does not backtrack', (pattern) => {
  expect(show(`object.matches('${pattern}')`, `${'a'.repeat(5000)}!`)).toBe('false');
  expect(show(`object.find('${pattern}')`, `${'a'.repeat(5000)}!`)).toBe('""');
});

test('stays right when a pattern has more states than the cache holds', () => {
  const random = createRandom(5);
  const noise = Array.from({ length: 8000 }, () => random.pick(['a', 'b'])).join('');
  expect(show("object.matches('a[ab]{16}$')", `${noise}a${'b'.repeat(16)}`)).toBe('true');
  expect(show("object.matches('a[ab]{16}$')", `${noise}${'b'.repeat(17)}`)).toBe('false');
});

test.each([
  ["'one\\ntwo\\n'.matches('two$')", 'false'],
  ["'one\\ntwo'.matches('(?m)^two')", 'true'],
  ["'😀'.matches('^.$')", 'true'],
  ["'É'.matches(r'^\\p{Lu}$')", 'true'],
  ["'a1b22'.findAll('[0-9]+')", '["1", "22"]'],
  ["'a1b22'.findAll('[0-9]', 2)", '["1", "2"]'],
  ["'baab'.findAll('a*')", '["", "aa", ""]'],
  ["'ab'.find('a|ab')", '"a"'],
  ["'a'.matches('(' + 'a')", 'error: error parsing regexp: missing closing ): `(a`'],
  ["'a'.find('(' + 'a')", 'error: Illegal regex: error parsing regexp: missing closing ): `(a`'],
])('%s is %s', (source, expected) => expect(show(source)).toBe(expected));
