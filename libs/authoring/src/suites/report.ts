import { describePosition } from '../check/result.ts';
import { junitXml, type JunitCase } from '../report/junit.ts';
import { describeProblem } from '../report/text.ts';
import { counted, indent, oneLine, printLines } from '../text.ts';
import type { CaseResult, TestReport, Validation } from './run.ts';

function describeValidation({ policy, index, expression, source }: Validation): string {
  return `${source ? `${describePosition(source)}: ` : ''}${policy} validations[${index}]: ${oneLine(expression)}`;
}

function caseLines({ name, position, failures, details }: CaseResult, index: number, cases: CaseResult[]): string[] {
  const heading = cases[index - 1]?.position.file === position.file ? [] : [position.file];
  if (!failures.length) return [...heading, `  pass  ${name}`];
  return [
    ...heading,
    `  FAIL  ${name} (${describePosition(position)})`,
    ...[...failures, ...indent(details)].map((line) => `        ${line}`),
  ];
}

export function testText({ cases, problems, neverFailed, leftOut }: TestReport): string {
  const failed = cases.filter(({ failures }) => failures.length).length;
  return printLines([
    ...cases.flatMap(caseLines),
    ...(neverFailed.length
      ? ['', 'No case made these validations fail:', ...indent(neverFailed.map(describeValidation))]
      : []),
    ...(cases.length ? [''] : []),
    ...(leftOut.length ? [`Note: webhooks left out, since --call-webhooks is not given: ${leftOut.join(', ')}.`] : []),
    `${cases.length - failed} passed, ${failed} failed${problems.length ? `, ${counted(problems.length, 'error')}` : ''}`,
  ]);
}

/** A validation that never failed is a skipped test, or with `requireCoverage` a failed one. */
export function testJunit({ cases, problems, neverFailed }: TestReport, requireCoverage = false): string {
  return junitXml('usher test', [
    ...cases.map(({ name, position, failures, details }): JunitCase => {
      const fault = failures[0] ? { type: 'failure' as const, message: failures[0] } : undefined;
      return { suite: position.file, name, fault, details: [...failures, ...details] };
    }),
    ...problems.map((problem): JunitCase => {
      const { file, line, message } = problem;
      return {
        suite: file,
        name: `line ${line}`,
        fault: { type: 'error', message },
        details: [describeProblem(problem)],
      };
    }),
    ...neverFailed.map((validation): JunitCase => ({
      suite: 'coverage',
      name: `${validation.policy} validations[${validation.index}]`,
      fault: { type: requireCoverage ? 'failure' : 'skipped', message: 'no case made this validation fail' },
      details: [describeValidation(validation)],
    })),
  ]);
}
