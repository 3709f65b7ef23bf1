import { parseJson, type Json } from '@usher/json';

const decoder = new TextDecoder();

/** About half a millisecond of parsing. */
const MAX_PREPARED_BYTES = 64 * 1024;

/** Chunks are joined in one place, since a new buffer for each large review brings on full collections. */
const JOINING_BYTES = 1024 * 1024;
let joining: Buffer | undefined;

/** It stays bytes until it is parsed: a large text that waits in the heap makes for costly collections. */
export class ReviewBody {
  #prepared: Json | undefined;

  constructor(
    private readonly chunks: readonly Buffer[],
    readonly size: number,
  ) {}

  text(): string {
    if (this.chunks.length === 1) return decoder.decode(this.chunks[0]);
    if (this.size > JOINING_BYTES) return decoder.decode(Buffer.concat(this.chunks));
    joining ??= Buffer.allocUnsafe(JOINING_BYTES);
    let end = 0;
    for (const chunk of this.chunks) end += chunk.copy(joining, end);
    return decoder.decode(joining.subarray(0, end));
  }

  /** Each call gives a value of its own. Throws a SyntaxError. */
  json(): Json {
    const prepared = this.#prepared;
    this.#prepared = undefined;
    return prepared ?? parseJson(this.text());
  }

  /** Parses a small one ahead of `json`. */
  prepare(): void {
    try {
      if (this.size <= MAX_PREPARED_BYTES) this.#prepared = this.json();
    } catch {
      // Whoever asks for the value meets the same fault, and can answer it.
    }
  }
}
