import { formatProblem, type Problem } from '@usher/manifests';
import {
  describePosition,
  describeResult,
  otherWarnings,
  summaryOf,
  type Finding,
  type Report,
  type Result,
  type Step,
} from '../check/result.ts';
import { counted, indent, oneLine, printLines } from '../text.ts';

const ACTION_WORDS = { Deny: 'denied by', Warn: 'warning from', Audit: 'audited by' };

/** A problem with a cluster has no file. */
export const describeProblem = (problem: Problem): string => (problem.file ? formatProblem(problem) : problem.message);

function describeHook({ policy, binding }: Pick<Step, 'policy' | 'binding'>): string {
  return binding && binding !== policy ? `${policy} (binding ${binding})` : policy;
}

export function findingLines(finding: Finding): string[] {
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
    ...leftOut.map((name) => `webhook ${name} was left out`),
    ...(explanation ? ['why:', ...indent(explanationLines(explanation))] : []),
  ];
}

function resultLines(result: Result): string[] {
  const { position, operation, allowed } = result;
  const details = detailLines(result);
  if (allowed && !details.length) return [];
  const place = position ? `${describePosition(position)}: ` : '';
  const action = operation === 'CREATE' ? '' : ` (${operation})`;
  return [`${place}${describeResult(result)}${action} is ${allowed ? 'allowed' : 'denied'}`, ...indent(details), ''];
}

function summaryLine(report: Report): string {
  const { allowed, denied, warned, mutated, errors } = summaryOf(report);
  const pods = report.results.filter(({ pod }) => pod).length;
  const checked =
    counted(report.results.length - pods, 'object') + (pods ? ` and ${counted(pods, 'Pod')} of workloads` : '');
  const counts = [
    `${allowed} allowed`,
    `${denied} denied`,
    warned && `${warned} with warnings`,
    mutated && `${mutated} mutated`,
  ];
  return `Checked ${checked}: ${counts.filter(Boolean).join(', ')}.${errors ? ` Incomplete: ${counted(errors, 'error')}.` : ''}`;
}

export function textReport(report: Report): string {
  return printLines([
    ...report.results.flatMap(resultLines),
    ...report.notes.map((note) => `Note: ${note}.`),
    summaryLine(report),
  ]);
}
