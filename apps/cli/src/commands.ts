import type { CommandEntry } from './program.ts';
import { CHECK } from './scripts/check.ts';

type Row = [name: string, summary: string, load: CommandEntry['load']];

const group = (heading: string, rows: Row[]): CommandEntry[] =>
  rows.map(([name, summary, load]) => ({ name, group: heading, summary, load }));

export const COMMANDS: readonly CommandEntry[] = [
  ...group('Services:', [
    ['serve', 'Run every service in one process', () => import('./commands/serve.ts')],
    ['watcher', 'Read and validate the files, and publish them to a fleet', () => import('./commands/watcher.ts')],
    ['evaluator', 'Answer reviews', () => import('./commands/evaluator.ts')],
    ['dispatcher', 'Call admission and authorization webhooks', () => import('./commands/dispatcher.ts')],
    ['sandbox', 'Run Wasm policies', () => import('./commands/sandbox.ts')],
    ['auditor', 'Keep a PolicyReport for each stored object', () => import('./commands/auditor.ts')],
    ['aggregator', "Report the fleet's versions, drift and metrics", () => import('./commands/aggregator.ts')],
  ]),
  ...group(CHECK.group, [
    ['init', 'Write a policy repository to start from', () => import('./commands/init.ts')],
    ['lint', 'Validate configuration files', () => import('./commands/lint.ts')],
    [CHECK.name, CHECK.summary, CHECK.load],
    ['test', 'Run test suites of policies', () => import('./commands/test.ts')],
    ['diff', 'Replay recorded reviews through two configurations', () => import('./commands/diff.ts')],
    ['import', 'Turn API objects into static manifests', () => import('./commands/import.ts')],
    ['export', 'Turn static manifests into API objects', () => import('./commands/export.ts')],
  ]),
  ...group("Operators' tools:", [
    ['status', 'Show the live version, the members and drift', () => import('./commands/status.ts')],
    ['show', "List a version's policies, and what it changed", () => import('./commands/show.ts')],
    ['promote', 'Make the candidate of a shadow rollout live', () => import('./commands/promote.ts')],
    ['activate', 'Roll the fleet back or forward to a version', () => import('./commands/activate.ts')],
    ['decisions', 'List or follow denials, warnings and mutations', () => import('./commands/decisions.ts')],
    ['explain', 'Show one decision with all its violations', () => import('./commands/explain.ts')],
    ['registration', 'Print what connects a cluster to Usher', () => import('./commands/registration.ts')],
    ['certs', 'Make and rotate a CA and a serving certificate', () => import('./commands/certs.ts')],
  ]),
];
