import { OUT_OF_BUDGET, type ErrorType } from '@usher/admission';

export const OVERDUE = 'internal error: the request ran out of time before this policy was evaluated';

/** Upstream too tells these apart by their wording. */
export function errorTypeOf(message: string): ErrorType {
  if (message.startsWith('compilation')) return 'compile_error';
  if (message.startsWith(OUT_OF_BUDGET)) return 'out_of_budget';
  return message.startsWith('internal error') ? 'internal_error' : 'invalid_error';
}
