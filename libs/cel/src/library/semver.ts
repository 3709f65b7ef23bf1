import { cut, goQuote } from '../runtime/go-text.ts';
import { types } from '../types.ts';
import { Boxed, CelError, int, NO_SUCH_OVERLOAD, type Value } from '../values.ts';
import { comparisons, func, method, type Overload } from './overload.ts';
import { scansOnce } from './strings.ts';

const { bool, string } = types;
const semverType = types.object('kubernetes.Semver', {});
const NUMBER_NAMES = ['major', 'minor', 'patch'];

type Identifier = bigint | string;

class Semver extends Boxed {
  constructor(
    readonly numbers: readonly bigint[],
    readonly prerelease: readonly Identifier[],
    private readonly length: number,
  ) {
    super();
  }

  get typeName(): string {
    return semverType.name;
  }

  override get weight(): number {
    return this.length;
  }

  override equals(other: Value): boolean | CelError {
    return other instanceof Semver ? compare(this, other) === 0 : NO_SUCH_OVERLOAD;
  }

  override describe(): string {
    return `semver("${this.numbers.join('.')}${this.prerelease.length ? '-' : ''}${this.prerelease.join('.')}")`;
  }
}

function compareIdentifiers(left: readonly Identifier[], right: readonly Identifier[]): number {
  for (const [index, a] of left.entries()) {
    const b = right[index];
    if (b === undefined) return 1;
    if (typeof a !== typeof b) return typeof a === 'bigint' ? -1 : 1;
    if (a !== b) return a < b ? -1 : 1;
  }
  return left.length === right.length ? 0 : -1;
}

function compare(left: Semver, right: Semver): number {
  const releaseOrder = Number(left.prerelease.length === 0) - Number(right.prerelease.length === 0);
  return (
    compareIdentifiers(left.numbers, right.numbers) ||
    releaseOrder ||
    compareIdentifiers(left.prerelease, right.prerelease)
  );
}

function inThree(text: string): string[] {
  const [major, rest] = cut(text, '.');
  return rest === undefined ? [major] : [major, ...(cut(rest, '.') as string[])];
}

function numberProblem(digits: string, what: string): string | undefined {
  if (/^0./.test(digits)) return `${what} must not contain leading zeroes ${goQuote(digits)}`;
  if (digits !== '' && digits.length <= 20 && BigInt(digits) < 2n ** 64n) return undefined;
  return `strconv.ParseUint: parsing ${goQuote(digits)}: ${digits === '' ? 'invalid syntax' : 'value out of range'}`;
}

function* problems(numbers: string[], prerelease: string[], build: string[]): Generator<string | undefined> {
  for (const [index, text] of numbers.entries()) {
    const name = NUMBER_NAMES[index] as string;
    if (/\D/.test(text)) yield `Invalid character(s) found in ${name} number ${goQuote(text)}`;
    yield numberProblem(text, `${name.charAt(0).toUpperCase()}${name.slice(1)} number`);
  }
  for (const text of prerelease) {
    if (text === '') yield 'Prerelease is empty';
    if (/[^\da-z-]/i.test(text)) yield `Invalid character(s) found in prerelease ${goQuote(text)}`;
    if (!/\D/.test(text)) yield numberProblem(text, 'Numeric PreRelease version');
  }
  for (const text of build) {
    if (text === '') yield 'Build meta data is empty';
    if (/[^\da-z-]/i.test(text)) yield `Invalid character(s) found in build meta data ${goQuote(text)}`;
  }
}

/** The rules and messages are those of blang/semver, which upstream uses. */
function parseStrictly(text: string): Semver | CelError {
  if (text === '') return new CelError('Version string empty');
  const [major = '', minor = '', rest] = inThree(text);
  if (rest === undefined) return new CelError('No Major.Minor.Patch elements found');
  const [beforeBuild, build] = cut(rest, '+');
  const [patch, prerelease] = cut(beforeBuild, '-');
  const [numbers, identifiers] = [[major, minor, patch], prerelease?.split('.') ?? []];
  for (const problem of problems(numbers, identifiers, build?.split('.') ?? []))
    if (problem) return new CelError(problem);
  return new Semver(
    numbers.map(BigInt),
    identifiers.map((part) => (/\D/.test(part) ? part : BigInt(part))),
    text.length,
  );
}

/** Normalizing drops a leading `v` and leading zeros, and fills in a missing minor and patch. */
function parseSemver(text: string, normalize: boolean): Semver | CelError {
  if (!normalize) return parseStrictly(text);
  const parts = inThree(text.replace(/^v/, '')).map((part) =>
    part.length > 1 ? part.replace(/^0+/, '').replace(/^(?!\d)/, '0') : part,
  );
  if (parts.length < 3 && /[+-]/.test(parts.at(-1) as string))
    return new CelError('short version cannot contain PreRelease/Build meta data');
  return parseStrictly([...parts, '0', '0'].slice(0, 3).join('.'));
}

export const semverLibrary: readonly Overload[] = [
  func('semver', [string], semverType, parseStrictly, scansOnce),
  func('semver', [string, bool], semverType, parseSemver, scansOnce),
  func('isSemver', [string], bool, (text: string) => parseStrictly(text) instanceof Semver, scansOnce),
  func(
    'isSemver',
    [string, bool],
    bool,
    (text: string, normalize: boolean) => parseSemver(text, normalize) instanceof Semver,
    scansOnce,
  ),
  ...comparisons(semverType, compare),
  ...NUMBER_NAMES.map((name, index) =>
    method(name, [semverType], types.int, ({ numbers }: Semver) => int(BigInt.asIntN(64, numbers[index] as bigint))),
  ),
];
