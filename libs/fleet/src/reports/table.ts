import { printable } from '@usher/basics';

export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}

/** A commit is cut to twelve digits, and any other revision stays as it was given. */
export const shortRevision = (revision = ''): string => revision.replace(/\b([0-9a-f]{12})[0-9a-f]{28,}\b/g, '$1');

export const paragraphs = (...all: (string | false | undefined)[]): string => all.filter(Boolean).join('\n\n');
