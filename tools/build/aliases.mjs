import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '../..');
const { paths } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.base.json'), 'utf8')).compilerOptions;

/** The `@usher/…` names of tsconfig.base.json, in the form that Vite takes. */
export const ALIASES = Object.entries(paths).map(([name, [path]]) => ({
  find: new RegExp(`^${name.replace('*', '(.*)')}$`),
  replacement: join(ROOT, path.replace('*', '$1')),
}));

/** The absolute path of the source that an import such as `@usher/dialects/kyverno` names. */
export function sourceOf(specifier) {
  const alias = ALIASES.find(({ find }) => find.test(specifier));
  return alias && specifier.replace(alias.find, alias.replacement);
}
