// Whatever a script or a dashboard could use of the first release is still there. Its types are in package.integration.ts.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import {
  buildFirstRelease,
  fixture,
  fixturePath,
  fromFirstRelease,
  ROOT,
  run,
  scratch,
  sharedApiServer,
  startUsher,
  until,
  usherPath,
} from '@usher/testing';
import { CHART, helm } from './test-support/chart.ts';

let first: string;
beforeAll(async () => {
  first = await buildFirstRelease();
});

const output = async (path: string, args: string[]) => run(process.execPath, [path, ...args]);
const captures = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, each]) => each);

/** `surfaceOf` lists what one build offers. `expected` is one item, to show that it found the right things. */
async function expectKept(surfaceOf: (path: string) => Promise<string[]>, expected: string): Promise<void> {
  const [before, now] = await Promise.all([surfaceOf(first), surfaceOf(usherPath())]);
  expect(before).toContain(expected);
  expect([...new Set(before)].filter((each) => !now.includes(each))).toEqual([]);
}

/** Each spelling of a flag or an argument, whether it takes a value, its choices and its default. */
async function flagsOf(path: string, command: string[]): Promise<string[]> {
  const { stdout } = await output(path, [...command, '--help']);
  const rows = captures(stdout.replace(/\n {6,}/g, ' '), /^ {2}((?!usher )\S.*)$/gm);
  return rows.flatMap((row) => {
    const [term] = row.split(/ {2,}/);
    const takes = term.includes('<') ? ' VALUE' : '';
    const names = term.startsWith('-') ? captures(term, /(?<![\w<])(--?[\w-]+)/g) : ['argument'];
    const choices = captures(/\(choices: (.*?)(?:default|\))/.exec(row)?.[1] ?? '', /"(.*?)"/g);
    // One that names another flag is prose.
    const defaults = captures(row, /[( ]default:( (?!--)[^)]*)\)$/g).map((value) => ` =${value}`);
    const facts = [takes, ...choices.map((each) => ` ${each}`), ...defaults];
    return names.flatMap((name) => facts.map((fact) => `${command.join(' ')} ${name}${fact}`));
  });
}

test('every command keeps its flags, with their choices and defaults', async () => {
  const subcommandsOf = async (command: string[]) =>
    captures(
      (await output(first, [...command, '--help'])).stdout.replace(/(Options|Examples?):[^]*?(\n\n|$)/g, ''),
      /^ {2}(?!help)([a-z]+) /gm,
    ).map((name) => [...command, name]);
  const commands = [...(await subcommandsOf([])), ...(await subcommandsOf(['certs']))];
  await expectKept(async (path) => {
    const flags: string[] = [];
    for (const command of commands) flags.push(...(await flagsOf(path, command)));
    return flags;
  }, 'certs create --host VALUE');
});

/** The path and type of every value. */
function fieldsOf(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return [`${path} list`, ...value.flatMap((each) => fieldsOf(each, `${path}[]`))];
  if (typeof value !== 'object' || value === null) return [`${path} ${value === null ? 'null' : typeof value}`];
  return Object.entries(value).flatMap(([key, each]) => fieldsOf(each, `${path}.${key}`));
}

const manifests = scratch({ 'pods.yaml': fixture('pod-security.yaml') });
cpSync(join(ROOT, 'examples/policies/default-seccomp.yaml'), join(manifests, 'seccomp.yaml'));
const reviews = ['pod-allowed.json', 'pod-denied.json'];

test('the offline commands keep their exit codes and JSON fields', async () => {
  const broken = scratch({ 'pods.yaml': fixture('pod-security.yaml').replace('failurePolicy', 'failurPolicy') });
  const traffic = scratch({
    'a.jsonl': reviews.map((name) => `${JSON.stringify(JSON.parse(fixture(name)))}\n`).join(''),
  });
  const runs = {
    valid: ['lint', '--manifests', manifests],
    invalid: ['lint', '--manifests', broken],
    check: ['check', '--manifests', manifests, '--explain', ...reviews.map(fixturePath)],
    diff: ['diff', '--manifests', scratch(), '--candidate', manifests, traffic],
  };
  await expectKept(async (path) => {
    const fields: string[] = [];
    for (const [name, args] of Object.entries(runs)) {
      const { code, stdout, stderr } = await output(path, [...args, '--output', 'json']);
      expect(code, stderr).toBeLessThan(2);
      fields.push(`${name} exits with ${code}`, ...fieldsOf(JSON.parse(stdout), name));
    }
    return fields;
  }, 'invalid.problems[].line number');
});

/** Each metric with its type, and each series with the names of its labels. */
const metricsOf = (scrape: string): string[] => [
  ...captures(scrape, /^# TYPE ((?:usher|apiserver)_.*)$/gm),
  ...captures(scrape, /^((?:usher|apiserver)_.*) \S+$/gm).map((series) =>
    [/^\w+/.exec(series), ...captures(series, /(\w+)="[^"]*"/g).sort()].join(' '),
  ),
];

test('a server keeps its routes, its metrics and their labels, and the fields of its answers', async () => {
  const spec = { user: 'alice', resourceAttributes: { verb: 'get', resource: 'pods' } };
  const accessReview = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
  const calls = [
    ...['/mutate', '/validate', '/admit'].flatMap((route) => reviews.map((name) => [route, fixture(name)])),
    ['/authorize', accessReview],
    ['/validate', '{}'],
    ...['/livez', '/readyz', '/'].map((route) => [route]),
  ];
  await expectKept(async (path) => {
    await using usher = await startUsher(['serve', '--manifests', manifests, '--shutdown-grace', '0s'], { path });
    const surface: string[] = [];
    for (const [index, [route, body]] of calls.entries()) {
      const { status, headers, body: answer } = await usher.call(route, { body });
      const name = `${index} ${route}`;
      surface.push(`${name} ${status} ${headers['content-type']}`, ...fieldsOf(answer, name));
      surface.push(
        ...Object.keys(headers).flatMap((header) => (header.startsWith('usher-') ? `${name} ${header}` : [])),
      );
    }
    const fleet = await until(async () => {
      const { body } = await usher.call('/fleet');
      return body.history.length > 0 && body.members.some(({ leader }) => leader) && body;
    });
    const status = await output(path, ['status', '--url', usher.url, '--output', 'json']);
    return [
      ...surface,
      ...fieldsOf(fleet, '/fleet'),
      ...fieldsOf(JSON.parse(status.stdout), 'status'),
      ...metricsOf((await usher.call('/metrics')).text),
    ];
  }, 'usher_requests_total code result route');
});

test.each(['single', 'fleet'])('a %s release of its chart upgrades with the same values', async (shape) => {
  const api = await sharedApiServer();
  const namespace = await api.newNamespace();
  const rules = readFileSync(await fromFirstRelease('examples/protect/usher-registration.yaml'), 'utf8');
  const values = (files: object) => ({ shape, registration: { enabled: false }, manifests: { files } });
  const files = { 'pods.yaml': fixture('pod-security.yaml'), 'rules.yaml': rules };
  const install = (chart: string, given: object, ...flags: string[]) =>
    helm(['upgrade', '--install', namespace, chart, '--namespace', namespace, ...flags], given, api.kubeconfig);
  const secrets = async () =>
    (await api.call(`/api/v1/namespaces/${namespace}/secrets?fieldSelector=type!=helm.sh/release.v1`)).body.items.map(
      ({ data }) => data,
    );

  expect(await install(await fromFirstRelease('deploy/helm/usher'), values(files))).toMatchObject({ code: 0 });
  const before = await secrets();
  expect(before).not.toEqual([]);
  expect((await install(CHART, {}, '--reuse-values')).stderr).toContain('--reset-then-reuse-values');
  expect(await install(CHART, {}, '--reset-then-reuse-values')).toMatchObject({ code: 0 });
  expect(await secrets()).toMatchObject(before);
  expect((await install(CHART, values({ ...files, 'more.yaml': rules }))).stderr).toContain('authorization.registered');
});
