import { runProgram, type CommandEntry } from '../program.ts';

export const CHECK: CommandEntry = {
  name: 'check',
  group: "Authors' tools:",
  summary: 'Judge objects or reviews by the policies',
  load: () => import('../commands/check.ts'),
};

export const run = (argv: readonly string[]): Promise<void> => runProgram([CHECK], argv);
