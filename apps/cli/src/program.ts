import { runCommand, UsherCommand } from '@usher/service/command';
import type { Command } from 'commander';
// eslint-disable-next-line @nx/enforce-module-boundaries -- the root package.json belongs to no project
import { version } from '../../../package.json';

export interface CommandEntry {
  readonly name: string;
  readonly group: string;
  readonly summary: string;
  load(): Promise<{ configure(command: Command): void }>;
}

/** `argv` is as in `process.argv`. */
export async function runProgram(commands: readonly CommandEntry[], argv: readonly string[]): Promise<void> {
  const program = new UsherCommand('usher')
    .description('Admission and authorization for Kubernetes, configured from files.')
    .version(version)
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for the flags)')
    .addHelpText(
      'after',
      `
Every flag can also be set in the environment: USHER_LOG_LEVEL stands for --log-level.
Exit codes: 0 for success, 1 for a finding, 2 when the command could not do its work.

Example:
  usher serve --policies examples/policies`,
    );

  // Only the command that is named is loaded, so that an author's tool does not wait for the servers' code.
  const [first, second] = argv.slice(2);
  const named = first === 'help' ? second : first;
  for (const { name, group, summary, load } of commands) {
    const command = program.command(name).description(summary).helpGroup(group);
    if (name === named) (await load()).configure(command);
  }

  await runCommand(program, argv);
}
