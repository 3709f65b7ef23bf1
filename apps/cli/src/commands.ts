import type { Command } from 'commander';

export interface CommandEntry {
  readonly name: string;
  readonly group: string;
  readonly summary: string;
  load(): Promise<{ configure(command: Command): void }>;
}

type Row = [name: string, summary: string, load: CommandEntry['load']];

const group = (heading: string, rows: Row[]): CommandEntry[] =>
  rows.map(([name, summary, load]) => ({ name, group: heading, summary, load }));

export const COMMANDS: readonly CommandEntry[] = [
  ...group('Services:', []),
  ...group("Authors' tools:", []),
  ...group("Operators' tools:", [
    ['certs', 'Make and rotate a CA and a serving certificate', () => import('./commands/certs.ts')],
  ]),
];
