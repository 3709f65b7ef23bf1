import { readFileSync, statSync } from 'node:fs';
import { printable } from '@usher/basics';
import { MAX_MANIFEST_FILE_BYTES, type Problem } from '@usher/manifests';

const WIDTH = 120;

function readLines(file: string): string[] {
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MAX_MANIFEST_FILE_BYTES) return [];
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).split(/\r\n?|\n/);
  } catch {
    // The problem is then shown without its line.
    return [];
  }
}

/** The line, or the part of a long one around the column, with a caret under it. */
function excerpt(text: string, { line, column }: Problem): string[] {
  const start = text.length > WIDTH ? Math.max(0, column - 1 - WIDTH / 2) : 0;
  const before = (start > 0 ? '…' : '') + text.slice(start, column - 1);
  const after = text.slice(column - 1, start + WIDTH) + (text.length > start + WIDTH ? '…' : '');
  const gutter = String(line).padStart(5);
  return [`${gutter} | ${before}${after}`, `${' '.repeat(gutter.length)} | ${' '.repeat([...before].length)}^`];
}

/** Problems as a person reads them: the line, a caret and what to do. Reads the files for their lines. */
export function renderProblems(problems: Problem[]): string {
  const files = new Map<string, string[]>();
  const blocks = problems.map((problem) => {
    const { file, line, column, severity, field, message, hint } = problem;
    if (!files.has(file)) files.set(file, readLines(file));
    const text = files.get(file)?.[line - 1];
    const lines = [
      `${file}:${line}:${column}: ${severity}: ${field && `${field}: `}${message.replaceAll('\n', '\\n')}`,
      ...(text ? excerpt(text, problem) : []),
      ...(hint ? [`      = ${hint}`] : []),
    ];
    return `${lines.map(printable).join('\n')}\n`;
  });
  return blocks.join('\n');
}
