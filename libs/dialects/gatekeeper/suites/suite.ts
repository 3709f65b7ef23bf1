// The Suite of `gator verify`.
import { compileRegex, isError, Run } from '@usher/cel';
import {
  anything,
  boolean,
  Field,
  list,
  literal,
  quote,
  string,
  strings,
  struct,
  text,
  toProblem,
  type Decoder,
  type Document,
  type Problem,
} from '@usher/manifests';

export interface Assertion {
  violations?: 'yes' | 'no' | number;
  message?: string;
}

export interface Case {
  name: string;
  object: string;
  inventory?: string[];
  skip?: boolean;
  assertions: Assertion[];
}

export interface Test {
  name: string;
  template: string;
  constraint: string;
  expansion?: string;
  invalid?: boolean;
  skip?: boolean;
  cases?: Case[];
}

export interface Suite {
  skip?: boolean;
  tests?: Test[];
}

const required =
  (decoder: Decoder): Decoder =>
  (value, field) =>
    decoder(value, field) ?? void field.required();

/** YAML reads a bare yes or no as a boolean. */
const violations: Decoder = (value, field) => {
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (value === null || value === 'yes' || value === 'no' || (Number.isInteger(value) && Number(value) >= 0)) {
    return value ?? undefined;
  }
  return void field.invalid(value, 'must be yes, no or a count');
};

const pattern: Decoder = (value, field) => {
  const regex = typeof value === 'string' && compileRegex(value);
  if (isError(regex)) field.error(regex.message);
  return literal(value, field);
};

const testCase = struct({
  name: string,
  object: required(text),
  inventory: strings,
  skip: boolean,
  assertions: required(list(struct({ violations, message: pattern }))),
});

const suite = struct({
  apiVersion: string,
  kind: (value, field) => void field.oneOf(String(value ?? ''), ['Suite']),
  metadata: anything,
  skip: boolean,
  tests: list(
    struct({
      name: string,
      template: required(text),
      constraint: required(text),
      expansion: text,
      invalid: boolean,
      skip: boolean,
      cases: list(testCase),
    }),
  ),
});

/** The suite is sound only if there are no problems. */
export function readSuite(document: Document): { suite: Suite; problems: Problem[] } {
  const root = new Field();
  const decoded = suite(document.value, root) as Suite;
  return { suite: decoded, problems: root.findings.map((finding) => toProblem(document, finding)) };
}

/** Says how the messages break the assertion, if they do. */
export function breachOf({ violations: wanted = 'yes', message }: Assertion, messages: readonly string[]): string[] {
  const regex = compileRegex(message ?? '');
  const count = messages.filter((each) => !isError(regex) && regex.test(each, new Run(Infinity))).length;
  if (wanted === 'yes' ? count > 0 : count === (wanted === 'no' ? 0 : wanted)) return [];
  const expected = wanted === 'yes' ? 'a violation' : `${wanted} violation${wanted === 1 ? '' : 's'}`;
  const found =
    messages.length > 0 ? `; the messages are ${messages.map((each) => JSON.stringify(each)).join(', ')}` : '';
  return [
    `expected ${expected}${message === undefined ? '' : ` matching ${quote(message)}`}, but found ${count}${found}`,
  ];
}
