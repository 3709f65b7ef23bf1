import { describeResult, type Report } from '../check/result.ts';
import { printable } from '../text.ts';
import { describeProblem, detailLines } from './text.ts';

export interface JunitCase {
  suite: string;
  name: string;
  /** A failure is a wrong result; an error is no result. */
  fault?: { type: 'failure' | 'error' | 'skipped'; message: string } | undefined;
  details: string[];
}

const escape = (text: string): string =>
  printable(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

function counts(cases: JunitCase[]): string {
  const count = (type: string): number => cases.filter(({ fault }) => fault?.type === type).length;
  return `tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}"`;
}

function caseXml({ suite, name, fault, details }: JunitCase): string {
  const head = `    <testcase classname="${escape(suite)}" name="${escape(name)}"`;
  const text = details.map(escape).join('\n');
  if (fault) return `${head}><${fault.type} message="${escape(fault.message)}">${text}</${fault.type}></testcase>`;
  return text ? `${head}><system-out>${text}</system-out></testcase>` : `${head}/>`;
}

export function junitXml(name: string, cases: JunitCase[]): string {
  const suites = new Map<string, JunitCase[]>(cases.map(({ suite }) => [suite, []]));
  for (const each of cases) suites.get(each.suite)?.push(each);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="${escape(name)}" ${counts(cases)}>`,
    ...[...suites].flatMap(([suite, own]) => [
      `  <testsuite name="${escape(suite)}" ${counts(own)}>`,
      ...own.map(caseXml),
      '  </testsuite>',
    ]),
    '</testsuites>\n',
  ].join('\n');
}

export function junitReport({ results, problems }: Report): string {
  return junitXml('usher check', [
    ...results.map((result): JunitCase => ({
      suite: result.position?.file ?? 'cluster',
      name: describeResult(result) + (result.position ? ` (line ${result.position.line})` : ''),
      fault: result.allowed ? undefined : { type: 'failure', message: result.message ?? 'denied' },
      details: detailLines(result),
    })),
    ...problems.map((problem): JunitCase => ({
      suite: problem.file || 'cluster',
      name: problem.file ? `line ${problem.line}` : problem.message,
      fault: { type: 'error', message: problem.message },
      details: [describeProblem(problem)],
    })),
  ]);
}
