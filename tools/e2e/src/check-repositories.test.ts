// `usher check` on application repositories as people keep them, and the reports that CI reads.
import { documents, podPolicy, podRequest, runUsher, scratch } from '@usher/testing';
import { describe, expect, it } from 'vitest';

const NO_HOST_PID = podPolicy('pid', '!has(object.spec.hostPID)', 'no hostPID');
const on = (apiGroups: string[], resources: string[]) => ({
  matchConstraints: { resourceRules: [{ apiGroups, apiVersions: ['*'], operations: ['*'], resources }] },
});
const pod = (name: string, spec = '') =>
  `apiVersion: v1\nkind: Pod\nmetadata: {name: ${name}}\nspec:\n  containers: [{name: a, image: a}]\n${spec}`;
const BAD = '  hostPID: true\n';

const usher = (files: Record<string, string>, words: string, input?: string) =>
  runUsher([...words.split(' '), '--manifests', 'policies'], {
    cwd: scratch({ 'policies/a.yaml': NO_HOST_PID, ...files }),
    input,
  });

async function check(files: Record<string, string>, paths = 'app', input?: string) {
  const { code, stdout } = await usher(files, `check -o json ${paths}`, input);
  const report = JSON.parse(stdout);
  return { code, ...report, verdicts: report.results.map(({ object, allowed }) => `${object.name} ${allowed}`) };
}

describe('a repository', () => {
  it('is read into its dot-directories, and what is passed over is named', async () => {
    const { code, verdicts, notes, warnings } = await check({
      'app/.k8s/a.yaml': pod('hidden', BAD),
      'app/.git/a.yaml': pod('git'),
      'app/node_modules/a.yaml': pod('package'),
      'app/.vscode/settings.json': '{\n  // A comment.\n  "a": 1,\n}',
      'app/skaffold.yaml': 'apiVersion: skaffold/v3\nkind: Config\nmetadata: {name: a}\n',
      'app/.gitlab-ci.yml': 'job: !reference [a, b]\n',
    });
    expect([code, verdicts, warnings]).toEqual([1, ['hidden false'], []]);
    expect(notes.map((note) => note.split(' ')[0]).sort()).toEqual([
      'app/.git',
      'app/.gitlab-ci.yml',
      'app/.vscode/settings.json',
      'app/node_modules',
      'app/skaffold.yaml',
    ]);
  });

  it('may hold a file of comments, a repeated key and a bare request', async () => {
    const { uid: _, ...request } = podRequest({ metadata: { name: 'bare' }, spec: {} }, { name: 'bare' });
    const files = {
      'off.yaml': '# Off.\n',
      'twice.yaml': pod('twice', `  hostPID: false\n${BAD}`),
      'bare.json': JSON.stringify(request),
    };
    expect(await check(files, Object.keys(files).join(' '))).toMatchObject({
      code: 1,
      verdicts: ['twice false', 'bare true'],
      warnings: [{ file: 'twice.yaml', line: 7, message: 'duplicate field "hostPID"' }],
      notes: ['off.yaml holds no object'],
    });
  });

  it("is not judged by Kustomize's patches or Helm's templates, and is told what to pipe", async () => {
    const files = {
      'app/base/kustomization.yaml': 'resources: [pod.yaml]\n',
      'app/base/pod.yaml': pod('base'),
      'app/my overlay/kustomization.yml': 'patches: [{path: ../shared/a.yaml}]\npatchesStrategicMerge: [b.yaml]\n',
      'app/my overlay/b.yaml': pod('b', BAD),
      'app/shared/a.yaml': pod('a', BAD),
      'app/chart/Chart.yaml': 'apiVersion: v2\nname: chart\n',
      'app/chart/templates/plain.yaml': pod('plain'),
      'app/chart/templates/pod.yaml': pod('{{ .Release.Name }}'),
    };
    const { code, verdicts, notes } = await check(files);
    expect([code, verdicts]).toEqual([0, ['base true', 'plain true']]);
    expect(notes.join('\n')).toContain("kubectl kustomize 'app/my overlay' | usher check --manifests policies -");
    expect(await check(files, 'app/chart/templates/pod.yaml')).toMatchObject({
      code: 2,
      problems: [{ hint: expect.stringContaining('helm template app/chart | usher check') }],
    });
  });

  it('of many pieces keeps its lines, and what comes last is known to what comes first', async () => {
    const policy = podPolicy('tier', 'has(namespaceObject.metadata.labels.tier) && !has(object.spec.hostPID)');
    const padded = (index: number) => `# ${'é'.repeat(2000)}\r\n${pod(`p${index}`, index === 399 ? BAD : '')}---\n`;
    const input = `${Array.from({ length: 400 }, (_, index) => padded(index)).join('')}apiVersion: v1\nkind: Namespace\nmetadata: {name: default, labels: {tier: a}}\n`;
    const { summary, results } = await check({ 'policies/a.yaml': policy }, '-', input);
    expect(summary).toMatchObject({ allowed: 400, denied: 1, errors: 0 });
    expect(results[399]).toMatchObject({ allowed: false, position: { line: 399 * 7 + 2 } });
  });
});

it('lets a policy look up the other objects of the input, with their defaults', async () => {
  const expression = "resource.Get('v1', 'services', 'default', 'web').spec.type == 'ClusterIP'";
  const policy = documents({
    apiVersion: 'policies.kyverno.io/v1',
    kind: 'ValidatingPolicy',
    metadata: { name: 'served' },
    spec: { ...on([''], ['pods']), validationActions: ['Deny'], validations: [{ expression }] },
  });
  const run = (input: string) => runUsher(['check', '--policies', scratch({ 'a.yaml': policy }), '-'], { input });
  const service = documents({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: {} });
  expect(await Promise.all([run(pod('a') + service), run(pod('a'))])).toMatchObject([{ code: 0 }, { code: 1 }]);
});

describe('a field', () => {
  it('that a cluster drops satisfies no policy, and is named with its line', async () => {
    const policy = podPolicy('root', 'has(object.spec.securityContext.runAsNonRooot) || has(object.spec.runAsNonRoot)');
    const spec = '  runAsNonRoot: true\n  securityContext: {runAsNonRooot: true}\n';
    expect(await check({ 'policies/a.yaml': policy, 'app/a.yaml': pod('a', spec) })).toMatchObject({
      code: 1,
      warnings: [
        { line: 6, field: 'spec.runAsNonRoot' },
        { line: 7, column: 21, hint: 'did you mean "runAsNonRoot"?' },
      ],
    });
  });

  it('of the wrong type is an error, since a cluster refuses the object', async () => {
    expect(await check({ 'app/a.yaml': pod('a', '  hostname: 8080\n') })).toMatchObject({
      code: 2,
      verdicts: [],
      problems: [{ line: 6, field: 'spec.hostname', message: expect.stringContaining('must be a string') }],
    });
  });
});

it('doubts a guessed plural that misses a rule of its group', async () => {
  const custom = (...kinds: string[]) =>
    documents(...kinds.map((kind) => ({ apiVersion: 'example.com/v1', kind, metadata: { name: 'a' } })));
  const files = { 'policies/a.yaml': podPolicy('db', 'true', 'no', on(['example.com'], ['redis', 'queues'])) };
  expect(await check(files, '-', custom('Redis', 'Topic', 'Queue'))).toMatchObject({
    code: 2,
    problems: [{ line: 2, message: expect.stringMatching(/^Redis was not judged by db.*"redis"/) }],
    warnings: [{ line: 4, message: expect.stringContaining('Topic') }],
  });
});

describe('for CI', () => {
  const RENDERED = `---\n# Source: web/templates/pod.yaml\n${pod('a', BAD)}---\n${pod('b', BAD)}`;

  it("SARIF names Helm's template, or else standard input", async () => {
    const { stdout } = await usher({ 'charts/web/templates/pod.yaml': '' }, 'check -o sarif -', RENDERED);
    const uris = JSON.parse(stdout).runs[0].results.map(
      ({ locations }) => locations[0].physicalLocation.artifactLocation.uri,
    );
    expect(uris).toEqual(['charts/web/templates/pod.yaml', 'stdin']);
  });

  it("check's annotations keep a user's text from being a command", async () => {
    const { code, stdout, stderr } = await usher(
      { 'app/a,b:%.yaml': pod('"a\\n::stop-commands::x %0A\\r"', `${BAD}  "a\\nb": 1\n`) },
      'check -o github app',
    );
    expect([code, stderr]).toEqual([1, '']);
    expect(stdout.split('\n')).toEqual([
      '::error file=app/a%2Cb%3A%25.yaml,line=1,col=1,title=pid.static.k8s.io::Pod default/a%0A::stop-commands::x %250A\\u000d: no hostPID',
      expect.stringMatching(/^::warning file=.*,line=7,col=3,title=usher\/input::spec\[a%0Ab\]: unknown field/),
      'Checked 1 object: 0 allowed, 1 denied.',
      '',
    ]);
  });

  it('lint gives SARIF and annotations', async () => {
    const files = { 'policies/a.yaml': podPolicy('typo', '!has(object.spec.hostPDI)') };
    const [sarif, github] = await Promise.all([usher(files, 'lint -o sarif'), usher(files, 'lint --strict -o github')]);
    expect([sarif.code, github.code]).toEqual([0, 1]);
    expect(JSON.parse(sarif.stdout).runs).toMatchObject([
      {
        tool: { driver: { name: 'usher' } },
        results: [
          { level: 'warning', locations: [{ physicalLocation: { artifactLocation: { uri: 'policies/a.yaml' } } }] },
        ],
      },
    ]);
    expect(github.stdout).toMatch(/^::warning file=policies\/a.yaml,line=2,.*did you mean "hostPID"\?\)\n$/);
  });

  it('test annotates a case that fails', async () => {
    const suite =
      'apiVersion: usher/v1\nkind: TestSuite\ncases:\n  - {name: "a: b", object: ../a.yaml, expect: {verdict: allow}}\n';
    const { code, stdout } = await usher({ 'tests/s.yaml': suite, 'a.yaml': pod('a', BAD) }, 'test -o github tests');
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(
        /^::error file=tests\/s.yaml,line=4,col=5,title=a%3A b::.*no hostPID.*\n0 passed, 1 failed\n$/,
      ),
    ]);
  });
});
