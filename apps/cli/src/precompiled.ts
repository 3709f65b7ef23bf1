// Most of a short command's time goes to compiling its code. Node 20 has no compile cache for modules, so such a
// command is built as one script, and V8's bytecode for it is kept beside it after the first run.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';
import type { Command } from 'commander';

interface CommandModule {
  configure(command: Command): void;
}

function keep(script: Script, path: string): void {
  try {
    writeFileSync(`${path}.${process.pid}`, script.createCachedData());
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // A read-only installation only starts more slowly.
  }
}

export async function loadPrecompiled(name: string): Promise<CommandModule> {
  const url = new URL(`${name}.script.js`, import.meta.url);
  const filename = fileURLToPath(url);
  const source = readFileSync(filename);
  // V8 checks its own version, but of the source only the length.
  const cache = `${filename}.${createHash('sha256').update(source).digest('hex').slice(0, 16)}.cache`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(`(function (require, module, moduleUrl) {${source}\n})`, { filename, cachedData });
  const module = { exports: {} as CommandModule };
  script.runInThisContext()(createRequire(url), module, url.href);
  return {
    configure(command) {
      module.exports.configure(command);
      // Only functions that have run are compiled, so the cache is made after real work and not after --help.
      if (!cachedData || script.cachedDataRejected) command.hook('postAction', () => keep(script, cache));
    },
  };
}
