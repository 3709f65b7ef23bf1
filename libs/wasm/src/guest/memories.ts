// Mapping a memory, faulting its pages in and collecting it cost more than a small guest's whole call.
// So a thread wipes a small memory that has not grown, and gives it to a later instance.
import { MAX_MEMORY_BYTES, PAGE_BYTES } from '../limits.ts';
import type { Limits } from '../module/cap.ts';
import { wasm, type Memory } from '../webassembly.ts';

export interface Lease {
  /** All zeros. Its size depends on the call alone, never on an earlier one. */
  memory: Memory;
  /** Call it once, when the instance will never run again. */
  release(): void;
}

/** Sizes are multiples of this, which leaves a small guest room for a usual review without growing. */
const STEP_PAGES = 8;

/** Beyond 2 MiB, wiping costs more than the few pages that a guest touches. */
const MAX_REUSED_PAGES = 32;

/** By size, so at most four. */
const spares = new Map<number, Memory>();

export function leaseMemory({ initial: declared, maximum }: Limits, reserveBytes: number): Lease {
  const wanted = Math.max(declared + reserveBytes / PAGE_BYTES, 1);
  const initial = Math.min(Math.ceil(wanted / STEP_PAGES) * STEP_PAGES, maximum);
  const reusable = initial <= MAX_REUSED_PAGES && maximum * PAGE_BYTES === MAX_MEMORY_BYTES;
  const spare = reusable ? spares.get(initial) : undefined;
  if (spare) spares.delete(initial);
  const memory = spare ?? new wasm.Memory({ initial, maximum });
  return {
    memory,
    release() {
      if (!reusable || memory.buffer.byteLength !== initial * PAGE_BYTES) return;
      new Uint8Array(memory.buffer).fill(0);
      spares.set(initial, memory);
    },
  };
}
