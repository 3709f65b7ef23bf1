import { shortened } from '@usher/basics';
import { stringifyJson, type Json } from '@usher/json';
import type { Document } from '../documents/document.ts';
import type { Within } from '../documents/locate.ts';
import { formatPath, problemQuota, type Path, type Problem } from '../problem.ts';
import { didYouMean } from './suggest.ts';

export interface Finding {
  path: Path;
  severity: Problem['severity'];
  message: string;
  hint?: string | undefined;
  within?: Within | undefined;
  /** The field's name, where kube-apiserver's differs from the path. */
  label?: string | undefined;
  /** The field is not one that Usher knows, which an object from a newer cluster may well have. */
  unknown?: boolean;
}

type Extras = Pick<Finding, 'hint' | 'within' | 'label' | 'unknown'>;

interface Report {
  findings: Finding[];
  held: object[];
  /** Fields of the wrong type. What stands in for them is not the user's, so no more is said of it. */
  unreadable: Set<string>;
  hasRoom(severity: Finding['severity']): boolean;
}

const MAX_QUOTED_LENGTH = 100;

export function quote(value: Json): string {
  return shortened(stringifyJson(value), MAX_QUOTED_LENGTH);
}

/** A place in an object, and the ways in which kube-apiserver says that it is wrong. */
export class Field {
  readonly #steps: Path;
  readonly #parent: Field | undefined;
  readonly #report: Report;
  #path: Path | undefined;

  constructor(steps: Path = [], parent?: Field) {
    this.#steps = steps;
    this.#parent = parent;
    this.#report = parent ? parent.#report : { findings: [], held: [], unreadable: new Set(), hasRoom: problemQuota() };
  }

  /** Few fields are ever asked for it. */
  get path(): Path {
    return (this.#path ??= this.#parent ? [...this.#parent.path, ...this.#steps] : this.#steps);
  }

  /** What checking the whole object has made, and running it will need again. */
  get held(): readonly object[] {
    return this.#report.held;
  }

  hold(made: object): void {
    this.#report.held.push(made);
  }

  /** Those of the whole object. */
  get findings(): readonly Finding[] {
    return this.#report.findings;
  }

  at(...steps: Path): Field {
    return new Field(steps, this);
  }

  hasErrors(): boolean {
    return this.findings.some(({ severity }) => severity === 'error');
  }

  error(message: string, extras?: Extras): void {
    this.#add('error', message, extras);
  }

  warn(message: string, extras?: Extras): void {
    this.#add('warning', message, extras);
  }

  unreadable(message: string, hint?: string): void {
    this.error(message, { hint });
    if (this.findings.at(-1)?.path === this.path) this.#report.unreadable.add(formatPath(this.path));
  }

  required(detail?: string, hint?: string): void {
    this.error(detail ? `Required value: ${detail}` : 'Required value', { hint });
  }

  forbidden(detail: string, hint?: string): void {
    this.error(`Forbidden: ${detail}`, { hint });
  }

  invalid(value: Json, detail: string, extras?: Extras): void {
    this.error(`Invalid value: ${quote(value)}: ${detail}`, extras);
  }

  /** Reports each of a rule's complaints about a value. */
  check(value: string, rule: (value: string) => string[], extras?: Extras): void {
    for (const detail of rule(value)) this.invalid(value, detail, extras);
  }

  oneOf(value: string, supported: readonly string[], extras?: Extras): void {
    if (supported.includes(value)) return;
    const message = `Unsupported value: ${quote(value)}: supported values: ${supported.map(quote).join(', ')}`;
    this.error(message, { hint: didYouMean(value, supported), ...extras });
  }

  requiredOneOf(value: string | undefined, supported: readonly string[]): void {
    if (value) this.oneOf(value, supported);
    else this.required(`must specify one of ${supported.join(', ')}`);
  }

  /** Reports a value that `seen` already holds, and adds it. */
  unique(value: string, seen: Set<string>): void {
    if (seen.has(value)) this.error(`Duplicate value: ${quote(value)}`);
    seen.add(value);
  }

  atMost(limit: number, items: readonly unknown[]): void {
    if (items.length > limit) this.error(`Too many: ${items.length}: must have at most ${limit} items`);
  }

  #add(severity: Finding['severity'], message: string, extras?: Extras): void {
    const { path } = this;
    const { findings, unreadable, hasRoom } = this.#report;
    if (unreadable.size > 0 && path.some((_, index) => unreadable.has(formatPath(path.slice(0, index + 1))))) return;
    if (hasRoom(severity)) findings.push({ path, severity, message, ...extras });
  }
}

export function toProblem(document: Document, { path, within, label, severity, message, hint }: Finding): Problem {
  const field = label ?? formatPath(path);
  return { ...document.locate(path, within), field, severity, message, ...(hint && { hint }) };
}
