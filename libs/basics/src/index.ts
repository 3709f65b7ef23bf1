export { digestOf, readUpTo } from './bytes.ts';
export { DURATION_UNITS, durationMs, durationNanos } from './duration.ts';
export { messageOf } from './errors.ts';
export { pemBlocks } from './pem.ts';
export { BINARY_SUFFIXES, DECIMAL_SUFFIXES, splitQuantity } from './quantity.ts';
export { abortable, withTimeout, type MaybePromise } from './waiting.ts';
export { afterReading, createPause, nextTurn } from './turns.ts';
export { asPropertyName, extended, Interned, perObject, remembered } from './memory.ts';
export { counted, printable, shortened } from './text.ts';
