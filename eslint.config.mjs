import js from '@eslint/js';
import { createProjectGraphAsync } from '@nx/devkit';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';
import noImportCircle from './tools/build/no-import-circle.mjs';

const TESTS = ['**/*.test.ts', '**/*.integration.ts', '**/test-support/**'];

// A process for each of Nx's plugins costs seconds, and the graph itself a tenth of one.
process.env.NX_ISOLATE_PLUGINS ??= 'false';
// The boundary rule reads Nx's cached graph, and would be skipped in silence without one.
const projects = Object.values((await createProjectGraphAsync()).nodes).map(({ data }) => data);
const filesOf = (chosen) => projects.filter(({ tags = [] }) => chosen(tags)).map(({ root }) => `${root}/**/*.ts`);
const untagged = filesOf((tags) => !['pure', 'adapter', 'tooling'].some((tag) => tags.includes(tag)));

const OUTSIDE_MODULES = [
  '(node:)?(fs|net|tls|dns|dgram|http|https|http2|child_process|cluster|worker_threads|os|process|readline|tty|wasi)',
  '(undici|fastify|chokidar|pino|@nats-io)',
].join('|');
const OUTSIDE = `^(${OUTSIDE_MODULES})($|\\x2f)`;
const NOT_PURE = 'A pure lib opens nothing: take a port as an argument, and let an adapter supply it.';
const NO_TAG = 'Give this project the tag pure, adapter or tooling in its project.json.';
const NO_CLOCK = 'A pure lib reads no wall clock: take the time as an argument.';

/** `performance.now()` stays allowed, since it measures durations and tells no date. */
const PURITY = {
  'no-restricted-imports': ['error', { patterns: [{ regex: OUTSIDE, message: NOT_PURE }] }],
  'no-restricted-globals': ['error', ...['fetch', 'WebSocket', 'process'].map((name) => ({ name, message: NOT_PURE }))],
  'no-restricted-properties': [
    'error',
    { object: 'Date', property: 'now', message: NO_CLOCK },
    { object: 'performance', property: 'timeOrigin', message: NO_CLOCK },
  ],
  'no-restricted-syntax': [
    'error',
    { selector: `ImportExpression[source.value=/${OUTSIDE}/]`, message: NOT_PURE },
    { selector: "NewExpression[callee.name='Date'][arguments.length=0]", message: NO_CLOCK },
    { selector: "CallExpression[callee.name='Date']", message: NO_CLOCK },
  ],
};

const boundaries = ({ inTests }) => [
  'error',
  {
    allow: inTests ? ['@usher/testing'] : [],
    // Commands are imported lazily so that each starts fast; their libs are imported plainly elsewhere.
    checkDynamicDependenciesExceptions: ['@usher/.*'],
    depConstraints: [
      ...(inTests ? [] : [{ sourceTag: 'pure', onlyDependOnLibsWithTags: ['pure'] }]),
      { sourceTag: 'adapter', onlyDependOnLibsWithTags: ['pure', 'adapter'] },
      { sourceTag: 'layer:engine', onlyDependOnLibsWithTags: ['layer:engine'] },
      { sourceTag: 'type:lib', onlyDependOnLibsWithTags: ['type:lib'] },
      { sourceTag: 'type:service', onlyDependOnLibsWithTags: ['type:lib'] },
      { sourceTag: 'type:cli', onlyDependOnLibsWithTags: ['type:lib', 'type:service'] },
      { sourceTag: 'type:browser', onlyDependOnLibsWithTags: ['type:lib', 'type:service'] },
      { sourceTag: 'type:testing', notDependOnLibsWithTags: ['type:lib', 'type:service'] },
      { sourceTag: 'type:tool', onlyDependOnLibsWithTags: ['type:lib', 'type:testing'] },
    ],
  },
];

export default defineConfig(
  { ignores: ['dist', '.cache', '.nx'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    plugins: { '@nx': nx, usher: { rules: { 'no-import-circle': noImportCircle } } },
    rules: {
      '@nx/enforce-module-boundaries': boundaries({ inTests: false }),
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      'usher/no-import-circle': 'error',
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  {
    files: ['{apps,libs,tools}/*/src/**/*.ts', 'libs/dialects/**/*.ts'],
    ignores: [...TESTS, 'apps/console/**'],
    // One program for the whole run. The project service would update its own for each file.
    languageOptions: { parserOptions: { project: 'tsconfig.json', tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      // A promise is truthy, so a forgotten await in a condition would allow by accident.
      '@typescript-eslint/no-misused-promises': ['error', { checksVoidReturn: false }],
    },
  },
  {
    files: ['apps/console/**/*.{ts,tsx}'],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-restricted-imports': [
        'error',
        { patterns: [{ group: ['@usher/*'], allowTypeImports: true, message: 'A browser gets only their types.' }] },
      ],
    },
  },
  { files: filesOf((tags) => tags.includes('pure')), ignores: TESTS, rules: PURITY },
  untagged.map((pattern) => ({
    files: [pattern],
    rules: { 'no-restricted-syntax': ['error', { selector: 'Program', message: NO_TAG }] },
  })),
  { files: TESTS, rules: { '@nx/enforce-module-boundaries': boundaries({ inTests: true }) } },
  {
    files: ['**/*.mjs'],
    languageOptions: { globals: { process: 'readonly', console: 'readonly', URL: 'readonly' } },
  },
);
