// Gives each project its cached lint, typecheck and test targets, so that a project.json only names and tags it.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const TEST_CODE = /\.test\.ts$|test-support.*\.ts$/;
/** Tests depend on more than their imports show: by these signs, on the whole command or on files of the checkout. */
const HIDDEN_INPUTS = [
  [/\b(runUsher|startUsher|usherPath|ROOT)\b/, 'command'],
  [/README\.md/, '{workspaceRoot}/README.md'],
  ...['deploy', 'docs', 'examples', 'schemas'].map((name) => [
    new RegExp(`['"\`/]${name}['"\`/]`),
    `{workspaceRoot}/${name}/**/*`,
  ]),
];

function targetsOf(root, workspaceRoot) {
  const files = readdirSync(join(workspaceRoot, root), { recursive: true }).filter((name) => TEST_CODE.test(name));
  const code = files.map((name) => readFileSync(join(workspaceRoot, root, name), 'utf8')).join('\n');
  const hidden = HIDDEN_INPUTS.filter(([sign]) => sign.test(code)).map(([, input]) => input);
  const target = (command, ...more) => ({ command, cache: true, inputs: ['default', '^default', 'settings', ...more] });
  const test = target(`vitest run --project unit ${root}/`, 'testing', ...hidden);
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
