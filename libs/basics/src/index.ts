export { messageOf } from './errors.ts';
export { abortable, withTimeout, type MaybePromise } from './waiting.ts';
