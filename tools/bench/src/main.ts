import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificates, program, ROOT, stopAll } from '@usher/testing';
import { Argument, Command, Option } from 'commander';
import { describeMachine } from './machine.ts';
import { inTurn } from './numbers.ts';
import { plot } from './plot.ts';
import { resultText, targetsText, withFigures, type Result } from './report.ts';
import { WrongVerdict, type Effort, type Findings } from './section.ts';
import { apiserver } from './sections/apiserver.ts';
import { check, checkMany, diff } from './sections/authoring.ts';
import { authorization } from './sections/authorization.ts';
import { cel } from './sections/cel.ts';
import { cluster } from './sections/cluster.ts';
import { costly } from './sections/costly.ts';
import { crowded } from './sections/crowded.ts';
import { images } from './sections/images.ts';
import { gatekeeper } from './sections/gatekeeper.ts';
import { kyverno } from './sections/kyverno.ts';
import { decisions } from './sections/decisions.ts';
import { largeRepository } from './sections/large-repository.ts';
import { mixed } from './sections/mixed.ts';
import { policies } from './sections/policies.ts';
import { repository } from './sections/repository.ts';
import { rules } from './sections/rules.ts';
import { policyCount, reload, size } from './sections/scale.ts';
import { shadow } from './sections/shadow.ts';
import { soak } from './sections/soak.ts';
import { swap } from './sections/swap.ts';
import { wasm } from './sections/wasm.ts';
import { webhook } from './sections/webhook.ts';
import { workers } from './sections/workers.ts';

const SECTIONS = [
  ...[rules, apiserver, workers, policies, kyverno, gatekeeper, images, webhook, wasm, authorization, cel],
  ...[
    mixed,
    policyCount,
    reload,
    largeRepository,
    repository,
    size,
    soak,
    costly,
    crowded,
    decisions,
    swap,
    shadow,
    cluster,
    diff,
    check,
    checkMany,
  ],
];

const FULL: Effort = { rounds: 3, seconds: 2, warmUpSeconds: 2, share: 1 };
const QUICK: Effort = { rounds: 1, seconds: 1, warmUpSeconds: 1, share: 0.02 };

function writeManual(machine: string, results: readonly Result[]): void {
  const page = join(ROOT, 'docs/performance.md');
  const figures = [
    `One run on ${machine}`,
    '![CPU for one review, and Pod creates a second, of Usher and its peers](performance.svg)',
    '### Targets',
    targetsText(results.flatMap(({ targets = [] }) => targets)),
    ...results.map(resultText),
  ];
  writeFileSync(page, withFigures(readFileSync(page, 'utf8'), figures.join('\n\n')));
  writeFileSync(join(ROOT, 'docs/performance.svg'), plot(results.flatMap(({ chart }) => chart ?? [])));
}

async function main(names: string[], options: { quick?: true; write?: true }): Promise<void> {
  if (process.platform !== 'linux') throw new Error('the benchmark reads /proc, and so needs Linux');
  if (options.write && names.length > 0) throw new Error('--write takes the figures of a whole run: name no section');
  const sections = SECTIONS.filter(({ name }) => names.length === 0 || names.includes(name));
  const programs = sections.flatMap((section) => section.programs);
  // Says what to install now, rather than minutes into the run.
  programs.forEach(program);

  const machine = await describeMachine(programs);
  console.log(
    `${machine}${options.quick ? '\nA quick run shows that all works. Its figures are not to be quoted.' : ''}`,
  );
  const bench = { ...(options.quick ? QUICK : FULL), tls: await makeCertificates() };
  // One section's failure must not cost the figures of the others.
  const failures: unknown[] = [];
  const results = await inTurn(sections, async (section) => {
    const findings = await section
      .run(bench)
      .finally(stopAll)
      .catch((error: Error): Findings => {
        failures.push(error);
        return { tables: [[['Not measured'], [error.message.slice(0, 200)]]] };
      });
    const result = { section, ...findings };
    console.log(`\n${resultText(result)}`);
    if (result.targets) console.log(`\n${targetsText(result.targets)}`);
    return result;
  });
  if (options.write) writeManual(machine, results);
  if (failures.length > 0) throw failures.find((each) => each instanceof WrongVerdict) ?? failures[0];
}

// It would add the reading of every public root certificate to the start of each Node.
delete process.env['NODE_EXTRA_CA_CERTS'];

// Leaving by `exit` ends the servers and removes their files.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2));

await new Command('npm run bench --')
  .description('Measure Usher beside its peers. Exits with 1 on a wrong verdict, and with 2 if it cannot run.')
  .addArgument(new Argument('[sections...]', 'all of them by default').choices(SECTIONS.map(({ name }) => name)))
  .option('--quick', 'run everything briefly')
  .addOption(new Option('--write', 'put the figures and the plot in docs/performance.md').conflicts('quick'))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .action(main)
  .parseAsync()
  .catch((error: Error) => {
    console.error(`bench: ${error.message}`);
    process.exit(error instanceof WrongVerdict ? 1 : 2);
  });
