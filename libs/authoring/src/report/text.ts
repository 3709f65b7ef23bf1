import { counted } from '@usher/basics';
import { formatProblem, isError, type Problem } from '@usher/manifests';
import {
  describePosition,
  describeResult,
  otherWarnings,
  type Conclusion,
  type Finding,
  type Result,
  type Step,
} from '../check/result.ts';
import type { ReportWriter } from './writer.ts';
import { indent, oneLine, printLines } from '../text.ts';

const ACTION_WORDS = { Deny: 'denied by', Warn: 'warning from', Audit: 'audited by' };

/** A problem with a cluster has no file. */
export function describeProblem(problem: Problem): string {
  const text = problem.file ? formatProblem(problem) : problem.message;
  return isError(problem) ? text : `warning: ${text}`;
}

function describeHook({ policy, binding }: Pick<Step, 'policy' | 'binding'>): string {
  return binding && binding !== policy ? `${policy} (binding ${binding})` : policy;
}

function findingLines(finding: Finding): string[] {
  const { action, cause, message, hint, expression, source, values = [], ofPod, existing } = finding;
  const remark = (ofPod ? ', for its Pod' : '') + (existing ? ', which it failed before too' : '');
  return [
    `${ACTION_WORDS[action]} ${describeHook(finding)}${remark}${cause === 'error' ? ', which could not judge' : ''}: ${oneLine(message)}`,
    ...indent([
      ...(expression ? [`expression: ${oneLine(expression)}`] : []),
      ...indent(values.map(({ expression: part, value }) => `${oneLine(part)} = ${value}`)),
      ...(hint ? [`hint: ${hint}`] : []),
      ...(source ? [`in ${describePosition(source)}`] : []),
    ]),
  ];
}

function explanationLines(steps: Step[]): string[] {
  return steps.flatMap((step, i) => {
    const previous = steps[i - 1];
    return previous && describeHook(previous) === describeHook(step)
      ? `  ${step.text}`
      : `${describeHook(step)} ${step.text}`;
  });
}

/** Everything that is known of a verdict. Empty for a plain pass. */
export function detailLines(result: Result): string[] {
  const { violations, consequence, excepted, ignored, mutations, leftOut, explanation } = result;
  return [
    ...violations.flatMap(findingLines),
    ...(consequence ? [consequence] : []),
    ...excepted.map(
      ({ exception, message, ...hook }) =>
        `excused from ${describeHook(hook)} by the exception ${exception}${message ? `: ${oneLine(message)}` : ''}`,
    ),
    ...otherWarnings(result).map((text) => `warning: ${text}`),
    ...ignored.map((step) => `${describeHook(step)} ${step.text}`),
    ...mutations.flatMap(({ policy, diff }) => [`mutated by ${policy}:`, ...indent(diff)]),
    ...leftOut.map((name) => `${result.needRegistries?.includes(name) ? 'policy' : 'webhook'} ${name} was left out`),
    ...(explanation ? ['why:', ...indent(explanationLines(explanation))] : []),
  ];
}

function resultLines(result: Result): string[] {
  const { position, operation, allowed } = result;
  const details = detailLines(result);
  if (allowed && !details.length) return [];
  const template = position?.template ? ` (from ${position.template})` : '';
  const place = position ? `${describePosition(position)}${template}: ` : '';
  const action = operation === 'CREATE' ? '' : ` (${operation})`;
  return [`${place}${describeResult(result)}${action} is ${allowed ? 'allowed' : 'denied'}`, ...indent(details), ''];
}

export function summaryLine({ summary, pods }: Conclusion): string {
  const { allowed, denied, warned, mutated, errors } = summary;
  const checked =
    counted(allowed + denied - pods, 'object') + (pods ? ` and ${counted(pods, 'Pod')} of workloads` : '');
  const counts = [
    `${allowed} allowed`,
    `${denied} denied`,
    warned && `${warned} with warnings`,
    mutated && `${mutated} mutated`,
  ];
  return `Checked ${checked}: ${counts.filter(Boolean).join(', ')}.${errors ? ` Incomplete: ${counted(errors, 'error')}.` : ''}`;
}

export const textWriter = (): ReportWriter => ({
  result: (result) => printLines(resultLines(result)),
  end: (conclusion) => printLines([...conclusion.notes.map((note) => `Note: ${note}.`), summaryLine(conclusion)]),
});
