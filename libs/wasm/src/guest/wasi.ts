// WASI preview 1 for a process that has three streams, clocks and randomness, and nothing else.
import { randomFillSync } from 'node:crypto';
import type { HostFunction } from '../webassembly.ts';
import type { Session } from './session.ts';

export interface Process {
  argv: string[];
  /** Read from the front. */
  stdin: Buffer[];
  /** Must copy what it keeps. */
  stdout(bytes: Buffer): void;
}

/** Unwinds the guest's stack for `proc_exit`. */
class Exit extends Error {
  readonly code: number;

  constructor(code: number) {
    super(`the guest exited with code ${code}`);
    this.code = code;
  }
}

const SUCCESS = 0;
const BAD_DESCRIPTOR = 8;
const INVALID = 28;
const NOT_SUPPORTED = 58;

const CHARACTER_DEVICE = 2;
const REALTIME_CLOCK = 0;
const SUBSCRIPTION_BYTES = 48;
const EVENT_BYTES = 32;

const ON_FILES_AND_SOCKETS = `
  fd_advise fd_allocate fd_datasync fd_fdstat_set_rights fd_filestat_get fd_filestat_set_size fd_filestat_set_times
  fd_pread fd_prestat_dir_name fd_prestat_get fd_pwrite fd_readdir fd_renumber fd_seek fd_sync fd_tell
  path_create_directory path_filestat_get path_filestat_set_times path_link path_open path_readlink
  path_remove_directory path_rename path_symlink path_unlink_file sock_accept sock_recv sock_send sock_shutdown`;

const REFUSALS: Record<string, HostFunction> = Object.fromEntries(
  ON_FILES_AND_SOCKETS.trim()
    .split(/\s+/)
    .map((name) => [name, () => BAD_DESCRIPTOR]),
);

/** Runs an export that may end by calling `proc_exit`, where 0 is success. */
export function runToExit(session: Session, name: string): void {
  try {
    session.call(name);
  } catch (error) {
    if (!(error instanceof Exit && error.code === 0)) throw error;
  }
}

export function wasiImports(session: Session, { argv, stdin, stdout }: Process): Record<string, HostFunction> {
  const put32 = (pointer: number, value: number): number => (session.bytes(pointer, 4).writeUInt32LE(value), SUCCESS);
  const put64 = (pointer: number, value: bigint): number => (
    session.bytes(pointer, 8).writeBigUInt64LE(value),
    SUCCESS
  );
  const isStream = (descriptor: number): boolean => descriptor >= 0 && descriptor <= 2;

  /** Visits each buffer of an I/O vector, and sums the bytes moved. */
  const transfer = (vector: number, count: number, move: (buffer: Buffer) => number): number => {
    let total = 0;
    for (let index = 0; index < count >>> 0; index++) {
      const entry = session.bytes(vector + index * 8, 8);
      total += move(session.bytes(entry.readUInt32LE(0), entry.readUInt32LE(4)));
    }
    return total >>> 0;
  };

  const provided: Record<string, HostFunction> = {
    args_sizes_get(count: number, size: number) {
      put32(count, argv.length);
      return put32(size, Buffer.byteLength(argv.join('')) + argv.length);
    },
    args_get(pointers: number, text: number) {
      argv.forEach((argument, index) => {
        const bytes = Buffer.from(`${argument}\0`);
        session.write(text, bytes);
        put32(pointers + index * 4, text);
        text += bytes.length;
      });
      return SUCCESS;
    },
    environ_sizes_get: (count: number, size: number) => (put32(count, 0), put32(size, 0)),
    environ_get: () => SUCCESS,
    clock_res_get: (_clock: number, result: number) => put64(result, 1_000_000n),
    clock_time_get: (clock: number, _precision: bigint, result: number) => put64(result, now(clock)),
    random_get: (pointer: number, length: number) => (randomFillSync(session.bytes(pointer, length)), SUCCESS),
    fd_read(descriptor: number, vector: number, count: number, result: number) {
      if (descriptor !== 0) return BAD_DESCRIPTOR;
      const read = transfer(vector, count, (buffer) => take(stdin, buffer));
      return put32(result, read);
    },
    fd_write(descriptor: number, vector: number, count: number, result: number) {
      if (descriptor !== 1 && descriptor !== 2) return BAD_DESCRIPTOR;
      const written = transfer(vector, count, (buffer) => {
        if (descriptor === 1) stdout(buffer);
        else session.print(buffer);
        return buffer.length;
      });
      return put32(result, written);
    },
    fd_fdstat_get(descriptor: number, result: number) {
      if (!isStream(descriptor)) return BAD_DESCRIPTOR;
      const stat = session.bytes(result, 24).fill(0);
      stat[0] = CHARACTER_DEVICE;
      // The rights are fd_read for stdin and fd_write for the others.
      stat[8] = descriptor === 0 ? 1 << 1 : 1 << 6;
      return SUCCESS;
    },
    fd_fdstat_set_flags: (descriptor: number) => (isStream(descriptor) ? NOT_SUPPORTED : BAD_DESCRIPTOR),
    fd_close: (descriptor: number) => (isStream(descriptor) ? SUCCESS : BAD_DESCRIPTOR),
    poll_oneoff(subscriptions: number, events: number, count: number, result: number) {
      if (count <= 0 || count > 1024) return INVALID;
      const input = Buffer.from(session.bytes(subscriptions, count * SUBSCRIPTION_BYTES));
      return put32(result, poll(input, session.bytes(events, count * EVENT_BYTES)));
    },
    sched_yield: () => SUCCESS,
    proc_raise: () => NOT_SUPPORTED,
    proc_exit(code: number) {
      throw new Exit(code);
    },
  };
  // Inherited rather than copied, because this runs for every call.
  return Object.setPrototypeOf(provided, REFUSALS) as typeof provided;
}

function now(clock: number): bigint {
  return clock === REALTIME_CLOCK ? BigInt(Date.now()) * 1_000_000n : process.hrtime.bigint();
}

/** Fills `target` from the front of `chunks`. */
function take(chunks: Buffer[], target: Buffer): number {
  let filled = 0;
  for (let chunk = chunks[0]; chunk && filled < target.length; chunk = chunks[0]) {
    const copied = chunk.copy(target, filled);
    filled += copied;
    if (copied === chunk.length) chunks.shift();
    else chunks[0] = chunk.subarray(copied);
  }
  return filled;
}

/** Streams are always ready, so this sleeps only when every subscription is to a clock. Gives the events' number. */
function poll(subscriptions: Buffer, events: Buffer): number {
  const waits = Array.from({ length: subscriptions.length / SUBSCRIPTION_BYTES }, (_, index) => {
    const subscription = subscriptions.subarray(index * SUBSCRIPTION_BYTES);
    const type = subscription.readUInt8(8);
    const isAbsolute = subscription.readUInt16LE(40) & 1;
    const since = isAbsolute ? now(subscription.readUInt32LE(16)) : 0n;
    const ms = type === 0 ? Math.max(0, Number(subscription.readBigUInt64LE(24) - since) / 1e6) : 0;
    return { userData: subscription.readBigUInt64LE(0), type, ms };
  });
  const shortest = Math.min(...waits.map(({ ms }) => ms));
  if (shortest > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, shortest);
  const due = waits.filter(({ ms }) => ms === shortest);
  due.forEach(({ userData, type }, index) => {
    const event = events.subarray(index * EVENT_BYTES, (index + 1) * EVENT_BYTES).fill(0);
    event.writeBigUInt64LE(userData, 0);
    event.writeUInt8(type, 10);
  });
  return due.length;
}
