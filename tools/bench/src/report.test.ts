import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { median } from './numbers.ts';
import { isMet, withFigures } from './report.ts';

test.each([
  ['at least', 9.9, false],
  ['at least', 10, true],
  ['at most', 10, true],
  ['at most', 10.1, false],
  ['at most about', 10.9, true],
  ['at most about', 11.1, false],
  ['at most', NaN, false],
  ['at least', NaN, false],
])('%s 10 with %d is met: %s', (bound, value, met) => {
  expect(isMet({ what: '', value, bound, limit: 10, unit: '×' })).toBe(met);
});

test('the median sorts by value, and averages the middle of an even count', () => {
  expect([median([100, 9, 20]), median([4, 1, 10, 2])]).toEqual([20, 3]);
});

test("new figures replace the manual's old ones and nothing else", () => {
  const page = readFileSync('docs/performance.md', 'utf8');
  const rewritten = withFigures(withFigures(page, 'FIRST RUN'), 'SECOND RUN');
  expect(rewritten).toMatch(/^# Performance\n.*SECOND RUN.*## Method/s);
  expect(rewritten).not.toContain('FIRST RUN');
  expect(() => withFigures('# No marks', '')).toThrow('needs the lines');
});
