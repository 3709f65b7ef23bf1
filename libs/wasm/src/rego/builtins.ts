// The built-ins that `opa build` leaves to the host. The others are compiled into the module.
import type { Json } from '@usher/json';
import { applyPatch, escapeKey } from '@usher/patch';
import { isIP } from 'node:net';
import { ENCODING_BUILTINS } from './encoding.ts';
import { accepts, asInteger, asList, asObject, asString, asStrings, scaleDecimal, type Builtin } from './operands.ts';
import { REGEX_BUILTINS } from './regex.ts';
import { TIME_BUILTINS } from './time.ts';

const MAX_RANGE = 1_000_000;

function splitQuantity(quantity: Json | undefined): [amount: string, unit: string] {
  const text = asString(quantity).replaceAll('"', '');
  const amount = /^[+-]?[\d.]*(?:[eE][+-]?\d+)?/.exec(text)?.[0] ?? '';
  return [amount, text.slice(amount.length)];
}

function unitFactor(unit: string): bigint {
  if (unit === '') return 1n;
  const [, prefix, binary] = /^([kmgtpe])(i?)$/i.exec(unit) ?? [];
  if (!prefix) throw new Error('the unit is unknown');
  return (binary ? 1024n : 1000n) ** BigInt('kmgtpe'.indexOf(prefix.toLowerCase()) + 1);
}

function parseBytes(quantity: Json | undefined): bigint {
  const [amount, unit] = splitQuantity(quantity);
  return scaleDecimal(amount, unitFactor(unit.replace(/(?<=.)b$/i, '')));
}

/** Here `m` is a thousandth. As in OPA, a fraction has ten digits. */
function parseUnits(quantity: Json | undefined): number | bigint {
  const [amount, unit] = splitQuantity(quantity);
  const one = 10n ** 10n;
  const scaled = scaleDecimal(amount, unit === 'm' ? one / 1000n : one * unitFactor(unit));
  return scaled % one === 0n ? scaled / one : Number(`${scaled}e-10`);
}

function parseVersion(text: string): { release: string[]; prerelease: string[] } {
  const [, release, prerelease] =
    /^v?(\d+\.\d+\.\d+)(?:-([\da-z-]+(?:\.[\da-z-]+)*))?(?:\+[\da-z-]+(?:\.[\da-z-]+)*)?$/i.exec(text) ?? [];
  if (!release) throw new Error('an operand is not a semantic version');
  return { release: release.split('.'), prerelease: prerelease?.split('.') ?? [] };
}

function compareIdentifiers(left: string[], right: string[]): number {
  for (const [index, one] of left.entries()) {
    const other = right[index];
    if (other === undefined) return 1;
    const [isNumber, otherIsNumber] = [/^\d+$/.test(one), /^\d+$/.test(other)];
    if (isNumber !== otherIsNumber) return isNumber ? -1 : 1;
    const [a, b] = isNumber ? [BigInt(one), BigInt(other)] : [one, other];
    if (a !== b) return a < b ? -1 : 1;
  }
  return left.length < right.length ? -1 : 0;
}

function compareVersions(one: Json | undefined, other: Json | undefined): number {
  const [left, right] = [parseVersion(asString(one)), parseVersion(asString(other))];
  return (
    compareIdentifiers(left.release, right.release) ||
    Number(left.prerelease.length === 0) - Number(right.prerelease.length === 0) ||
    compareIdentifiers(left.prerelease, right.prerelease)
  );
}

/** A path may be a list of keys, or lack its first slash. The document is wrapped, since it may be any value. */
function patch(document: Json, steps: Json | undefined): Json {
  const pointer = (path: Json | undefined): string | undefined => {
    if (typeof path === 'string') return path === '' ? '/document' : `/document/${path.replace(/^\//, '')}`;
    return path === undefined ? path : ['/document', ...asList(path).map((key) => escapeKey(String(key)))].join('/');
  };
  const wrapped = asList(steps)
    .map(asObject)
    .map((step) => ({ ...step, path: pointer(step['path']), from: pointer(step['from']) }));
  return applyPatch({ document }, wrapped)['document'] ?? null;
}

/** In code points, with overlaps. */
function indexesOf(text: string, part: string): number[] {
  if (part === '') throw new Error('the text to find is empty');
  const indexes: number[] = [];
  let offset = 0;
  [...text].forEach((character, index) => {
    if (text.startsWith(part, offset)) indexes.push(index);
    offset += character.length;
  });
  return indexes;
}

function rangeStep(from: bigint, to: bigint, step: bigint): bigint[] {
  if (step < 1n) throw new Error('the step must be positive');
  const signed = from <= to ? step : -step;
  const length = Number((to - from) / signed) + 1;
  if (length > MAX_RANGE) throw new Error(`the range has over ${MAX_RANGE} numbers`);
  return Array.from({ length }, (_, index) => from + BigInt(index) * signed);
}

function isCidr(value: Json | undefined): boolean {
  const [, address = '', bits] = /^([^/%]+)\/(\d+)$/.exec(typeof value === 'string' ? value : '') ?? [];
  const family = isIP(address);
  return family !== 0 && Number(bits) <= (family === 4 ? 32 : 128);
}

function anyMatch(matches: (text: string, part: string) => boolean): Builtin {
  return (texts, parts) => {
    const candidates = asStrings(parts);
    return asStrings(texts).some((text) => candidates.some((part) => matches(text, part)));
  };
}

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries<Builtin>({
    ...ENCODING_BUILTINS,
    ...REGEX_BUILTINS,
    ...TIME_BUILTINS,
    'glob.quote_meta': (text) => asString(text).replace(/[*?\\[\]{}]/g, '\\$&'),
    indexof_n: (text, part) => indexesOf(asString(text), asString(part)),
    'json.patch': patch,
    'net.cidr_is_valid': isCidr,
    'numbers.range_step': (from, to, step) => rangeStep(asInteger(from), asInteger(to), asInteger(step)),
    'semver.compare': compareVersions,
    'semver.is_valid': accepts(parseVersion),
    'strings.any_prefix_match': anyMatch((text, part) => text.startsWith(part)),
    'strings.any_suffix_match': anyMatch((text, part) => text.endsWith(part)),
    'strings.count': (text, part) =>
      part === '' ? [...asString(text)].length + 1 : asString(text).split(asString(part)).length - 1,
    'units.parse': parseUnits,
    'units.parse_bytes': parseBytes,
  }),
);
