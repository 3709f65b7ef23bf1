import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version}\n\n${readFileSync(join(folder, file), 'utf8')}`;
}

/**
 * An esbuild plugin that bundles the NATS client, and writes its licences beside it. The client pins a release of
 * @nats-io/nuid that demands Node 22, and this package's override of that does not reach those who install it.
 */
export const natsClient = {
  name: 'nats-client',
  setup(build) {
    const folders = new Set();

    build.onResolve({ filter: /^[^.]/ }, ({ path, importer, namespace }) => {
      if (namespace !== 'file' || !(path.startsWith('@nats-io/') || PACKAGE_FOLDER.test(importer))) return undefined;
      if (isBuiltin(path)) return { path, namespace: 'built-in' };
      const file = createRequire(importer).resolve(path);
      folders.add(PACKAGE_FOLDER.exec(file)[0]);
      return { path: file };
    });

    // The client is CommonJS, and an ES module has no `require`.
    build.onLoad({ filter: /^/, namespace: 'built-in' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));

    build.onEnd(({ errors }) => {
      if (errors.length > 0 || folders.size === 0) return;
      writeFileSync(join(build.initialOptions.outdir, 'licenses.txt'), [...folders].sort().map(licenceOf).join('\n\n'));
    });
  },
};
