import { counted } from '@usher/basics';
import { leftOutNotes } from '../outside.ts';
import { describePosition } from '../check/result.ts';
import { githubCommand, githubProblems } from '../report/github.ts';
import { junitXml, type JunitCase } from '../report/junit.ts';
import { describeProblem } from '../report/text.ts';
import { indent, oneLine, printLines } from '../text.ts';
import type { Validation } from './coverage.ts';
import type { CaseResult, TestReport } from './run.ts';

function describeValidation({ policy, index, expression, source }: Validation): string {
  return `${source ? `${describePosition(source)}: ` : ''}${policy} validations[${index}]: ${oneLine(expression)}`;
}

function caseLines(
  { name, position, failures, notRun, details }: CaseResult,
  index: number,
  cases: CaseResult[],
): string[] {
  const heading = cases[index - 1]?.position.file === position.file ? [] : [position.file];
  if (notRun) return [...heading, `  skip  ${name}: ${notRun}`];
  if (!failures.length) return [...heading, `  pass  ${name}`];
  return [
    ...heading,
    `  FAIL  ${name} (${describePosition(position)})`,
    ...[...failures, ...indent(details)].map((line) => `        ${line}`),
  ];
}

function countLine({ cases, problems }: TestReport): string {
  const failed = cases.filter(({ failures }) => failures.length).length;
  const skipped = cases.filter(({ notRun }) => notRun).length;
  const counts = [`${cases.length - failed - skipped} passed`, `${failed} failed`];
  if (skipped) counts.push(`${skipped} skipped`);
  if (problems.length) counts.push(counted(problems.length, 'error'));
  return counts.join(', ');
}

export function testText(report: TestReport): string {
  const { cases, neverFailed, leftOut, needRegistries } = report;
  return printLines([
    ...cases.flatMap(caseLines),
    ...(neverFailed.length
      ? ['', 'No case made these validations fail:', ...indent(neverFailed.map(describeValidation))]
      : []),
    ...(cases.length ? [''] : []),
    ...leftOutNotes(leftOut, needRegistries).map((note) => `Note: ${note}.`),
    countLine(report),
  ]);
}

/** A validation that never failed is a skipped test, or with `requireCoverage` a failed one. */
export function testJunit({ cases, problems, neverFailed }: TestReport, requireCoverage = false): string {
  return junitXml('usher test', [
    ...cases.map(({ name, position, failures, notRun, details }): JunitCase => {
      if (notRun) return { suite: position.file, name, fault: { type: 'skipped', message: notRun }, details };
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

export function testGithub(report: TestReport, requireCoverage = false): string {
  const { cases, problems, warnings, neverFailed } = report;
  return [
    ...cases
      .filter(({ failures }) => failures.length)
      .map(({ name, position, failures, details }) =>
        githubCommand({ rule: name, level: 'error', message: [...failures, ...details].join('\n'), place: position }),
      ),
    ...neverFailed.map(({ policy, index, source }) => {
      const message = `no case made validations[${index}] fail`;
      return githubCommand({ rule: policy, level: requireCoverage ? 'error' : 'note', message, place: source });
    }),
    githubProblems([...problems, ...warnings], 'usher/test'),
    `${countLine(report)}\n`,
  ].join('');
}
