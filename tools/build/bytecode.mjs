// Keeps V8's bytecode of `usher check` beside its script, for apps/cli/src/precompiled.ts: bytecode.mjs FOLDER.
// Only functions that have run are compiled, so it does real work first.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { Command } from 'commander';

const filename = resolve(process.argv[2], 'check.script.js');
const source = readFileSync(filename);
const script = new Script(source.toString(), { filename });
const module = { exports: {} };
script.runInThisContext()(createRequire(import.meta.url), module, pathToFileURL(filename).href);

const command = new Command();
module.exports.configure(command);
const policies = join(import.meta.dirname, '../../examples/policies');
await command.parseAsync(['--manifests', policies, join(import.meta.dirname, 'warm-up.yaml')], { from: 'user' });
if (process.exitCode !== 1) throw new Error('usher check did not deny warm-up.yaml');
process.exitCode = 0;

const hash = createHash('sha256').update(source).digest('hex').slice(0, 16);
writeFileSync(`${filename}.${hash}.cache`, script.createCachedData());
