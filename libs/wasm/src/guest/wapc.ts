import type { Imports } from '../webassembly.ts';
import { assemblyScriptImports } from './assemblyscript.ts';
import { hostCall, type HostCallParameters } from './host-calls.ts';
import type { Session } from './session.ts';
import { runToExit, wasiImports } from './wasi.ts';

interface Exchange {
  operation: Buffer;
  payload: Buffer;
  response?: Buffer;
  error?: string;
}

const EMPTY: Buffer = Buffer.alloc(0);

/** Calls one waPC operation on a new instance, and gives the guest's response. */
export function callWapc(session: Session, operation: string, payload: string): Buffer {
  const exchange: Exchange = { operation: Buffer.from(operation), payload: Buffer.from(payload) };
  session.instantiate(wapcImports(session, exchange));
  for (const name of ['_initialize', '_start', 'wapc_init']) if (session.has(name)) runToExit(session, name);

  if (!session.call('__guest_call', exchange.operation.length, exchange.payload.length)) {
    throw new Error(`the guest failed: ${exchange.error ?? 'it gave no cause'}`);
  }
  if (!exchange.response) throw new Error('the guest gave no answer');
  return exchange.response;
}

export function wapcImports(session: Session, exchange: Exchange = { operation: EMPTY, payload: EMPTY }): Imports {
  let hostResponse = EMPTY;
  let hostError = EMPTY;
  return {
    env: assemblyScriptImports(session),
    wasi_snapshot_preview1: wasiImports(session, { argv: [], stdin: [], stdout: (bytes) => session.print(bytes) }),
    wapc: {
      __guest_request(operation: number, payload: number) {
        session.write(operation, exchange.operation);
        session.write(payload, exchange.payload);
      },
      __guest_response: (pointer: number, length: number) => void (exchange.response = session.output(pointer, length)),
      __guest_error: (pointer: number, length: number) => void (exchange.error = session.text(pointer, length)),
      __console_log: (pointer: number, length: number) => session.print(session.bytes(pointer, length)),
      __host_call(...parameters: HostCallParameters) {
        const { ok, reply } = hostCall(session, parameters);
        [hostResponse, hostError] = ok ? [reply, EMPTY] : [EMPTY, reply];
        return ok ? 1 : 0;
      },
      __host_response_len: () => hostResponse.length,
      __host_response: (pointer: number) => session.write(pointer, hostResponse),
      __host_error_len: () => hostError.length,
      __host_error: (pointer: number) => session.write(pointer, hostError),
    },
  };
}
