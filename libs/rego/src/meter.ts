// Work is counted in units of a few nanoseconds or one byte allocated, so one limit bounds time and memory.
// The account is the module's, since every comparison of two values charges it. That is sound because an evaluation
// never yields: a look-up that must wait throws through it.
import { Run } from '@usher/cel';
import { RegoError } from './errors.ts';

/** Enough to search an inventory of 100,000 objects, and spent in well under a second. */
export const WORK_LIMIT = 64_000_000;

/** The work of one step of a body, of one item of an array, and of one entry of a set or an object. */
export const STEP_WORK = 4;
export const ITEM_WORK = 8;
export const ENTRY_WORK = 32;

/** What CEL's regular expressions charge. */
class RegexRun extends Run {
  override work(units: number): void {
    spend(units);
  }
}

const account: { left: number; regexRun?: Run } = { left: Infinity };

export function regexRun(): Run {
  return (account.regexRun ??= new RegexRun(Infinity));
}

/** Call it before the work, so that nothing large is built first. */
export function spend(units: number): void {
  if ((account.left -= units) < 0) cancel();
}

/** Apart, so that `spend` is small enough for V8 to inline everywhere. */
function cancel(): never {
  throw new RegoError('eval_cancel_error', 'the evaluation exceeded its work limit');
}

export function metered<T>(limit: number, work: () => T, onWork?: (units: number) => void): T {
  const outer = account.left;
  account.left = limit;
  try {
    return work();
  } catch (thrown) {
    // The stack's depth, or the size of a string or an integer.
    if (thrown instanceof RangeError) throw new RegoError('eval_cancel_error', 'a value is too large or too deep');
    throw thrown;
  } finally {
    onWork?.(limit - account.left);
    account.left = outer;
    account.regexRun = undefined;
  }
}
