import { once } from 'node:events';
import {
  check,
  describeProblem,
  OPERATIONS,
  printLines,
  REPORT_FORMATS,
  type CheckOptions,
  type ReportFormat,
} from '@usher/authoring';
import {
  clusterFlags,
  clusterObjectsFlag,
  configurationFlags,
  nowFlag,
  offlineOutsideFlags,
  readSecretsFlag,
} from '@usher/service';
import { InvalidArgumentError, type Command } from 'commander';
import { outputOption } from '../output-flag.ts';

function parseOperation(text: string): string {
  const operation = OPERATIONS.find((each) => each === text.toUpperCase());
  if (!operation)
    throw new InvalidArgumentError('Give CREATE, UPDATE or DELETE. For CONNECT, check an AdmissionReview.');
  return operation;
}

/** Results are printed this many characters at a time. */
const PRINT_AT = 16 * 1024;

async function run(files: string[], options: CheckOptions & { output: ReportFormat }): Promise<void> {
  const writer = REPORT_FORMATS[options.output]();
  let text = '';
  const print = async (): Promise<void> => {
    const hasRoom = process.stdout.write(text);
    text = '';
    if (!hasRoom) await once(process.stdout, 'drain');
  };
  const conclusion = await check(files, options, {
    onResult: (result) => ((text += writer.result(result)).length >= PRINT_AT ? print() : undefined),
    progress: (resource, count) => void process.stderr.write(printLines([`${resource}: ${count} checked`])),
  });
  const { summary, problems, warnings } = conclusion;
  process.exitCode = summary.errors ? 2 : summary.denied ? 1 : 0;
  // The runner reads commands from standard error too, and the report has these, escaped.
  if (options.output !== 'github') process.stderr.write(printLines([...warnings, ...problems].map(describeProblem)));
  process.stdout.write(text + writer.end(conclusion));
}

export function configure(command: Command): void {
  configurationFlags(command);
  nowFlag(command);
  clusterFlags(command);
  clusterObjectsFlag(command);
  offlineOutsideFlags(command);
  readSecretsFlag(command);
  command
    .argument('[files...]', 'objects or AdmissionReviews: files, directories, or - for standard input')
    .option('--operation <name>', 'CREATE, UPDATE or DELETE (default: CREATE)', parseOperation)
    .option('--old-object <path>', 'the objects that are updated, paired by kind, namespace and name')
    .option('--user <name>', 'who asks (default: usher-check)')
    .option('--group <name>', "one of the user's groups; repeat it for more", (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .option('-n, --namespace <name>', 'for objects that name none; in an audit, the only one to read')
    .option('--call-webhooks', 'call the webhooks that match, as a dry run')
    .option('--explain', 'show why each policy matched or did not, and the values in failed expressions')
    .addOption(outputOption(Object.keys(REPORT_FORMATS)))
    .addHelpText(
      'after',
      `
Exits with 1 if anything is denied, and with 2 if any input could not be judged.

Examples:
  usher check --policies examples/policies examples/reviews/denied.json
  helm template ./chart | usher check --policies examples/policies -
  usher check --policies examples/policies --kubeconfig ~/.kube/config`,
    )
    .action(run);
}
