import { fail } from '../errors.ts';
import { spend } from '../meter.ts';
import { fromBigInt, parseNumber, ratioOf, type RegoNumber } from '../values/numbers.ts';
import { NUMBER, STRING } from '../values/types.ts';
import { builtin, type Library } from './builtin.ts';

/** The amount as a fraction, and the unit after it. */
function splitAmount(quantity: string): [numerator: bigint, denominator: bigint, unit: string] {
  spend(300);
  const text = quantity.replaceAll('"', '');
  const [amount = ''] = /^[+-]?[\d.]*(?:[eE][+-]?\d+)?/.exec(text) ?? [];
  return [...ratioOf(parseNumber(amount) ?? fail('the amount is not a number')), text.slice(amount.length)];
}

function unitFactor(unit: string): bigint {
  if (unit === '') return 1n;
  const [, prefix = '', binary] = /^([kmgtpe])(i?)$/i.exec(unit) ?? fail('the unit is unknown');
  return (binary ? 1024n : 1000n) ** BigInt('kmgtpe'.indexOf(prefix.toLowerCase()) + 1);
}

function parseBytes(quantity: string): RegoNumber {
  const [numerator, denominator, unit] = splitAmount(quantity);
  return fromBigInt((numerator * unitFactor(unit.replace(/(?<=.)b$/i, ''))) / denominator);
}

/** Here `m` is a thousandth. As in OPA, a fraction has ten digits. */
function parseUnits(quantity: string): RegoNumber | undefined {
  const [numerator, denominator, unit] = splitAmount(quantity);
  const [top, bottom] = unit === 'm' ? [numerator, denominator * 1000n] : [numerator * unitFactor(unit), denominator];
  if (top % bottom === 0n) return fromBigInt(top / bottom);
  const digits = String((((top < 0n ? -top : top) * 10n ** 11n) / bottom + 5n) / 10n).padStart(11, '0');
  return parseNumber(`${top < 0n ? '-' : ''}${digits.slice(0, -10)}.${digits.slice(-10)}`);
}

export const UNITS: Library = {
  'units.parse': builtin([STRING], NUMBER, parseUnits),
  'units.parse_bytes': builtin([STRING], NUMBER, parseBytes),
};
