// Kubewarden's `wasi` mode: the policy is a command that reads stdin and writes stdout.
import { MAX_HOST_REPLY_BYTES } from '../limits.ts';
import type { Imports } from '../webassembly.ts';
import { assemblyScriptImports } from './assemblyscript.ts';
import { hostCall, type HostCallParameters } from './host-calls.ts';
import { checkOutputSize, type Session } from './session.ts';
import { runToExit, wasiImports, type Process } from './wasi.ts';

/** Runs the command on a new instance, and gives what it wrote. */
export function runCommand(session: Session, subcommand: string, input: string): Buffer {
  let output = Buffer.allocUnsafe(1024);
  let length = 0;
  const stdout = (bytes: Buffer): void => {
    checkOutputSize(length + bytes.length);
    if (length + bytes.length > output.length) output = Buffer.concat([output], 2 * (length + bytes.length));
    length += bytes.copy(output, length);
  };
  const argv = ['policy.wasm', subcommand];
  session.instantiate(commandImports(session, { argv, stdin: [Buffer.from(input)], stdout }));
  runToExit(session, '_start');
  return output.subarray(0, length);
}

export function commandImports(session: Session, process: Process): Imports {
  const host = {
    call(...parameters: HostCallParameters): number {
      const unread = process.stdin.reduce((sum, chunk) => sum + chunk.length, 0);
      if (unread > MAX_HOST_REPLY_BYTES) throw new Error("the guest does not read the host's replies");
      const { ok, reply } = hostCall(session, parameters);
      if (reply.length > 0) process.stdin.push(reply);
      // The reverse of waPC's convention.
      return ok ? 0 : 1;
    },
  };
  return {
    env: assemblyScriptImports(session),
    wasi_snapshot_preview1: wasiImports(session, process),
    host,
    'kubewarden:javy/host': host,
  };
}
