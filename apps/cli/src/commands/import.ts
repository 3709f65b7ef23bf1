import { importFiles, manifestsText, type Conversion, type ImportFlags } from '@usher/authoring';
import { isError } from '@usher/manifests';
import { renderProblems } from '@usher/sources';
import type { Command } from 'commander';

export function printConversion({ objects, problems }: Conversion): void {
  process.stdout.write(manifestsText(objects));
  process.stderr.write(renderProblems(problems));
  if (problems.some(isError)) process.exitCode = 1;
}

export function configure(command: Command): void {
  command
    .argument('<files...>', 'API objects and their parameters: files, directories, or - for standard input')
    .option('--cluster-objects <file>', 'more objects among which to look for parameters')
    .option('--service-urls', "turn each webhook's Service into its URL inside the cluster")
    .addHelpText(
      'after',
      `
Prints what it can convert. Exits with 1 if it had to leave anything out, and names that.

Example:
  kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings -o yaml | usher import - > policies.yaml`,
    )
    .action(async (files: string[], flags: ImportFlags) => printConversion(await importFiles(files, flags)));
}
