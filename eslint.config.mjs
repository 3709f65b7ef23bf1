import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

const TESTS = ['**/*.test.ts', '**/*.integration.ts', '**/test-support/**'];

const boundaries = (allow) => [
  'error',
  {
    allow,
    // Commands are imported lazily so that each starts fast; their libs are imported plainly elsewhere.
    checkDynamicDependenciesExceptions: ['@usher/.*'],
    depConstraints: [
      { sourceTag: 'layer:engine', onlyDependOnLibsWithTags: ['layer:engine'] },
      { sourceTag: 'type:lib', onlyDependOnLibsWithTags: ['type:lib'] },
      { sourceTag: 'type:service', onlyDependOnLibsWithTags: ['type:lib'] },
      { sourceTag: 'type:cli', onlyDependOnLibsWithTags: ['type:lib', 'type:service'] },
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
    plugins: { '@nx': nx },
    rules: {
      '@nx/enforce-module-boundaries': boundaries([]),
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  {
    files: ['{apps,libs,tools}/*/src/**/*.ts', 'libs/dialects/**/*.ts'],
    ignores: TESTS,
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      // A promise is truthy, so a forgotten await in a condition would allow by accident.
      '@typescript-eslint/no-misused-promises': ['error', { checksVoidReturn: false }],
    },
  },
  { files: TESTS, rules: { '@nx/enforce-module-boundaries': boundaries(['@usher/testing']) } },
  {
    files: ['**/*.mjs'],
    languageOptions: { globals: { process: 'readonly', console: 'readonly', URL: 'readonly' } },
  },
);
