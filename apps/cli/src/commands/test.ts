import {
  describeProblem,
  printLines,
  runSuites,
  testGithub,
  testJunit,
  testText,
  type TestOptions,
} from '@usher/authoring';
import { clusterObjectsFlag, CommandError, configurationFlags, nowFlag, offlineOutsideFlags } from '@usher/service';
import { refusePipes } from '@usher/sources';
import type { Command } from 'commander';
import { outputOption } from '../output-flag.ts';

/** An editor's save is several events. */
const SETTLE_MS = 100;

const FORMATS = { text: testText, junit: testJunit, github: testGithub };

interface Options extends TestOptions {
  output: keyof typeof FORMATS;
  requireCoverage?: boolean;
  watch?: boolean;
}

async function runOnce(paths: string[], options: Options, onPath?: (path: string) => void): Promise<number> {
  const report = await runSuites(paths, options, onPath);
  // The runner reads commands from standard error too, and the report has these, escaped.
  if (options.output !== 'github') {
    process.stderr.write(printLines([...report.warnings, ...report.problems].map(describeProblem)));
  }
  process.stdout.write(FORMATS[options.output](report, options.requireCoverage));
  if (report.problems.length) return 2;
  return report.cases.some(({ failures }) => failures.length) || (options.requireCoverage && report.neverFailed.length)
    ? 1
    : 0;
}

async function runOnChanges(paths: string[], options: Options): Promise<void> {
  await refusePipes(options);
  const { watch } = await import('chokidar');
  const watched = new Set<string>();
  let runs = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;
  const schedule = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => (runs = runs.then(run)), SETTLE_MS);
  };
  const complain = (error: unknown): void => void process.stderr.write(`usher: ${(error as Error).message}\n`);

  async function run(): Promise<void> {
    const needed = [...paths, options.clusterObjects ?? []].flat();
    await runOnce(paths, options, (path) => needed.push(path)).catch(complain);
    const added = [...new Set(needed)].filter((path) => !watched.has(path));
    for (const path of added) watched.add(path);
    if (added.length) {
      const watcher = watch(added, { ignoreInitial: true, ignored: /(^|[\\/])(\.git|node_modules)$/ });
      await new Promise<void>((resolve) => watcher.on('all', schedule).on('error', complain).on('ready', resolve));
    }
    process.stderr.write('Watching for changes. Press Ctrl-C to stop.\n\n');
  }
  await (runs = run());
}

export function configure(command: Command): void {
  configurationFlags(command);
  nowFlag(command);
  clusterObjectsFlag(command);
  offlineOutsideFlags(command);
  command
    .argument('[paths...]', 'suites, or directories to search for them (default: --policies and --manifests)')
    .option('--call-webhooks', 'call the webhooks that match, as a dry run')
    .option('--require-coverage', 'fail if there is a validation that no case makes fail')
    .option('--watch', 'run again whenever a suite, a policy or an input changes')
    .addOption(outputOption(Object.keys(FORMATS)))
    .addHelpText(
      'after',
      `
A suite tests the policies in the parent of its own directory, unless it, --policies or --manifests names others.

Example:
  usher test examples/policies`,
    )
    .action(async (given: string[], options: Options) => {
      const paths = given.length ? given : [options.policies ?? [], options.manifests ?? []].flat();
      if (!paths.length) throw new CommandError('give a suite, or a directory that holds suites');
      if (options.watch) await runOnChanges(paths, options);
      else process.exitCode = await runOnce(paths, options);
    });
}
