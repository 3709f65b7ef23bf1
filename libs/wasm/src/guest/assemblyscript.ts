import { MAX_LOG_LINE_BYTES } from '../limits.ts';
import type { HostFunction } from '../webassembly.ts';
import type { Session } from './session.ts';

/** What AssemblyScript's compiler imports from `env` unless it is told otherwise. */
export function assemblyScriptImports(session: Session): Record<string, HostFunction> {
  // A string is UTF-16, with its length in bytes just before it.
  const text = (pointer: number): string =>
    pointer === 0
      ? ''
      : session.bytes(pointer, session.bytes(pointer - 4, 4).readUInt32LE()).toString('utf16le', 0, MAX_LOG_LINE_BYTES);
  return {
    abort(message: number, file: number, line: number) {
      throw new Error(`the guest aborted at ${text(file)}:${line}${message === 0 ? '' : `: ${text(message)}`}`);
    },
    trace: (message: number) => session.log('debug', text(message)),
    seed: () => Math.random() * 2 ** 53,
  };
}
