export interface Issue {
  /** In UTF-16 units from the start of the expression. */
  readonly offset: number;
  /** From 1, within the expression. The column counts code points. */
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

/** Thrown to end a compilation that cannot go on, once its issue is reported. */
export class Abandoned {}

/** Both as in cel-go. */
const MAX_REPORTED = 100;
const MAX_SNIPPET_LENGTH = 16_384;

export class IssueList {
  private readonly found: { offset: number; message: string }[] = [];
  count = 0;

  constructor(private readonly source: string) {}

  add(offset: number, message: string): void {
    if (this.count++ < MAX_REPORTED) this.found.push({ offset, message });
  }

  abandon(offset: number, message: string): never {
    this.add(offset, message);
    throw new Abandoned();
  }

  sorted(): Issue[] {
    return this.found
      .toSorted((left, right) => left.offset - right.offset)
      .map(({ offset, message }) => {
        const lines = this.source.slice(0, offset).split('\n');
        return { offset, line: lines.length, column: [...(lines.at(-1) as string)].length + 1, message };
      });
  }

  /** As cel-go prints them. */
  display(): string {
    const lines = this.source.split('\n');
    const texts = this.sorted().map(
      ({ line, column, message }) => `ERROR: <input>:${line}:${column}: ${message}${snippet(lines[line - 1], column)}`,
    );
    if (this.count > MAX_REPORTED) texts.push(`${this.count - MAX_REPORTED} more errors were truncated`);
    return texts.join('\n');
  }
}

function snippet(line: string | undefined, column: number): string {
  if (line === undefined || line.length > MAX_SNIPPET_LENGTH) return '';
  const isWide = [...line].map((character) => character > '\x7f');
  const dots = isWide.slice(0, column - 1).map((wide) => (wide ? '\uff0e' : '.'));
  return `\n | ${line.replaceAll('\t', ' ')}\n | ${dots.join('')}${isWide[column - 1] ? '\uff3e' : '^'}`;
}
