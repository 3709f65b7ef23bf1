// Keeps V8's bytecode of a script beside it, for apps/cli/src/precompiled.ts: bytecode.mjs FOLDER SCRIPT.
// Only functions that have run are compiled, so it does real work first.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

const [folder, name] = process.argv.slice(2);
const filename = resolve(folder, `${name}.script.js`);
const source = readFileSync(filename);
const script = new Script(source.toString(), { filename });
const module = { exports: {} };
script.runInThisContext()(createRequire(import.meta.url), module, pathToFileURL(filename).href);

async function usher(args, exitCode) {
  await module.exports.run(['node', 'usher', ...args]);
  if (process.exitCode !== exitCode) throw new Error(`usher ${args[0]} ended with ${process.exitCode}`);
  process.exitCode = 0;
}

const policies = join(import.meta.dirname, '../../examples/policies');
await usher(['check', '--manifests', policies, join(import.meta.dirname, 'warm-up.yaml')], 1);
if (name === 'all') {
  await usher(['serve', '--help'], 0);
  await module.exports.preload();
}

const hash = createHash('sha256').update(source).digest('hex').slice(0, 16);
writeFileSync(`${filename}.${hash}.cache`, script.createCachedData());
