import { COMMANDS } from '../commands.ts';
import { runProgram } from '../program.ts';

export const run = (argv: readonly string[]): Promise<void> => runProgram(COMMANDS, argv);

/** For the build, which keeps the bytecode of what has run. */
export async function preload(): Promise<void> {
  await (await import('@usher/service')).preloadHost();
}
