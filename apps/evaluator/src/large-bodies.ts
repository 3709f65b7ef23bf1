// A large review is parsed in turns, so that small ones can pass.
import { nextTurn } from '@usher/basics';
import { parseJsonInPieces, type Json } from '@usher/json';
import type { Exchange } from '@usher/service';

/** About two milliseconds of parsing. */
const PIECE_LENGTH = 256 * 1024;

/** Finding where to cut costs half as much as parsing, so a body up to this size takes one turn of its own. */
const MAX_UNCUT_BYTES = 1024 * 1024;

export const isLarge = ({ body }: Exchange): boolean => body.size > PIECE_LENGTH;

async function giveTurn(exchange: Exchange): Promise<void> {
  await nextTurn();
  exchange.signal().throwIfAborted();
}

/** Gives a function that reads the body, or gives what has been read. It throws a SyntaxError for a bad one. */
async function prepare(exchange: Exchange): Promise<() => Json> {
  await giveTurn(exchange);
  // A promise that has waited in line is old, and would keep a parsed body from being collected while it is young.
  if (exchange.body.size <= MAX_UNCUT_BYTES) return () => exchange.body.json();
  const parsing = parseJsonInPieces(exchange.body.text(), PIECE_LENGTH);
  for (;;) {
    const step = parsing.next();
    await giveTurn(exchange);
    if (step.done) return () => step.value;
  }
}

let lastInLine: Promise<void> = Promise.resolve();
const forget = (): void => undefined;

/** One body after another. Side by side, all would be half built for long, which is costly to collect. */
export function readerOfLarge(exchange: Exchange): Promise<() => Json> {
  const prepared = lastInLine.then(() => prepare(exchange));
  lastInLine = prepared.then(forget, forget);
  return prepared;
}
