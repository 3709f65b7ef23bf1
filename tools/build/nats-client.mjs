import { createRequire, isBuiltin } from 'node:module';
import { PACKAGE_FOLDER, writeLicences } from './licences.mjs';

/**
 * An esbuild plugin that bundles the NATS client, and writes its licences beside it. The client pins a release of
 * @nats-io/nuid that demands Node 22, and this package's override of that does not reach those who install it.
 */
export const natsClient = {
  name: 'nats-client',
  setup(build) {
    const files = [];

    build.onResolve({ filter: /^[^.]/ }, ({ path, importer, namespace }) => {
      if (namespace !== 'file' || !(path.startsWith('@nats-io/') || PACKAGE_FOLDER.test(importer))) return undefined;
      if (isBuiltin(path)) return { path, namespace: 'built-in' };
      const file = createRequire(importer).resolve(path);
      files.push(file);
      return { path: file };
    });

    // The client is CommonJS, and an ES module has no `require`.
    build.onLoad({ filter: /^/, namespace: 'built-in' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));

    build.onEnd(({ errors }) => {
      if (errors.length === 0) writeLicences(files, build.initialOptions.outdir);
    });
  },
};
