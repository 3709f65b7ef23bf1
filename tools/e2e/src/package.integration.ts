import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixture, fixturePath, program, ROOT, run, scratch, startNats, startUsher } from '@usher/testing';

async function succeed(command, args, cwd) {
  const { code, stdout, stderr } = await run(command, args, { cwd });
  expect(code, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

// Under engine-strict, a package that wants a newer Node fails the install instead of printing a warning.
const npm = (args, cwd) => succeed(program('npm'), [...args, '--prefer-offline', '--no-audit', '--engine-strict'], cwd);
const git = (args, cwd) =>
  succeed(program('git'), ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], cwd);

/** The working tree as a repository of its own, so that edits are tested before they are committed. */
async function freshRepository() {
  const folder = scratch();
  const listed = async (...flags) => (await git(['ls-files', '-z', ...flags], ROOT)).split('\0').filter(Boolean);
  const deleted = new Set(await listed('--deleted'));
  for (const file of await listed('--cached', '--others', '--exclude-standard')) {
    if (!deleted.has(file)) cpSync(join(ROOT, file), join(folder, file));
  }
  for (const step of [['init'], ['add', '.'], ['commit', '-m', 'Package']]) await git(step, folder);
  return folder;
}

const SOURCES = {
  'the tarball of npm pack': async (repository) => {
    symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
    return join(repository, (await npm(['pack'], repository)).trim().split('\n').at(-1));
  },
  'a git URL': (repository) => `git+${pathToFileURL(repository)}`,
};

const examplesOf = (page) =>
  [...readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/```ts\n([^]*?)```/g)].map(([, code]) => code);

describe.each(Object.keys(SOURCES))('installed from %s', (source) => {
  const manifests = scratch({ 'pods.yaml': fixture('pod-security.yaml') });
  const project = scratch({ 'package.json': '{"type": "module"}' });
  const usher = join(project, 'node_modules/.bin/usher');

  beforeAll(async () => {
    await npm(['install', await SOURCES[source](await freshRepository())], project);
  }, 600_000);

  test('usher check judges the two reviews', async () => {
    const check = async (name) =>
      (await run(usher, ['check', '--manifests', manifests, fixturePath(name)], { cwd: project })).code;
    expect([await check('pod-allowed.json'), await check('pod-denied.json')]).toEqual([0, 1]);
  });

  test('usher serve judges the two reviews', async () => {
    await using server = await startUsher(['serve', '--manifests', manifests], { cwd: project, path: usher });
    const allows = async (name) => (await server.call('/validate', { body: fixture(name) })).body.response.allowed;
    expect([await allows('pod-allowed.json'), await allows('pod-denied.json')]).toEqual([true, false]);
  });

  test('a watcher reaches NATS with the bundled client, whose licences are there', async () => {
    await using nats = await startNats();
    const args = ['watcher', '--manifests', manifests, '--nats-url', nats.url];
    await using watcher = await startUsher(args, { cwd: project, path: usher });
    await expect.poll(() => watcher.logs().map(({ msg }) => msg)).toContain('committed');
    expect(readFileSync(join(project, 'node_modules/usher/dist/licenses.txt'), 'utf8')).toContain('@nats-io/nuid');
  });

  test("the manual's examples and a program for the first release type-check, and run", async () => {
    const [engine, cel, authorizer] = examplesOf('library.md');
    const misuse = "import { compile } from 'usher/cel';\n// @ts-expect-error The types are real.\ncompile(1, 2);\n";
    const first = readFileSync(join(import.meta.dirname, 'test-support/first-release-program.ts'), 'utf8');
    const files = {
      'engine.ts': engine,
      'cel.ts': cel,
      'authorizer.ts': authorizer,
      'misuse.ts': misuse,
      'first.ts': first,
    };
    const inputs = { 'policies.yaml': fixture('pod-security.yaml'), 'review.json': fixture('pod-denied.json') };
    for (const [name, text] of Object.entries({ ...files, ...inputs })) writeFileSync(join(project, name), text);

    const flags = ['--strict', '--module', 'nodenext', '--target', 'es2022'];
    await succeed(join(ROOT, 'node_modules/.bin/tsc'), [...flags, ...Object.keys(files)], project);
    expect(await succeed(process.execPath, ['engine.js'], project)).toMatch(/^false ValidatingAdmissionPolicy '/);
    expect(await succeed(process.execPath, ['cel.js'], project)).toBe('true\n');
    expect(await succeed(process.execPath, ['first.js'], project)).toBe(
      'true Fail\nfalse ValidatingAdmissionPolicy matched 1\nDeny\n',
    );
  });
});
