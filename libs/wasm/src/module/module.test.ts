import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { leaseMemory } from '../guest/memories.ts';
import { MAX_TABLE_ENTRIES } from '../limits.ts';
import { annotate, buildProbe } from '../test-support/build.ts';
import { customSection, encodeU32, InvalidModuleError, Reader, readSections, writeSections } from './binary.ts';
import { capModule, type CappedModule } from './cap.ts';
import { compileModule, METADATA_SECTION } from './compile.ts';

const FUZZ_SECONDS = Number(process.env['FUZZ_SECONDS'] ?? 0);
const fuzzing = FUZZ_SECONDS
  ? { seed: 6, numRuns: Number.MAX_SAFE_INTEGER, interruptAfterTimeLimit: FUZZ_SECONDS * 500 }
  : { seed: 6, numRuns: 2000 };
const timeout = 60_000 + FUZZ_SECONDS * 1000;

const section = (id: number, ...content: number[]) => ({ id, content: Uint8Array.from(content) });
const MEMORY = section(5, 1, 0, 1);
/** Exports table 0 as `t` and memory 0 as `m`. */
const EXPORTS = section(7, 2, 1, 0x74, 1, 0, 1, 0x6d, 2, 0);
function instantiate({ bytes, memory }: CappedModule) {
  return new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory: leaseMemory(memory, 0).memory } })
    .exports;
}

let probe: Uint8Array;
beforeAll(async () => void (probe = annotate(await buildProbe(), { executionMode: 'kubewarden-wapc' })));

test('integers survive, padded or not', () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 2 ** 32 - 1 }), (n) => new Reader(Uint8Array.from(encodeU32(n))).u32() === n),
    { seed: 6 },
  );
  expect(new Reader(Uint8Array.of(0x81, 0x80, 0x80, 0x80, 0)).u32()).toBe(1);
  expect(() => new Reader(Uint8Array.of(0x80, 0x80, 0x80, 0x80, 0x10)).u32()).toThrow('more than 32 bits');
});

test('tables and memories are capped, and a lower maximum is kept', () => {
  const unbounded = instantiate(capModule([section(4, 1, 0x70, 0, 1), MEMORY, EXPORTS]));
  unbounded.t.grow(MAX_TABLE_ENTRIES - 1);
  unbounded.m.grow(4096 - 8);
  expect(() => unbounded.t.grow(1)).toThrow(RangeError);
  expect(() => unbounded.m.grow(1)).toThrow(RangeError);

  const bounded = instantiate(capModule([section(4, 1, 0x70, 1, 1, 1), section(5, 1, 1, 1, 1), EXPORTS]));
  expect(() => bounded.t.grow(1)).toThrow(RangeError);
  expect(() => bounded.m.grow(1)).toThrow(RangeError);
  expect(capModule([section(2, 1, ...Buffer.from('\x03env\x06memory'), 2, 0, 2)]).memory).toEqual({
    initial: 2,
    maximum: 4096,
  });
});

test.each([
  [[], 'exactly one memory'],
  [[MEMORY, MEMORY], 'exactly one memory'],
  [[section(5, 2, 0, 1, 0, 1)], 'exactly one memory'],
  [[section(5, 1, 0, ...encodeU32(4097))], 'starts with more memory than the limit of 256 MiB'],
  [[section(5, 1, 3, 1, 1)], 'threads or 64-bit'],
  [[section(5, 1, 4, 1)], 'threads or 64-bit'],
  [[section(4, 5), MEMORY], 'has 5 tables'],
  [[section(4, 1, 0x70, 0, ...encodeU32(MAX_TABLE_ENTRIES + 1)), MEMORY], 'a table of over 500000 entries'],
  [[section(1, 1, 0x5e, 0x7f, 1), MEMORY], 'garbage-collected'],
  [[section(2, 1, 1, 0x65, 1, 0x74, 1, 0x70, 0, 1), MEMORY], 'imports e.t'],
  [[section(1, 0xff, 0xff, 0xff, 0xff, 0x0f), MEMORY], 'cut short'],
  [Array(1001).fill(section(0, 0)), 'over 1000 sections'],
  [[MEMORY, section(99)], 'invalid WebAssembly'],
  [[MEMORY], 'does not export __guest_call: without an io.kubewarden.metadata section'],
])('module %# is refused', async (sections, cause) => {
  await expect(compileModule(writeSections(sections))).rejects.toThrow(cause);
});

test.each([
  ['{', 'is not JSON'],
  [{ executionMode: 'constructor' }, 'executionMode is none of kubewarden-wapc, wasi, opa, gatekeeper'],
  [{ executionMode: 'wasi' }, 'does not export _start: its executionMode is wasi'],
  [{ policyType: 'raw' }, 'raw policy'],
])('the metadata %j is refused', async (metadata, cause) => {
  await expect(compileModule(annotate(await buildProbe(), metadata))).rejects.toThrow(cause);
});

/** Undefined for a refusal. Any other exception fails the test. */
function cap(bytes: Uint8Array) {
  try {
    const sections = readSections(bytes);
    customSection(sections, METADATA_SECTION);
    return capModule(sections);
  } catch (error) {
    if (error instanceof InvalidModuleError) return undefined;
    throw error;
  }
}

test('fuzz: a damaged module is refused, or stays as valid as it was', { timeout }, () => {
  // Most edits go to the first bytes, where the sections that are parsed lie.
  const edit = fc.tuple(fc.oneof(fc.nat(300), fc.nat(probe.length - 1)), fc.nat(255));
  const length = fc.oneof({ weight: 5, arbitrary: fc.constant(probe.length) }, fc.nat(probe.length));
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 3 }), length, (edits, kept) => {
      const bytes = Uint8Array.from(probe.subarray(0, kept));
      for (const [offset, value] of edits) bytes[offset] = value;
      const capped = cap(bytes);
      if (!capped) return;
      expect(Buffer.compare(cap(capped.bytes).bytes, capped.bytes)).toBe(0);
      if (WebAssembly.validate(bytes)) expect(WebAssembly.validate(capped.bytes)).toBe(true);
    }),
    fuzzing,
  );
});

test('fuzz: whatever limits are declared, V8 lets nothing grow past the caps', { timeout }, () => {
  const size = fc.oneof(fc.nat(3), fc.nat(5000), fc.integer({ min: 0, max: 2 ** 32 - 1 })).map(encodeU32);
  const limits = fc.oneof(
    size.map((initial) => [0, ...initial]),
    fc.tuple(fc.oneof(fc.constant(1), fc.nat(8)), size, size).map((parts) => parts.flat()),
  );
  fc.assert(
    fc.property(limits, limits, (table, memory) => {
      const capped = cap(writeSections([section(4, 1, 0x70, ...table), section(5, 1, ...memory), EXPORTS]));
      if (!capped || !WebAssembly.validate(capped.bytes)) return;
      const { t, m } = instantiate(capped);
      expect(() => t.grow(MAX_TABLE_ENTRIES + 1 - t.length)).toThrow(RangeError);
      expect(() => m.grow(4097 - m.buffer.byteLength / 65_536)).toThrow(RangeError);
    }),
    fuzzing,
  );
});
