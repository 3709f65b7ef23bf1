import { expect, test } from 'vitest';
import { durationMs, durationNanos, pemBlocks, splitQuantity } from './index.ts';

test.each([
  ['0', 0n],
  ['-1m30.5s', -90_500_000_000n],
  ['.5µs', 500n],
  ['9223372036854775807ns', 2n ** 63n - 1n],
  ['-9223372036854775808ns', -(2n ** 63n)],
  ...['9223372036854775808ns', '', '-', '1', 's', '.s', '1d', '1s 2s', '1.2.3s'].map((text) => [text, undefined]),
])('the duration %j is %s ns', (text, nanos) => expect(durationNanos(text)).toBe(nanos));

test('a caller can bring its own units', () => expect(durationMs('1.5d', new Map([['d', 8.64e13]]))).toBe(129_600_000));

test.each([
  ['-001.50Gi', { isNegative: true, whole: '1', fraction: '50', bits: 30, power: 0, format: 'binary' }],
  ['1E', { power: 18, format: 'decimal' }],
  ['1E-3', { power: -3, format: 'exponent' }],
  ['0m', { hasDigits: true, power: -3 }],
  ['m', { hasDigits: false }],
])('splits the quantity %s', (text, parts) => expect(splitQuantity(text)).toMatchObject(parts));

test('says why a text is no quantity', () => {
  expect(['', '1 Gi', '1K'].map(splitQuantity)).toEqual(['malformed', 'malformed', 'unknown suffix']);
});

test('finds whole PEM blocks by their label', () => {
  const block = (label, body) => `-----BEGIN ${label}-----\r\n${body}\r\n-----END ${label}-----`;
  const wanted = [block('PUBLIC KEY', 'a'), block('PUBLIC KEY', 'b')];
  const text = ['a note', wanted[0], block('RSA PUBLIC KEY', 'c'), '-----BEGIN PUBLIC KEY-----\ncut', wanted[1]];
  expect(pemBlocks(text.join('\n'), 'PUBLIC KEY')).toEqual(wanted.map((each) => `${each}\n`));
});
