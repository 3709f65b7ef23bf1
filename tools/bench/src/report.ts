import { figure } from './numbers.ts';
import type { Findings, Section, Table, Target } from './section.ts';

export interface Result extends Findings {
  readonly section: Section;
}

const START = '<!-- figures: written by `npm run bench -- --write` -->';
const END = '<!-- end of figures -->';

/** Markdown that reads well in a terminal too. The first column has names, and the others figures. */
function tableText(rows: Table): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: readonly string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? '')[column ? 'padStart' : 'padEnd'](width)).join(' | ')} |`;
  const rule = widths.map((width, column) => (column ? ':' : '').padStart(width, '-'));
  return [...rows.slice(0, 1), rule, ...rows.slice(1)].map(line).join('\n');
}

export function isMet({ value, bound, limit }: Target): boolean {
  return bound === 'at least' ? value >= limit : value <= limit * (bound === 'at most about' ? 1.1 : 1);
}

export function targetsText(targets: readonly Target[]): string {
  const row = (target: Target): string[] => {
    const amount = (value: number): string => figure(value) + (target.unit === '×' ? '' : ' ') + target.unit;
    return [target.what, amount(target.value), `${target.bound} ${amount(target.limit)}`, isMet(target) ? 'yes' : 'NO'];
  };
  return tableText([['What', 'Measured', 'Target', 'Met'], ...targets.map(row)]);
}

export function resultText({ section, tables }: Result): string {
  return [`### ${section.title}`, `${section.method} (\`${section.name}\`)`, ...tables.map(tableText)].join('\n\n');
}

/** The manual's page with other figures between its two marks. */
export function withFigures(page: string, figures: string): string {
  const [start, end] = [page.indexOf(START), page.indexOf(END)];
  if (start < 0 || end < start) throw new Error(`the page needs the lines ${START} and ${END}`);
  return `${page.slice(0, start)}${START}\n\n${figures}\n\n${page.slice(end)}`;
}
