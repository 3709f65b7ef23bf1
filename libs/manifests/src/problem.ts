import { MAX_PROBLEMS } from './limits.ts';

/** Lines and columns start at 1. */
export interface Position {
  file: string;
  line: number;
  column: number;
}

export interface Problem extends Position {
  /** Such as `spec.validations[0].expression`. Empty when the problem is with a whole file or document. */
  field: string;
  severity: 'error' | 'warning';
  message: string;
  /** What to do about it. */
  hint?: string;
}

/** The way from a document's root to a value: keys and indexes. */
export type Path = readonly (string | number)[];

export function isError(problem: Problem): boolean {
  return problem.severity === 'error';
}

/** Says whether there is room for one more problem. Warnings never crowd out an error. */
export function problemQuota(): (severity: Problem['severity']) => boolean {
  const counts = { error: 0, warning: 0 };
  return (severity) => ++counts[severity] <= MAX_PROBLEMS;
}

/** Upstream's notation: a key that is no plain field name, such as a label's, goes in brackets. */
export function formatPath(path: Path): string {
  return path
    .map((step, index) => {
      if (typeof step === 'number' || !/^[\w-]+$/.test(step)) return `[${step}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join('');
}

/** One line, for logs and statuses: `file:line:column: field: message`. */
export function formatProblem({ file, line, column, field, message, hint }: Problem): string {
  return `${file}:${line}:${column}: ${field && `${field}: `}${message}${hint ? ` (${hint})` : ''}`;
}

export function fileProblem(file: string, message: string, hint?: string): Problem {
  return { file, line: 1, column: 1, field: '', severity: 'error', message, ...(hint && { hint }) };
}

export function compareProblems(left: Problem, right: Problem): number {
  if (left.file !== right.file) return left.file < right.file ? -1 : 1;
  return left.line - right.line || left.column - right.column;
}
