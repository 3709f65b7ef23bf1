import { setFlagsFromString } from 'node:v8';
import { describeProblem, diffText, diffTraffic, printLines, type DiffOptions } from '@usher/authoring';
import { stringifyJson } from '@usher/json';
import {
  clusterFlags,
  clusterObjectsFlag,
  collect,
  nowFlag,
  treatmentFlags,
  parseCount,
  readSecretsFlag,
} from '@usher/service';
import type { Command } from 'commander';
import { outputOption } from '../output-flag.ts';

/** A file that is no recording would otherwise be printed line by line. */
const MAX_PROBLEMS_SHOWN = 100;

export function configure(command: Command): void {
  command
    .argument('<traffic...>', 'recordings with one AdmissionReview a line: files, directories, or - for standard input')
    .option('--policies <path>', 'the repository in force; may repeat', collect)
    .option('--manifests <dir>', 'the manifests in force; may repeat', collect)
    .option('--admission-control-config-file <file>', "the same, from kube-apiserver's AdmissionConfiguration")
    .option('--candidate-policies <path>', 'the repository that would replace them; may repeat', collect)
    .option('--candidate <dir>', 'the manifests that would replace them; may repeat', collect);
  treatmentFlags(command);
  nowFlag(command);
  clusterFlags(command);
  clusterObjectsFlag(command);
  readSecretsFlag(command);
  command
    .option('--examples <count>', 'how many requests to show for each change', parseCount, 3)
    .addOption(outputOption())
    .addHelpText(
      'after',
      `
Exits with 1 if any answer would change.

Example:
  usher diff --policies policies --candidate-policies policies-next traffic.jsonl`,
    )
    .action(async (traffic: string[], options: DiffOptions & { output: string }) => {
      // Nothing outlives its review, but over a long run V8 would trade tens of MiB for fewer collections.
      setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=20');
      let problems = 0;
      const report = await diffTraffic(traffic, options, (problem) => {
        if (problems++ < MAX_PROBLEMS_SHOWN) process.stderr.write(printLines([describeProblem(problem)]));
      });
      process.stdout.write(options.output === 'json' ? `${stringifyJson(report, 2)}\n` : diffText(report));
      process.exitCode = report.summary.errors ? 2 : report.summary.different ? 1 : 0;
    });
}
