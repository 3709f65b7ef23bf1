/** Inclusive ranges of code points, sorted and apart. */
export type Ranges = readonly (readonly [number, number])[];

export type Pattern =
  | { readonly kind: 'class'; readonly ranges: Ranges }
  | { readonly kind: 'start' | 'end' }
  | { readonly kind: 'sequence' | 'choice'; readonly parts: readonly Pattern[] }
  | Repeat;

export interface Repeat {
  readonly kind: 'repeat';
  readonly body: Pattern;
  readonly min: number;
  readonly max: number;
  readonly lazy: boolean;
}

/** RE2 refuses repeats that multiply to more than 1,000, and a pattern within this size has none. */
const MAX_SIZE = 1000;
const MAX_DEPTH = 100;
const LAST_CODE_POINT = 0x10ffff;

/** From pairs of characters: `09az`. */
function spans(pairs: string): Ranges {
  return Array.from({ length: pairs.length / 2 }, (_, i) => [pairs.charCodeAt(2 * i), pairs.charCodeAt(2 * i + 1)]);
}

const PERL_CLASSES: Readonly<Record<string, string>> = { d: '09', s: '\t\n\f\r  ', w: '09AZ__az' };
const CONTROLS: Readonly<Record<string, number>> = { a: 7, t: 9, n: 10, v: 11, f: 12, r: 13 };

function merged(ranges: Ranges): Ranges {
  const result: [number, number][] = [];
  for (const [low, high] of ranges.toSorted((left, right) => left[0] - right[0])) {
    const last = result.at(-1);
    if (last && low <= last[1] + 1) last[1] = Math.max(last[1], high);
    else result.push([low, high]);
  }
  return result;
}

function complement(ranges: Ranges): Ranges {
  const gaps = [...ranges, [LAST_CODE_POINT + 1] as const].map(
    ([low], i) => [(ranges[i - 1]?.[1] ?? -1) + 1, low - 1] as const,
  );
  return gaps.filter(([low, high]) => low <= high);
}

function sizeOf(pattern: Pattern): number {
  if ('parts' in pattern) return pattern.parts.reduce((size, part) => size + sizeOf(part), 1);
  if (pattern.kind !== 'repeat') return 1;
  return 1 + sizeOf(pattern.body) * Math.max(1, pattern.max === Infinity ? pattern.min : pattern.max);
}

function canBeEmpty(pattern: Pattern): boolean {
  if (pattern.kind === 'sequence') return pattern.parts.every(canBeEmpty);
  if (pattern.kind === 'choice') return pattern.parts.some(canBeEmpty);
  return pattern.kind === 'repeat' ? pattern.min === 0 || canBeEmpty(pattern.body) : pattern.kind !== 'class';
}

class Unsupported {}

/**
 * Reads the part of RE2's syntax that most policies use. Gives undefined for the rest (flags, `\b`, `\p`, named
 * groups, POSIX classes, large repeats) and for every mistake, so re2js alone decides what is invalid.
 */
export function parsePattern(source: string): Pattern | undefined {
  if (source.length > MAX_SIZE * 4) return undefined;
  try {
    const parser = new PatternParser(source);
    const pattern = parser.choice(0);
    return parser.atEnd && sizeOf(pattern) <= MAX_SIZE ? pattern : undefined;
  } catch (thrown) {
    if (thrown instanceof Unsupported) return undefined;
    throw thrown;
  }
}

class PatternParser {
  private position = 0;

  constructor(private readonly source: string) {}

  get atEnd(): boolean {
    return this.position === this.source.length;
  }

  choice(depth: number): Pattern {
    if (depth > MAX_DEPTH) throw new Unsupported();
    const choices: Pattern[] = [];
    do {
      const parts: Pattern[] = [];
      while (!this.atEnd && !this.sees('|') && !this.sees(')')) parts.push(this.repeated(this.atom(depth)));
      choices.push({ kind: 'sequence', parts });
    } while (this.accept('|'));
    return choices.length === 1 ? (choices[0] as Pattern) : { kind: 'choice', parts: choices };
  }

  private sees(text: string): boolean {
    return this.source.startsWith(text, this.position);
  }

  private accept(text: string): boolean {
    const seen = this.sees(text);
    if (seen) this.position += text.length;
    return seen;
  }

  private match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.source);
    if (found) this.position = pattern.lastIndex;
    return found;
  }

  private repeated(body: Pattern): Pattern {
    const found = this.match(/[*+?]|\{(0|[1-9]\d{0,2})(,)?(0|[1-9]\d{0,2})?\}/y);
    if (!found) return body;
    const [operator, from, comma, to] = found;
    const min = Number(from ?? (operator === '+' ? 1 : 0));
    const max = operator === '?' ? 1 : from !== undefined && !comma ? min : Number(to ?? Infinity);
    if (max < min || (to !== undefined && !comma) || sizeOf(body) * min > MAX_SIZE) throw new Unsupported();
    // Engines differ on which match such a loop prefers, and `{0}` would hide a repeat that RE2 refuses.
    if ((max > 1 && canBeEmpty(body)) || max === 0) throw new Unsupported();
    return { kind: 'repeat', body, min, max, lazy: this.accept('?') };
  }

  private atom(depth: number): Pattern {
    if (this.accept('(?:') || this.accept('(')) {
      const inner = this.choice(depth + 1);
      if (!this.accept(')')) throw new Unsupported();
      return inner;
    }
    if (this.accept('^') || this.accept('\\A')) return { kind: 'start' };
    if (this.accept('$') || this.accept('\\z')) return { kind: 'end' };
    if (this.accept('.')) return { kind: 'class', ranges: complement(spans('\n\n')) };
    if (this.accept('[')) return { kind: 'class', ranges: this.bracketed() };
    if (this.match(/[*+?{]/y)) throw new Unsupported();
    const ranges = this.perlClass();
    if (ranges) return { kind: 'class', ranges };
    const code = this.character();
    return { kind: 'class', ranges: [[code, code]] };
  }

  private perlClass(): Ranges | undefined {
    const letter = this.match(/\\([dsw])/iy)?.[1];
    if (letter === undefined) return undefined;
    const ranges = spans(PERL_CLASSES[letter.toLowerCase()] as string);
    return letter < 'a' ? complement(ranges) : ranges;
  }

  private character(): number {
    const [, control, punctuation, plain] = this.match(/\\([atnvfr])|\\([ -/:-@[-`{-~])|([^\\\p{Cs}])/uy) ?? [];
    const code = control ? CONTROLS[control] : (punctuation ?? plain)?.codePointAt(0);
    if (code === undefined) throw new Unsupported();
    return code;
  }

  private bracketed(): Ranges {
    const negated = this.accept('^');
    const ranges: (readonly [number, number])[] = [];
    do {
      if (this.sees('[:')) throw new Unsupported();
      const perl = this.perlClass();
      if (perl) {
        ranges.push(...perl);
        continue;
      }
      const low = this.character();
      const high = !this.sees('-]') && this.accept('-') ? this.character() : low;
      if (high < low) throw new Unsupported();
      ranges.push([low, high]);
    } while (!this.accept(']'));
    return negated ? complement(merged(ranges)) : merged(ranges);
  }
}
