import { messageOf } from '@usher/basics';
import type { HostCall, HostReply } from '@usher/dialects/kubewarden';
import { MAX_LOG_LINE_BYTES, MAX_LOG_LINES, MAX_MEMORY_BYTES, MAX_OUTPUT_BYTES, MIB } from '../limits.ts';
import type { CompiledModule } from '../module/compile.ts';
import type { ClusterQuestion, GuestLog } from '../protocol.ts';
import { wasm, type Exports, type Imports } from '../webassembly.ts';
import { leaseMemory, type Lease } from './memories.ts';

/** Gives JSON text, or throws. */
export type AskCluster = (question: ClusterQuestion) => string;

/** Enough for a panic's message and the top of its trace. */
const KEPT_STDERR = 500;

const NO_MEMORY: Buffer = Buffer.alloc(0);

/** One call of a guest: a new instance, and all that the host keeps for it. Nothing here outlives the call. */
export class Session {
  readonly compiled: CompiledModule;
  readonly askCluster: AskCluster;
  readonly logs: GuestLog[] = [];
  /** To calls that leave the cluster. Without a list, none can be made. */
  replies: readonly HostReply[] | undefined;
  /** Such calls that have no reply yet. With any, this run's verdict is void. */
  readonly needs: HostCall[] = [];
  #stderr = '';
  #exports: Exports = {};
  #lease: Lease | undefined;
  #view = NO_MEMORY;

  constructor(compiled: CompiledModule, askCluster: AskCluster) {
    this.compiled = compiled;
    this.askCluster = askCluster;
  }

  /** `reserve` is the bytes that the memory starts with, beyond those that the module asks for. */
  instantiate(imports: Imports, reserve = 0): void {
    this.close();
    this.#lease = leaseMemory(this.compiled.memory, reserve);
    const env = { ...imports['env'], memory: this.#lease.memory };
    this.#exports = new wasm.Instance(this.compiled.module, { ...imports, env }).exports;
  }

  /** Drops the instance and its memory. */
  close(): void {
    this.#lease?.release();
    this.#lease = undefined;
    this.#exports = {};
    this.#view = NO_MEMORY;
  }

  has(name: string): boolean {
    return typeof this.#exports[name] === 'function';
  }

  call(name: string, ...parameters: number[]): number {
    if (!this.has(name)) throw new Error(`the module does not export the function ${name}`);
    return (this.#exports[name] as (...parameters: number[]) => number)(...parameters);
  }

  /** All of the guest's memory, valid until the guest runs again. */
  get memory(): Buffer {
    // Growing a memory detaches its old buffer, which leaves the view empty.
    if (this.#view.length === 0 && this.#lease) this.#view = Buffer.from(this.#lease.memory.buffer);
    return this.#view;
  }

  /** A view, not a copy. Wasm hands its unsigned integers to JavaScript as signed ones. */
  bytes(pointer: number, length: number): Buffer {
    const start = pointer >>> 0;
    const end = start + (length >>> 0);
    if (end > this.memory.length) {
      throw new Error(`the guest passed a pointer out of bounds: ${length >>> 0} bytes at ${start}`);
    }
    return this.memory.subarray(start, end);
  }

  write(pointer: number, bytes: Uint8Array): void {
    this.bytes(pointer, bytes.length).set(bytes);
  }

  /** A copy of something that the guest hands over. */
  output(pointer: number, length: number): Buffer {
    const bytes = this.bytes(pointer, length);
    checkOutputSize(bytes.length);
    return Buffer.from(bytes);
  }

  /** A name or a message, cut to the length of a log line. */
  text(pointer: number, length: number): string {
    return this.bytes(pointer, length).toString('utf8', 0, MAX_LOG_LINE_BYTES);
  }

  log(level: GuestLog['level'], text: string): void {
    if (this.logs.length >= MAX_LOG_LINES) return;
    const message = text.slice(0, MAX_LOG_LINE_BYTES).trimEnd();
    if (message) this.logs.push({ level, message });
  }

  /** What the guest prints. Runtimes print the cause of a panic just before they trap. */
  print(bytes: Buffer): void {
    const text = bytes.toString('utf8', 0, MAX_LOG_LINE_BYTES);
    if (this.#stderr.length < KEPT_STDERR) this.#stderr = (this.#stderr + text).slice(0, KEPT_STDERR);
    this.log('info', text);
  }

  /** The cause of a failure, for the person whose request is denied. */
  explain(error: unknown, confidential: boolean): string {
    const trapped = error instanceof Error && error.name === 'RuntimeError';
    const parts = [trapped ? `the guest trapped: ${error.message}` : messageOf(error)];
    // A guest that is refused memory fails in its own way, and allocators ask for as much again as they have.
    if (this.memory.length > MAX_MEMORY_BYTES / 2) {
      parts.push(`it held ${Math.round(this.memory.length / MIB)} MiB of memory, of at most ${MAX_MEMORY_BYTES / MIB}`);
    }
    const printed = this.#stderr.trim().replace(/\s+/g, ' ');
    if (printed && !confidential) parts.push(`it printed: ${printed}`);
    return parts.join('; ');
  }
}

export function checkOutputSize(length: number): void {
  if (length > MAX_OUTPUT_BYTES)
    throw new Error(`the guest's output is over the limit of ${MAX_OUTPUT_BYTES / MIB} MiB`);
}
