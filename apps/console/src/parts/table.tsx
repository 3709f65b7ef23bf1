import type { ComponentChildren, VNode } from 'preact';
import { linkHere } from '../place.ts';
import { count } from '../words.ts';

/** `main` takes the spare width, and leads the row's card on a narrow screen. */
export type Column<Row> = readonly [
  heading: string,
  cell: (row: Row) => ComponentChildren,
  look?: 'main' | 'number' | 'tight',
];

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  /** Keeps a row's elements, and so its selection and focus, while rows come and go around it. */
  keyOf(row: Row): string;
  columns: readonly Column<Row>[];
}

export function Table<Row>({ label, rows, keyOf, columns }: TableProps<Row>): VNode {
  const seen = new Map<string, number>();
  const uniqueKey = (key: string): string => `${seen.set(key, (seen.get(key) ?? 0) + 1).get(key)} ${key}`;
  return (
    <div class="card table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(([heading, , look]) => (
              <th scope="col" class={look}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={uniqueKey(keyOf(row))}>
              {columns.map(([heading, cell, look]) => (
                <td class={look} data-label={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const PAGE_LENGTH = 50;

export function Pager({
  total,
  offset,
  length = PAGE_LENGTH,
}: {
  total: number;
  offset: number;
  length?: number;
}): VNode | null {
  if (total <= length && offset === 0) return null;
  const end = Math.min(offset + length, total);
  return (
    <nav class="pager" aria-label="Pages">
      <span class="quiet">
        {offset < total ? `${count(offset + 1)}–${count(end)}` : 'None'} of {count(total)}
      </span>
      {offset > 0 && (
        <a key="back" class="button" href={linkHere({ offset: Math.max(0, Math.min(offset, total) - length) })}>
          Previous
        </a>
      )}
      {end < total && (
        <a key="on" class="button" href={linkHere({ offset: end })}>
          Next
        </a>
      )}
    </nav>
  );
}
