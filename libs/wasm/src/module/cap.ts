import { MAX_MEMORY_BYTES, MAX_TABLE_ENTRIES, MAX_TABLES, MIB, PAGE_BYTES } from '../limits.ts';
import { encodeU32, InvalidModuleError, Reader, writeSections, type Section } from './binary.ts';

export interface Limits {
  initial: number;
  maximum: number;
}

export interface CappedModule {
  bytes: Uint8Array;
  /** In pages, for the memory that the module now imports as `env.memory`. */
  memory: Limits;
}

const SECTION = { custom: 0, type: 1, import: 2, table: 4, memory: 5 };
const IMPORT = { function: 0, memory: 2 };
const ONE_MEMORY = 'the module must have exactly one memory';
const FUNCTION_TYPE = 0x60;
/** funcref and externref. */
const REFERENCE_TYPES = new Set([0x70, 0x6f]);
/** i32, i64, f32, f64 and v128 too. */
const VALUE_TYPES = new Set([0x7f, 0x7e, 0x7d, 0x7c, 0x7b, ...REFERENCE_TYPES]);

/**
 * V8 has no limits for one instance, but it honours the maximum that a memory or a table declares. So this lowers
 * each to Usher's, has the host supply the memory, and refuses the features that allocate elsewhere. Names and debug
 * data are left out.
 */
export function capModule(sections: readonly Section[]): CappedModule {
  const memories: Limits[] = [];
  const kept: Section[] = [];
  for (const { id, content } of sections) {
    if (id === SECTION.type) eachEntry(content, checkType);
    if (id === SECTION.import) eachEntry(content, (reader) => readImport(reader, memories));
    if (id === SECTION.memory) eachEntry(content, (reader) => readMemory(reader, memories));
    else if (id === SECTION.table) kept.push({ id, content: capTables(content) });
    else if (id !== SECTION.custom) kept.push({ id, content });
  }
  const [memory] = memories;
  if (!memory) throw new InvalidModuleError(ONE_MEMORY);
  const isImported = !sections.some(({ id, content }) => id === SECTION.memory && new Reader(content).u32() > 0);
  return { bytes: writeSections(isImported ? kept : withMemoryImport(kept, memory)), memory };
}

/** The one memory has index 0 whether it is defined or imported, so no instruction changes. */
function withMemoryImport(sections: Section[], limits: Limits): Section[] {
  const place = sections[0]?.id === SECTION.type ? 1 : 0;
  const existing = sections[place]?.id === SECTION.import ? sections[place] : undefined;
  const reader = new Reader(existing?.content ?? Uint8Array.of(0));
  const content = Buffer.concat([
    Uint8Array.from(encodeU32(reader.u32() + 1)),
    reader.bytes(reader.remaining),
    Buffer.from('\x03env\x06memory'),
    Uint8Array.of(IMPORT.memory, ...encodeLimits(limits)),
  ]);
  return sections.toSpliced(place, existing ? 1 : 0, { id: SECTION.import, content });
}

function eachEntry(content: Uint8Array, visit: (reader: Reader) => void): void {
  const reader = new Reader(content);
  for (let left = reader.u32(); left > 0; left--) visit(reader);
  reader.end();
}

function capTables(content: Uint8Array): Uint8Array {
  const count = new Reader(content).u32();
  if (count > MAX_TABLES)
    throw new InvalidModuleError(`the module has ${count} tables, and the limit is ${MAX_TABLES}`);
  const bytes = encodeU32(count);
  eachEntry(content, (reader) => bytes.push(...capTable(reader)));
  return Uint8Array.from(bytes);
}

/** Structs and arrays would live on the JavaScript heap, outside the cap. */
function checkType(reader: Reader): void {
  const hasPlainValues = (): boolean => {
    for (let left = reader.u32(); left > 0; left--) if (!VALUE_TYPES.has(reader.byte())) return false;
    return true;
  };
  if (reader.byte() !== FUNCTION_TYPE || !hasPlainValues() || !hasPlainValues()) {
    throw new InvalidModuleError('the module uses garbage-collected or typed references, which are not supported');
  }
}

function readImport(reader: Reader, memories: Limits[]): void {
  const name = `${reader.name()}.${reader.name()}`;
  const kind = reader.byte();
  if (kind === IMPORT.function) reader.u32();
  else if (kind === IMPORT.memory && name === 'env.memory') readMemory(reader, memories);
  else throw new InvalidModuleError(`the module imports ${name}, which Usher does not provide`);
}

function readMemory(reader: Reader, memories: Limits[]): void {
  if (memories.length > 0) throw new InvalidModuleError(ONE_MEMORY);
  const limits = readLimits(reader, MAX_MEMORY_BYTES / PAGE_BYTES);
  if (limits.initial * PAGE_BYTES > MAX_MEMORY_BYTES) {
    throw new InvalidModuleError(`the module starts with more memory than the limit of ${MAX_MEMORY_BYTES / MIB} MiB`);
  }
  memories.push(limits);
}

function capTable(reader: Reader): number[] {
  const type = reader.byte();
  if (!REFERENCE_TYPES.has(type)) throw new InvalidModuleError('the module has a table of an unsupported type');
  const limits = readLimits(reader, MAX_TABLE_ENTRIES);
  if (limits.initial > MAX_TABLE_ENTRIES) {
    throw new InvalidModuleError(`the module has a table of over ${MAX_TABLE_ENTRIES} entries`);
  }
  return [type, ...encodeLimits(limits)];
}

function readLimits(reader: Reader, cap: number): Limits {
  const flags = reader.byte();
  if (flags > 1) throw new InvalidModuleError('the module uses threads or 64-bit addresses, which are not supported');
  const initial = reader.u32();
  return { initial, maximum: flags === 1 ? Math.min(reader.u32(), cap) : cap };
}

function encodeLimits({ initial, maximum }: Limits): number[] {
  return [1, ...encodeU32(initial), ...encodeU32(maximum)];
}
