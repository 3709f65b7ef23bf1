import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePort, ROOT, scratch, usherPath } from '@usher/testing';
import { openTerminal } from './test-support/terminal.ts';

interface Step {
  commands: string;
  /** Matches the lines that the page shows below them, or only silence about errors if it shows none. */
  output: RegExp;
}

function stepsOf(page: string): Step[] {
  const pattern = (shown: string): string =>
    shown
      .replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
      .replaceAll('\n…\n', '\n[^]*')
      .replaceAll('…', '.*');
  return [...page.matchAll(/```sh\n([^]*?)\n```(?:\n\n```text\n([^]*?)\n```)?/g)].map(([, commands = '', shown]) => ({
    commands,
    output: shown ? new RegExp(`^${pattern(shown)}$`, 'm') : /^(Wrote .*\n)?$/,
  }));
}

/** Where the page tells its reader that something takes a moment, they would ask again. These change nothing. */
const ONLY_ASKS = /^(export .*\n)?usher (status|show|decisions)\b.*$/;

test('each command of the tutorial prints what the page shows', async () => {
  const port = String(await freePort());
  const page = readFileSync(join(ROOT, 'docs/tutorial.md'), 'utf8').replaceAll(':8443', `:${port}`);
  const [install, cluster, ...steps] = stepsOf(page) as [Step, Step, ...Step[]];
  expect(steps.length).toBeGreaterThan(15);

  // The programs are there already, so this only checks that the page asks for the same ones.
  const installer = readFileSync(join(ROOT, 'tools/testing/install.sh'), 'utf8');
  for (const name of install.commands.split('conda-forge ')[1]!.split(' ')) expect(installer).toContain(`:${name}`);

  // Other tests are using this build, so npm must not make it again.
  const env = { USHER: usherPath(), TMPDIR: scratch(), npm_config_ignore_scripts: 'true' };
  await using first = openTerminal(env);
  first.type(cluster.commands);
  await expect.poll(first.screen, { timeout: 180_000 }).toMatch(cluster.output);

  await using second = openTerminal({ ...env, KUBECACHEDIR: scratch(), USHER_LISTEN: `127.0.0.1:${port}` });
  for (const { commands, output } of steps) {
    if (ONLY_ASKS.test(commands)) {
      await expect.poll(() => second.run(commands), { message: commands, timeout: 60_000 }).toMatch(output);
    } else expect(await second.run(commands), commands).toMatch(output);
    // A reader is slower than the evaluator, which needs a few milliseconds to compile the candidate.
    if (commands !== 'usher show candidate') continue;
    const version = /sha256:\w+/.exec(second.screen())![0];
    await expect.poll(() => second.run(`grep ${version} ../usher.log`)).toContain('trying a candidate');
  }
});
