// Most of a start goes to finding and compiling code. Node 20 has no compile cache for modules, so the
// command is built as one script, and the build keeps V8's bytecode for it beside it: see tools/build/bytecode.mjs.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

/** A file of ./scripts. */
interface Program {
  run(argv: readonly string[]): Promise<void>;
}

/** V8 refuses the bytecode of another version of Node, and then compiles as usual. */
export function compileScript(filename: string): Script {
  const source = readFileSync(filename);
  // Of the source, V8 checks only the length.
  const cache = `${filename}.${createHash('sha256').update(source).digest('hex').slice(0, 16)}.cache`;
  return new Script(source.toString(), { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
}

export function loadScript(name: string): Program {
  const url = new URL(`${name}.script.js`, import.meta.url);
  const module = { exports: {} as Program };
  compileScript(fileURLToPath(url)).runInThisContext()(createRequire(url), module, url.href);
  return module.exports;
}
