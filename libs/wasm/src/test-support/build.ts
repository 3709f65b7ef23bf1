// Builds test guests from source. A build is kept in .cache under the hash of all that it is made from.
import { program, ROOT, run, scratch } from '@usher/testing';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeU32, readSections, writeSections } from '../module/binary.ts';
import { METADATA_SECTION } from '../module/compile.ts';

type Command = [program: string, ...args: string[]];

const guest = (name: string) => readFileSync(join(import.meta.dirname, 'guests', name), 'utf8');

/** The commands run in a folder of `files`, and leave policy.wasm there. */
async function build(files: Record<string, string>, commands: Command[], env: Record<string, string> = {}) {
  const key = createHash('sha256').update(JSON.stringify([files, commands, env]));
  const cached = join(ROOT, '.cache/guests', `${key.digest('hex')}.wasm`);
  if (!existsSync(cached)) {
    const cwd = scratch(files);
    for (const [command, ...args] of commands) {
      const { code, stdout, stderr } = await run(command, args, { cwd, env });
      if (code !== 0) throw new Error(`${command} failed:\n${stdout}${stderr}`);
    }
    mkdirSync(join(cached, '..'), { recursive: true });
    writeFileSync(`${cached}.${process.pid}`, readFileSync(join(cwd, 'policy.wasm')));
    renameSync(`${cached}.${process.pid}`, cached);
  }
  return readFileSync(cached);
}

/** Builds `files['policy.ts']`. */
export function buildAssemblyScript(files: Record<string, string>) {
  const compiler = join(ROOT, 'node_modules/assemblyscript/bin/asc.js');
  return build(files, [[process.execPath, compiler, 'policy.ts', '-o', 'policy.wasm', '--runtime', 'stub']]);
}

/** See guests/probe.ts. `edit` makes a variant. */
export function buildProbe(edit = (source: string) => source) {
  return buildAssemblyScript({
    'policy.ts': edit(guest('probe.ts')),
    'wapc.ts': guest('wapc.ts'),
    'json.ts': readFileSync(join(ROOT, 'examples/wasm/src/json.ts'), 'utf8'),
  });
}

export function buildGo(name: string, ...flags: string[]) {
  const files = { 'main.go': guest(name), 'go.mod': 'module guest\n\ngo 1.24\n' };
  const env = { GOOS: 'wasip1', GOARCH: 'wasm', GOTOOLCHAIN: 'local', GOPROXY: 'off' };
  return build(files, [[program('go'), 'build', ...flags, '-o', 'policy.wasm']], env);
}

/** `source` is in the package `policy`. */
export function buildRego(source: string, rule: string) {
  return build({ 'policy.rego': source }, [
    [program('opa'), 'build', '-t', 'wasm', '-e', `policy/${rule}`, 'policy.rego'],
    ['tar', '-xzf', 'bundle.tar.gz', '/policy.wasm'],
  ]);
}

/** Adds the section that `kwctl annotate` adds. */
export function annotate(module: Uint8Array, metadata: object | string) {
  const text = typeof metadata === 'string' ? metadata : JSON.stringify(metadata);
  const content = Buffer.concat([
    Buffer.from(encodeU32(METADATA_SECTION.length)),
    Buffer.from(METADATA_SECTION + text),
  ]);
  return writeSections([...readSections(module), { id: 0, content }]);
}
