import {
  checkConditions,
  COST_BUDGET,
  explainValues,
  isDueForTurn,
  OUT_OF_BUDGET,
  traceStep,
  VIEWS,
  yieldIfCostly,
  type Activation,
  type Expression,
  type HookDescription,
  type Review,
  type Scope,
} from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { EXPRESSION_COST_LIMIT, isError, typeNameOf, type Result } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import type { ValidatingAdmissionPolicy } from '../resources.ts';
import type { CompiledPolicy, PolicyBody } from './compile.ts';

/** Upstream's limits, in bytes. A longer message is not used, and a longer annotation is cut. */
const MAX_MESSAGE_BYTES = 5 * 1024;
const MAX_ANNOTATION_BYTES = 10 * 1024;

interface Validation {
  readonly expression: Expression;
  readonly field: string;
  readonly messageExpression: Expression | undefined;
  readonly message: string;
  readonly reason: string;
}

export interface ValidatingBody extends PolicyBody {
  readonly validations: readonly Validation[];
  readonly annotations: readonly { readonly key: string; readonly expression: Expression }[];
  /** The most that the messageExpressions can cost, with the variables that they read. */
  readonly messagesCostLimit: number;
}

/** A policy with one of its bindings, or another format's hook that Kubernetes' validator runs. */
interface Judged {
  readonly description: HookDescription;
  readonly binding?: string;
  readonly policy: Pick<CompiledPolicy<unknown>, 'conditions' | 'scope'>;
}

export interface Objection {
  readonly cause: 'verdict' | 'error';
  readonly message: string;
  /** Upstream's `expressionIndex`: 0 for a failure of the whole policy. */
  readonly index: number;
  readonly reason?: string;
  readonly expression?: string;
  readonly field?: string;
}

export interface Judgement {
  readonly failures: readonly Objection[];
  readonly annotations?: readonly (readonly [key: string, value: string])[];
  /** These refuse the request whatever the binding's actions are. */
  readonly annotationErrors?: readonly Objection[];
}

type Written = Pick<ValidatingAdmissionPolicy['spec'], 'validations' | 'auditAnnotations'>;

export function compileValidatingBody({ spec }: { spec: Written }, scope: Scope): ValidatingBody {
  const validations = (spec.validations ?? []).map(({ expression, messageExpression, message, reason }, index) => ({
    expression: scope.compile('validation', expression),
    field: `spec.validations[${index}].expression`,
    messageExpression: messageExpression ? scope.compile('message', messageExpression) : undefined,
    message: trimSpace(message ?? '') || `failed expression: ${trimSpace(expression)}`,
    reason: reason ?? 'Invalid',
  }));
  const annotations = (spec.auditAnnotations ?? []).map(({ key, valueExpression }) => ({
    key,
    expression: scope.compile('auditAnnotation', valueExpression),
  }));
  const messages = validations.flatMap(({ messageExpression }) => messageExpression ?? []);
  const messageVariables = new Set(messages.flatMap(({ variables }) => variables));
  // A Set's iterator also visits what is added on the way.
  for (const { variables } of messageVariables) for (const variable of variables) messageVariables.add(variable);
  return {
    validations,
    annotations,
    messagesCostLimit: (messages.length + messageVariables.size) * EXPRESSION_COST_LIMIT,
    expressions: [...[...validations, ...annotations].map(({ expression }) => expression), ...messages],
    description: {
      validations: validations.map(({ expression }) => expression.source),
      ...(validations.some(({ expression }) => expression.readsRequester) && { readsRequester: true }),
    },
  };
}

export const errored = (message: string): Judgement => ({ failures: [{ cause: 'error', message, index: 0 }] });

/** Where a policy goes on, after a head start or after it gave way to other requests. Its frame is as it left it, since its review ran nothing. */
export interface Bookmark {
  paused: { activation: Activation; index: number; results: Result[] | undefined; started?: number } | undefined;
}

/** Evaluates one binding with one parameter. Undefined when there is nothing to report. Call it inside a step. */
export function judge(
  review: Review,
  bound: Judged,
  body: ValidatingBody,
  request: AdmissionRequest,
  params: JsonObject | null,
  bookmark?: Bookmark,
): Judgement | undefined {
  const paused = bookmark?.paused;
  if (paused) bookmark.paused = undefined;
  const { conditions, scope } = bound.policy;
  const unmet = conditions && !paused && checkConditions(review, conditions, request, params);
  if (unmet)
    return unmet.error ? errored(unmet.message) : void review.skipped(bound.description, unmet.message, bound.binding);
  review.matched(bound.description, bound.binding);

  const activation = paused?.activation ?? review.activationFor(request);
  if (!paused) activation.beginFrame(scope, VIEWS.validations, params, COST_BUDGET);
  else if (activation.remaining < 0) return errored(OUT_OF_BUDGET);
  // Holds only the results that are not true, each at its validation's index.
  let results = paused?.results;
  for (let index = paused?.index ?? 0; index < body.validations.length; index++) {
    // The replay would lose a trace's steps, and a rehearsal is never replayed.
    if (bookmark && index > 0 && isDueForTurn(review) && !review.traced && !review.isRehearsal) {
      bookmark.paused = { activation, index, results };
      yieldIfCostly(review);
    }
    const { expression } = body.validations[index] as Validation;
    const result = activation.evaluate(expression);
    if (activation.remaining < 0) return errored(OUT_OF_BUDGET);
    if (result !== true) (results ??= [])[index] = result;
    if (review.traced) traceValidation(review, bound, activation, index, expression, result);
  }

  // Upstream evaluates messages even when all is well, which matters only if they can exhaust the budget.
  const needsMessages = results !== undefined || activation.remaining < body.messagesCostLimit;
  if (!needsMessages && body.annotations.length === 0) return undefined;
  activation.beginFrame(scope, VIEWS.messages, params, activation.remaining);
  const failures = needsMessages ? describeFailures(activation, body.validations, results ?? []) : [];
  activation.beginFrame(scope, VIEWS.annotations, params, COST_BUDGET);
  return withAnnotations(activation, body, failures);
}

function traceValidation(
  review: Review,
  { description: hook, binding }: Judged,
  activation: Activation,
  index: number,
  expression: Expression,
  value: Result,
): void {
  const result = value === true ? 'passed' : isError(value) ? 'error' : 'failed';
  const isExplained = value !== true && review.context.trace === 'values';
  const values = isExplained ? { values: explainValues(review, activation.explain(expression)) } : undefined;
  traceStep(review, { type: 'validation', hook, binding, index, expression: expression.source, result, ...values });
}

function describeFailures(activation: Activation, validations: readonly Validation[], results: Result[]): Objection[] {
  const messages = validations.map(({ messageExpression }) =>
    messageExpression && activation.remaining >= 0 ? activation.evaluate(messageExpression) : undefined,
  );
  const failures: Objection[] = [];
  validations.forEach(({ expression, field, message, reason }, index) => {
    const fail = (cause: Objection['cause'], message: string, reason?: string): void =>
      void failures.push({ cause, message, reason, index, expression: expression.source, field });
    const result = results[index];
    if (isError(result)) fail('error', result.message);
    else if (activation.remaining < 0) fail('error', `failed messageExpression: ${OUT_OF_BUDGET}`);
    else if (result !== undefined) fail('verdict', usableMessage(messages[index]) || message, reason);
  });
  return failures;
}

function usableMessage(result: Result | undefined): string {
  if (typeof result !== 'string') return '';
  const message = trimSpace(result);
  return message.includes('\n') || Buffer.byteLength(message) > MAX_MESSAGE_BYTES ? '' : message;
}

function withAnnotations(activation: Activation, body: ValidatingBody, failures: Objection[]): Judgement {
  const annotations: [string, string][] = [];
  const annotationErrors: Objection[] = [];
  for (const [index, { key, expression }] of body.annotations.entries()) {
    const result = activation.evaluate(expression);
    if (activation.remaining < 0) return errored(OUT_OF_BUDGET);
    if (typeof result === 'string') {
      const value = trimSpace(result);
      if (value) annotations.push([key, cut(value)]);
    } else if (result !== null) {
      const message = isError(result)
        ? result.message
        : `valueExpression '${expression.source}' resulted in unsupported return type: ${typeNameOf(result)}. ` +
          'Return type must be either string or null.';
      const field = `spec.auditAnnotations[${index}].valueExpression`;
      annotationErrors.push({ cause: 'error', message, index, expression: expression.source, field });
    }
  }
  return { failures, annotations, annotationErrors };
}

function cut(value: string): string {
  if (Buffer.byteLength(value) <= MAX_ANNOTATION_BYTES) return value;
  return Buffer.from(value.slice(0, MAX_ANNOTATION_BYTES)).toString('utf8', 0, MAX_ANNOTATION_BYTES);
}

/** Go's idea of white space, which unlike `trim` has U+0085 and lacks U+FEFF. */
function trimSpace(text: string): string {
  const isSpace = (index: number): boolean => /\p{White_Space}/u.test(text.charAt(index));
  let [start, end] = [0, text.length];
  while (start < end && isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}
