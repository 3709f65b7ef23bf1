import { githubProblems, printLines, refusedLines, sarifProblems, unknownFields } from '@usher/authoring';
import { counted } from '@usher/basics';
import { describeHooks } from '@usher/dialects';
import { wasmPoliciesOf } from '@usher/dialects/kubewarden';
import { compareProblems, isError, type Loaded, type Problem } from '@usher/manifests';
import {
  CommandError,
  configurationFlags,
  moduleFlags,
  nowFlag,
  registryFlags,
  type ConfigurationOptions,
} from '@usher/service';
import { findUnreadPolicies, loadConfiguration, renderProblems } from '@usher/sources';
import type { ModuleSettings } from '@usher/wasm';
import type { Command } from 'commander';
import { outputOption } from '../output-flag.ts';

const FORMATS = ['text', 'json', 'sarif', 'github'] as const;

interface LintOptions extends ConfigurationOptions, ModuleSettings {
  output: (typeof FORMATS)[number];
  strict?: boolean;
  listPassedOver?: boolean;
}

/** Fetches each module and lets it judge its settings, as a load would. */
async function wasmProblems(loaded: Loaded, settings: ModuleSettings): Promise<Problem[]> {
  if (wasmPoliciesOf(loaded.partial).length === 0) return [];
  const { createWasmLoader } = await import('@usher/wasm');
  return (await createWasmLoader(settings).resolve(loaded)).problems;
}

function asText(problems: Problem[], { partial }: Loaded): string {
  if (problems.length === 0) {
    const objects = partial.resources.length + (partial.authorization ? 1 : 0);
    return `No problems in ${counted(objects, 'object')}.\n`;
  }
  const errors = problems.filter(isError).length;
  return `${renderProblems(problems)}\n${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}.\n`;
}

function passedOverText({ passedOver }: Loaded, { listPassedOver }: LintOptions): string {
  if (passedOver.length === 0) return '';
  const total = `Passed over: ${passedOver.length} ${passedOver.length === 1 ? 'document or path' : 'documents and paths'}.`;
  if (!listPassedOver) return `${total} --list-passed-over says which.\n`;
  return printLines([
    total,
    ...passedOver.map(({ file, line, reason }) => `  ${file}${line ? `:${line}` : ''}: ${reason}`),
  ]);
}

async function lint(paths: string[], options: LintOptions): Promise<void> {
  const manifests = [...(options.manifests ?? []), ...paths];
  if (
    manifests.length === 0 &&
    !options.policies &&
    !options.admissionControlConfigFile &&
    !options.authorizationConfig
  ) {
    throw new CommandError(
      'nothing to lint: give a path, --policies, --manifests, --admission-control-config-file or --authorization-config',
    );
  }
  const loaded = await loadConfiguration({ ...options, manifests });
  const unread = await findUnreadPolicies({ ...options, manifests });
  const problems = [
    ...loaded.problems,
    ...unread,
    ...unknownFields(loaded),
    ...(await wasmProblems(loaded, options)),
  ].sort(compareProblems);

  const { passedOver, refused } = loaded;
  // One policy may be a hook in each half of the chain.
  const hooks = options.policies ? describeHooks(loaded.partial) : [];
  const running = new Set(hooks.map(({ source, configuration, name }) => `${source.kind} ${configuration} ${name}`))
    .size;
  const report = {
    problems,
    ...(options.policies && { policies: { running, refused }, passedOverCount: passedOver.length }),
    ...(options.listPassedOver && { passedOver }),
  };
  if (options.output === 'json') process.stdout.write(`${JSON.stringify(report, null, 2)}\n`);
  else if (options.output === 'github') process.stdout.write(githubProblems(problems, 'usher/lint'));
  else if (options.output === 'sarif')
    process.stdout.write(sarifProblems(problems, 'usher/lint', loaded.unreadable ? problems.filter(isError) : []));
  else if (!loaded.unreadable)
    process.stdout.write(
      asText(problems, loaded) + printLines(refusedLines(running, refused)) + passedOverText(loaded, options),
    );
  if (loaded.unreadable) throw new CommandError(renderProblems(problems.filter(isError)).trimEnd());
  if (options.strict ? problems.length > 0 : problems.some(isError)) process.exitCode = 1;
}

export function configure(command: Command): void {
  for (const addFlags of [configurationFlags, nowFlag, registryFlags, moduleFlags]) addFlags(command);
  command
    .argument('[paths...]', 'manifest files or directories, read together with --manifests')
    .addOption(outputOption(FORMATS))
    .option('--api-policies', "Usher also runs the cluster's own policies, so an exception may name one of those")
    .option('--list-passed-over', 'list what --policies did not take, and why')
    .option('--strict', 'exit with 1 for warnings too')
    .addHelpText('after', '\nExample:\n  usher lint --policies examples/policies')
    .action(lint);
}
