// Gives each project its cached lint, typecheck and test targets, so that a project.json only names and tags it.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const TEST_CODE = /\.test\.ts$|test-support.*\.ts$/;
/** A test that starts the command, or reads files of the checkout, depends on more than its imports show. */
const REACHES_OUTSIDE = /\b(runUsher|startUsher|usherPath|ROOT)\b|['"`](examples|docs|deploy|schemas)\//;

function targetsOf(root, workspaceRoot) {
  const files = readdirSync(join(workspaceRoot, root), { recursive: true }).filter((name) => TEST_CODE.test(name));
  const reachesOutside = files.some((name) => REACHES_OUTSIDE.test(readFileSync(join(workspaceRoot, root, name))));
  const target = (command, ...more) => ({ command, cache: true, inputs: ['default', '^default', 'settings', ...more] });
  const test = target(`vitest run --project unit ${root}/`, reachesOutside ? 'product' : 'testing');
  return {
    lint: target(`eslint --max-warnings 0 ${root}`),
    typecheck: target(`node tools/build/typecheck.mjs ${root}`),
    ...(files.some((name) => name.endsWith('.test.ts')) && { test }),
  };
}

export const createNodes = [
  '{apps,libs,tools}/*/project.json',
  (paths, _options, { workspaceRoot }) =>
    paths.map((path) => [
      path,
      { projects: { [dirname(path)]: { targets: targetsOf(dirname(path), workspaceRoot) } } },
    ]),
];
