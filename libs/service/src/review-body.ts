import { parseJson, type Json } from '@usher/json';

const decoder = new TextDecoder();

/** About half a millisecond of parsing. */
const MAX_PREPARED_BYTES = 64 * 1024;

/** It stays bytes until it is parsed: a large text that waits in the heap makes for costly collections. */
export class ReviewBody {
  #prepared: Json | undefined;

  constructor(readonly bytes: Buffer) {}

  text(): string {
    return decoder.decode(this.bytes);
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
      if (this.bytes.length <= MAX_PREPARED_BYTES) this.#prepared = this.json();
    } catch {
      // Whoever asks for the value meets the same fault, and can answer it.
    }
  }
}
