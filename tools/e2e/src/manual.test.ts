import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, runUsher } from '@usher/testing';

const docs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const pages = ['README.md', ...docs.map((name) => `docs/${name}`)];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);
const anchorsOf = (page) =>
  captures(read(page), /^#+ (.+)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(pages)('the links and source paths of %s lead somewhere', (page) => {
  const links = captures(read(page), /\]\((?!https?:)([^)\s]+)\)/g).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  const paths = captures(read(page), /`((?:apps|libs|tools|deploy|examples)\/(?!v1)[\w./-]+)`/g);
  expect([...links, ...paths.filter((path) => !path.endsWith('.wasm') && !existsSync(join(ROOT, path)))]).toEqual([]);
});

test('the README leads to every page', () => {
  expect(docs.filter((name) => !read('README.md').includes(`(docs/${name}`))).toEqual([]);
});

test('the manual names every flag of the services', async () => {
  const help = (await runUsher(['serve', '--help'])).stdout + (await runUsher(['evaluator', '--help'])).stdout;
  const named = new Set(captures(read('docs/reference.md') + read('docs/fleet.md'), /(--[a-z-]+)/g));
  const flags = captures(help, /^ {2}(--[a-z-]+)/gm);
  expect(flags).toContain('--listen');
  expect(flags.filter((flag) => !named.has(flag))).toEqual([]);
});
