import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { formatProblem } from '@usher/manifests';
import { documents, podPolicy, scratch } from '@usher/testing';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { loadConfiguration } from './load.ts';
import { readSources } from './read-sources.ts';
import { findUnreadPolicies } from './unread-policies.ts';

afterEach(() => vi.useRealTimers());

const strict = (name: string) => podPolicy(name, 'true');
const policy = (name: string, expression = 'true') => podPolicy(name, expression).replaceAll('.static.k8s.io', '');
const object = (kind: string, name: string, apiVersion = 'v1') => documents({ apiVersion, kind, metadata: { name } });

async function load(files: Record<string, string>) {
  const root = scratch(files);
  const { configuration, problems, passedOver } = await loadConfiguration({ policies: root });
  return {
    names: configuration && [...new Set(configuration.resources.map(({ metadata }) => metadata.name))],
    objects: configuration?.objects?.map(({ kind }) => kind),
    problems: problems.map((each) => formatProblem({ ...each, file: relative(root, each.file) })),
    passedOver: passedOver.map(({ file, reason }) => `${relative(root, file)}: ${reason}`),
  };
}

describe('a repository', () => {
  it('gives its policies at any depth, and says what it passed over', async () => {
    const items = policy('c').split('---\n').slice(1).map(JSON.parse);
    expect(
      await load({
        'a.yaml': policy('a') + object('Service', 'web'),
        'deep/er/b.YML': policy('b').replaceAll('k8s.io/v1', 'k8s.io/v1beta1'),
        'list.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
        'namespace.yaml': object('Namespace', 'team'),
        'values.yaml': 'replicas: 1',
        'README.md': ': [',
        '.github/ci.yaml': ': [',
        'chart/templates/p.yaml': '{{ if }}: [',
        '.usherignore': '\ufefftemplates/\r\n',
      }),
    ).toEqual({
      names: ['a', 'b', 'c'],
      objects: ['Namespace'],
      problems: [],
      passedOver: [
        '.github: a dot-directory',
        'chart/templates: .usherignore names it',
        'a.yaml: a Service is no policy',
        'values.yaml: it is no Kubernetes object',
      ],
    });
  });

  it('lets the deepest .usherignore decide', async () => {
    const files = { 'a.yaml': policy('a'), 'x/b.yaml': policy('b'), 'x/c.yaml': policy('c') };
    const { names } = await load({ ...files, '.usherignore': '*.yaml\n!a.yaml', 'x/.usherignore': '!c.yaml' });
    expect(names).toEqual(['a', 'c']);
  });

  it('takes an object twice if the two are equal', async () => {
    expect(await load({ 'a.yaml': policy('a'), 'all.yaml': policy('a') })).toMatchObject({
      names: ['a'],
      problems: [],
    });
  });

  it.each([
    ['a file that does not parse', 'a: [', /^x\.yaml:\d+:\d+: .*\.usherignore/],
    ['a policy twice, differently', policy('a', 'false'), /^x\.yaml:2:.*duplicate name "a".*a\.yaml:2/],
    ['a misspelt kind', policy('b').replace('Policy"', 'Polcy"'), /cannot run .*Polcy.*did you mean/],
    ['a misspelt group', policy('b').replace('k8s.io', 'k8s.oi'), /apiVersion: Usher cannot run .*use admissionreg/],
    ['an unknown version', policy('b').replace('k8s.io/v1', 'k8s.io/v2'), /unsupported version/],
    [
      'a Secret as a parameter',
      podPolicy('b', 'true', 'b', { paramKind: { apiVersion: 'v1', kind: 'Secret' } }),
      /spec\.paramKind: Secrets cannot be parameters/,
    ],
  ])('is refused for %s', async (_, text, problem) => {
    expect(await load({ 'a.yaml': policy('a'), 'x.yaml': text })).toMatchObject({
      names: undefined,
      problems: [expect.stringMatching(problem)],
    });
  });

  it('gives the whole of a parameter that lies among other objects, with its positions', async () => {
    const paramRef = { name: 'b', parameterNotFoundAction: 'Deny' };
    const text = podPolicy('p', 'true', 'p', { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } });
    const parameter = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata:\n  most: 5\n';
    const { problems, passedOver } = await load({
      'p.yaml': text.replace('"validationActions"', `"paramRef":${JSON.stringify(paramRef)},$&`),
      'x.yaml': `${object('ConfigMap', 'a')}---\n${parameter}`,
    });
    expect(problems).toEqual([expect.stringMatching(/^x\.yaml:8:\d+: data\.most: must be a string/)]);
    expect(passedOver).toEqual(['x.yaml: a ConfigMap is no policy']);
  });

  it('is refused without a policy', async () => {
    const { names, problems } = await load({ 'a.yaml': object('Namespace', 'team') });
    expect([names, problems]).toEqual([undefined, [expect.stringContaining('there is no policy here')]]);
  });

  it("survives a loop of links and an editor's lock", async () => {
    const root = scratch({ 'x/a.yaml': policy('a') });
    symlinkSync('..', join(root, 'x/up'));
    symlinkSync('jane@host.1', join(root, 'x/.#a.yaml'));
    expect((await loadConfiguration({ policies: root })).configuration?.resources).toHaveLength(2);
  });

  it('is read again only where it has changed', async () => {
    const policies = scratch({ 'a.yaml': policy('a'), 'b.yaml': policy('b') });
    const reused = (before, after) => after.groups[0].files.map((file) => before.groups[0].files.includes(file));
    // A file that was written a moment ago may be written again with the same stamp.
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 1000 });
    const fresh = await readSources({ policies });
    vi.setSystemTime(Date.now() + 600_000);
    const settled = await readSources({ policies }, fresh);
    expect(reused(fresh, settled)).toEqual([false, false]);
    expect(settled.fingerprint).toBe(fresh.fingerprint);

    writeFileSync(join(policies, 'b.yaml'), policy('b', 'false'));
    const edited = await readSources({ policies }, settled);
    expect(reused(settled, edited)).toEqual([true, false]);
    expect(edited.fingerprint).not.toBe(settled.fingerprint);
  });
});

describe('--manifests', () => {
  it('loads each directory that it is given', async () => {
    const manifests = [scratch({ 'p.yaml': strict('a') }), scratch({ 'p.yaml': strict('b') })];
    expect((await loadConfiguration({ manifests })).configuration?.resources).toHaveLength(4);
  });

  it('points to --policies for an ordinary name', async () => {
    const { problems } = await loadConfiguration({ manifests: scratch({ 'p.yaml': policy('a') }) });
    expect(problems[0]?.hint).toContain('--policies');
  });

  it('warns of the policies below it that nothing loads', async () => {
    const root = scratch({
      'p.yaml': strict('a'),
      'old/deep/b.yaml': object('Service', 'web') + strict('b'),
      'given/c.yaml': strict('c'),
      'repository/d.yaml': policy('d'),
      'tests/suite.yaml': object('TestSuite', 'suite', 'usher/v1'),
      'tests/guarded.yaml': policy('e'),
      '.usherignore': 'guarded.yaml',
    });
    mkdirSync(join(root, '..data'));
    writeFileSync(join(root, '..data/p.yaml'), strict('a'));
    const sources = { manifests: [root, join(root, 'given')], policies: join(root, 'repository') };
    expect(await findUnreadPolicies(sources)).toMatchObject([
      {
        file: join(root, 'old/deep/b.yaml'),
        line: 4,
        severity: 'warning',
        hint: expect.stringContaining('--policies'),
      },
    ]);
  });
});
