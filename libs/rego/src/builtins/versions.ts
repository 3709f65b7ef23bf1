import { fail } from '../errors.ts';
import { ENTRY_WORK, spend } from '../meter.ts';
import { NUMBER, STRING } from '../values/types.ts';
import { accepts, builtin, type Library } from './builtin.ts';

const VERSION = /^v?(\d+\.\d+\.\d+)(?:-([\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*))?(?:\+[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*)?$/;

function parseVersion(text: string): { release: string[]; prerelease: string[] } {
  spend(text.length * ENTRY_WORK);
  const [, release = '', prerelease] = VERSION.exec(text) ?? fail('an operand is not a semantic version');
  return { release: release.split('.'), prerelease: prerelease?.split('.') ?? [] };
}

function compareIdentifiers(left: string[], right: string[]): number {
  for (const [index, one] of left.entries()) {
    const other = right[index];
    if (other === undefined) return 1;
    const [isNumber, otherIsNumber] = [/^\d+$/.test(one), /^\d+$/.test(other)];
    if (isNumber !== otherIsNumber) return isNumber ? -1 : 1;
    const [a, b] = isNumber ? [one.padStart(other.length, '0'), other.padStart(one.length, '0')] : [one, other];
    if (a !== b) return a < b ? -1 : 1;
  }
  return left.length < right.length ? -1 : 0;
}

function compareVersions(one: string, other: string): number {
  const [left, right] = [parseVersion(one), parseVersion(other)];
  return (
    compareIdentifiers(left.release, right.release) ||
    Number(left.prerelease.length === 0) - Number(right.prerelease.length === 0) ||
    compareIdentifiers(left.prerelease, right.prerelease)
  );
}

export const VERSIONS: Library = {
  'semver.compare': builtin([STRING, STRING], NUMBER, compareVersions),
  'semver.is_valid': accepts(parseVersion),
};
