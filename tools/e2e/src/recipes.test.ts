import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runUsher } from '@usher/testing';

const recipes = readdirSync('examples/recipes').filter((name) => name.endsWith('.yaml'));

test('the recipes load together without a warning', async () => {
  expect(await runUsher(['lint', '--strict', '--policies', 'examples/recipes'])).toMatchObject({ code: 0 });
});

test('each recipe has a suite that passes and makes each of its validations fail', async () => {
  const { code, stdout } = await runUsher(['test', '--require-coverage', 'examples/recipes']);
  expect(code, stdout).toBe(0);
  expect(recipes.filter((name) => !stdout.includes(`tests/${name}\n  pass`))).toEqual([]);
});

test('the page lists each recipe', () => {
  const page = readFileSync('docs/recipes.md', 'utf8');
  expect(recipes.filter((name) => !page.includes(`(../examples/recipes/${name})`))).toEqual([]);
});
