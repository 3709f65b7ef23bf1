import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** Tests and tools run from the project's root. */
export const ROOT: string = process.cwd();

/** Each test run has a folder that is removed whole, since its workers end without an exit event. */
const parent = (): string => process.env['USHER_SCRATCH'] ?? tmpdir();
const folders: string[] = [];
process.on('exit', () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** A new temporary folder that holds `files`, by relative path. */
export function scratch(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(parent(), 'usher-'));
  folders.push(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Replaces a file by rename, so that no reader sees half of it. */
export function replaceFile(path: string, content: string | Uint8Array): void {
  const staged = `${path}.${process.pid}.staged`;
  writeFileSync(staged, content);
  renameSync(staged, path);
}

/** Objects as one multi-document file. JSON is YAML. */
export function documents(...objects: unknown[]): string {
  return objects.map((object) => `---\n${JSON.stringify(object)}\n`).join('');
}
