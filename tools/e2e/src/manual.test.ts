import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { freePort, makeCertificates, ROOT, runUsher, scratch, startUsher, type Usher } from '@usher/testing';

const read = (file: string): string => readFileSync(join(ROOT, file), 'utf8');
const captures = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].map(([, capture]) => capture!);
const missing = (names: string[], from: string[]): string[] =>
  [...new Set(names)].filter((name) => !from.includes(name));

const docs = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const pages = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...docs];
const manual = pages.map(read).join('\n');

/** The product's own source, without its tests. */
const sourceOf = (...folders: string[]): string =>
  folders
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, String(name))))
    .filter((file) => file.endsWith('.ts') && !/\.(test|integration)\.ts$|test-support|generated/.test(file))
    .map(read)
    .join('\n');

describe('links', () => {
  const anchorsOf = (page: string): string[] =>
    captures(read(page), /^#+ (.+)$/gm).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

  test.each(pages)('those of %s, and its source paths, lead somewhere', (page) => {
    const links = captures(read(page), /\]\((?!https?:)([^)\s]+)\)/g).filter((link) => {
      const [path, anchor] = link.split('#');
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    const paths = captures(read(page), /`((?:apps|libs|tools|deploy|examples)\/(?!v1)[\w./-]+)`/g);
    expect([...links, ...paths.filter((path) => !path.endsWith('.wasm') && !existsSync(join(ROOT, path)))]).toEqual([]);
  });

  test('the README leads to every page', () => {
    expect(missing(docs, captures(read('README.md'), /\((docs\/[\w.]+)/g))).toEqual([]);
  });

  test('the architecture names every app and lib', () => {
    const projects = ['apps', 'libs'].flatMap((top) => readdirSync(join(ROOT, top)).map((name) => `${top}/${name}`));
    expect(missing(projects, captures(read('docs/architecture.md'), /`([\w/]+)`/g))).toEqual([]);
  });
});

describe('commands and flags', () => {
  const FLAG = /(?<![\w-])(--[a-z][a-z-]*[a-z])(?![\w…-])/g;
  /** Flags of kube-apiserver and Helm that stand in the text without their command. */
  const FOREIGN = [
    '--disable-admission-plugins',
    '--feature-gates',
    '--reuse-values',
    '--reset-then-reuse-values',
    '--set-file',
  ];
  const flagsOf = new Map<string, string[]>();

  /** Reads the help of a command, and of those that it lists. */
  async function learn(...words: string[]): Promise<void> {
    const { stdout } = await runUsher([...words, '--help']);
    flagsOf.set(words.join(' '), captures(stdout, /^ {2}(?:-\w, )?(--[a-z-]+)/gm));
    const lists = captures(stdout, /^(?:Commands|Services|.* tools):\n((?: .*\n)+)/gm).join('');
    await Promise.all(missing(captures(lists, /^ {2}([a-z-]+)/gm), ['help']).map((name) => learn(...words, name)));
  }
  beforeAll(() => learn());

  test('the manual names each command', () => {
    expect([...flagsOf.keys()]).toEqual(expect.arrayContaining(['serve', 'init', 'status', 'certs renew']));
    const named = captures(read('docs/reference.md'), /`(?:usher )?([a-z]+)`/g);
    const isNamed = (command: string): boolean =>
      command.includes(' ') ? manual.includes(`usher ${command}`) : named.includes(command);
    expect([...flagsOf.keys()].filter((command) => command && !isNamed(command))).toEqual([]);
  });

  test('the manual names each flag', () => {
    expect(missing([...flagsOf.values()].flat(), captures(manual, FLAG))).toEqual([]);
  });

  test('each flag in the text exists', () => {
    const spans = captures(manual.replace(/```[^]*?```/g, ''), /`([^`\n]+)`/g).filter((span) => span.startsWith('--'));
    expect(missing(captures(spans.join(' '), FLAG), [...[...flagsOf.values()].flat(), ...FOREIGN])).toEqual([]);
  });

  test('each command that is shown exists, and takes the flags that it is given', () => {
    const shown = captures(manual.replace(/\\\n/g, ''), /(?:^|[`|$] ?|npx )usher +([a-z][^\n`|#&>]*)/gm);
    expect(shown.length).toBeGreaterThan(100);
    const wrong = shown.filter((line) => {
      const [first = '', second] = line.split(/ +/);
      const flags = flagsOf.get(`${first} ${second}`) ?? flagsOf.get(first);
      return !flags || missing(captures(line, FLAG), flags).length > 0;
    });
    expect(wrong).toEqual([]);
  });
});

describe('routes and metrics', () => {
  let usher: Usher;

  // Some metrics exist only with their flag. The cluster need not answer.
  beforeAll(async () => {
    const server = `https://127.0.0.1:${await freePort()}`;
    const kubeconfig = {
      'current-context': 'away',
      contexts: [{ name: 'away', context: { cluster: 'away' } }],
      clusters: [{ name: 'away', cluster: { server } }],
    };
    const folder = scratch({ kubeconfig: JSON.stringify(kubeconfig), token: 'a-token-that-is-long-enough' });
    const flags = [
      ...['--manifests', 'examples/policies', '--rollout', 'shadow', '--record', join(folder, 'reviews')],
      ...['--kubeconfig', join(folder, 'kubeconfig'), '--api-policies', '--audit'],
      ...['--manage-registration', '--registration-url', server, '--operator-token-file', join(folder, 'token')],
    ];
    usher = await startUsher(['serve', ...flags], { tls: await makeCertificates() });
  });

  const routesIn = (text: string): string[] =>
    captures(text, /`((?:GET|POST) \/[^`]*(?:`, `\/[^`]*)*)`/g).flatMap((list) =>
      captures(list, /(?:^\w+ |`)(\/[a-z]*)/g).map((path) => `${list.split(' ')[0]} ${path}`),
    );

  test('the reference has each route', () => {
    const source = sourceOf('apps/aggregator', 'apps/evaluator', 'libs/service');
    const routes = [
      ...captures(source, /(?:server\.get|operator\.read|operator\.status)\('(\/\w*)'/g).map((path) => `GET ${path}`),
      ...captures(source, /(?:server\.post\(|operator\.write\(|^ +)'(\/\w+)'[,:]/gm).map((path) => `POST ${path}`),
    ];
    expect(routes).toEqual(expect.arrayContaining(['GET /', 'GET /fleet', 'POST /admit', 'POST /promote']));
    expect(missing(routes, routesIn(read('docs/reference.md')))).toEqual([]);
  });

  test('each route in the manual is served', async () => {
    // Without the token, a guarded route answers 401 before it could find nothing.
    const isServed = async (route: string): Promise<boolean> => {
      const [method, path = ''] = route.split(' ');
      return (await usher.call(path, method === 'POST' ? { body: {} } : {})).status !== 404;
    };
    expect([await isServed('GET /nothing'), await isServed('POST /fleet')]).toEqual([false, false]);
    for (const route of routesIn(manual)) expect(await isServed(route), route).toBe(true);
  });

  test('the page of metrics has each one, and the manual has no other', async () => {
    const NAME = '((?:usher|apiserver)_\\w+)';
    const others = ['usher_decisions', 'apiserver_internal_error'];
    const named = (text: string): string[] => missing(captures(text, new RegExp(`\`${NAME}`, 'g')), others);
    const served = captures((await usher.call('/metrics')).text, new RegExp(`^# TYPE ${NAME}`, 'gm'));
    // In case one needs a flag that is not given above.
    const written = missing(captures(sourceOf('apps', 'libs'), /'(usher_\w+)'/g), others);
    expect(missing([...served, ...written], named(read('docs/monitoring.md')))).toEqual([]);
    expect(missing(named(manual), served)).toEqual([]);
  });
});
