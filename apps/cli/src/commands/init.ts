import { join } from 'node:path';
import { LEVELS, repositoryFiles, writeRepository, type Level } from '@usher/starter';
import { Option, type Command } from 'commander';

export function configure(command: Command): void {
  command
    .argument('<dir>', 'where to write; no file that is there already is replaced')
    .addOption(new Option('--pod-security <level>', 'write the Pod Security Standards as policies').choices(LEVELS))
    .addHelpText('after', '\nExample:\n  usher init admission --pod-security restricted')
    .action((folder: string, { podSecurity }: { podSecurity?: Level }) => {
      const files = repositoryFiles(podSecurity);
      writeRepository(folder, files);
      process.stdout.write(`Wrote ${files.size} files. ${join(folder, 'README.md')} says what to run next.\n`);
    });
}
