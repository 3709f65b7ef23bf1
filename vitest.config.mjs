import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';

const { paths } = JSON.parse(readFileSync(new URL('tsconfig.base.json', import.meta.url), 'utf8')).compilerOptions;
const alias = Object.entries(paths).map(([name, [path]]) => ({
  find: new RegExp(`^${name.replace('*', '(.*)')}$`),
  replacement: resolve(import.meta.dirname, path.replace('*', '$1')),
}));

const project = (name, suffix, timeout) => ({
  resolve: { alias },
  // Node 20 has no `await using`, so it is compiled down.
  oxc: { target: 'node20' },
  test: {
    name,
    include: [`{apps,libs,tools}/**/*.${suffix}.ts`],
    setupFiles: 'tools/testing/src/after-each-file.ts',
    testTimeout: timeout,
    hookTimeout: timeout,
  },
});

export default defineConfig({
  test: {
    globalSetup: ['tools/build/test-setup.mjs', 'tools/testing/src/apiserver-keeper.ts'],
    // The timeouts only end a hang: no test asserts on speed.
    projects: [project('unit', 'test', 60_000), project('integration', 'integration', 240_000)],
  },
});
