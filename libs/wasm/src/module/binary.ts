/** The bytes are not a module that Usher can run. */
export class InvalidModuleError extends Error {}

export interface Section {
  id: number;
  content: Uint8Array;
}

/** `\0asm`, then version 1. */
const HEADER = Uint8Array.of(0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

/** Far above what a linker writes, and it keeps a file of empty sections from costing more than its size. */
const MAX_SECTIONS = 1000;

/** Reads the values of WebAssembly's binary format, and never past the end. */
export class Reader {
  readonly #bytes: Uint8Array;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get remaining(): number {
    return this.#bytes.length - this.#offset;
  }

  byte(): number {
    const byte = this.#bytes[this.#offset++];
    if (byte === undefined) throw new InvalidModuleError('the module is cut short');
    return byte;
  }

  bytes(length: number): Uint8Array {
    if (length > this.remaining) throw new InvalidModuleError('the module is cut short');
    return this.#bytes.subarray(this.#offset, (this.#offset += length));
  }

  /** Unsigned LEB128. Linkers pad it to five bytes. */
  u32(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.byte();
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80 && value < 2 ** 32) return value;
    }
    throw new InvalidModuleError('the module holds an integer of more than 32 bits');
  }

  name(): string {
    return Buffer.from(this.bytes(this.u32())).toString();
  }

  end(): void {
    if (this.remaining > 0) throw new InvalidModuleError('a section is longer than its content');
  }
}

export function encodeU32(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...encodeU32(value >>> 7)];
}

export function readSections(bytes: Uint8Array): Section[] {
  if (Buffer.compare(bytes.subarray(0, HEADER.length), HEADER) !== 0) {
    throw new InvalidModuleError('not a WebAssembly module: it does not begin with "\\0asm" and version 1');
  }
  const reader = new Reader(bytes.subarray(HEADER.length));
  const sections: Section[] = [];
  while (reader.remaining > 0) {
    if (sections.length === MAX_SECTIONS) throw new InvalidModuleError(`the module has over ${MAX_SECTIONS} sections`);
    sections.push({ id: reader.byte(), content: reader.bytes(reader.u32()) });
  }
  return sections;
}

export function writeSections(sections: readonly Section[]): Uint8Array {
  const parts = sections.flatMap(({ id, content }) => [Uint8Array.of(id, ...encodeU32(content.length)), content]);
  return Buffer.concat([HEADER, ...parts]);
}

/** The content of the first custom section of that name. */
export function customSection(sections: readonly Section[], name: string): Uint8Array | undefined {
  for (const { id, content } of sections) {
    const reader = new Reader(content);
    if (id === 0 && reader.name() === name) return reader.bytes(reader.remaining);
  }
  return undefined;
}
