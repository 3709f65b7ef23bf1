// GitHub Actions' workflow commands, which become annotations on a pull request.
import type { Problem } from '@usher/manifests';
import { printable } from '../text.ts';
import { annotationOfProblem, annotationsOf, placeInFiles, type Annotation } from './annotations.ts';
import { summaryLine } from './text.ts';
import type { ReportWriter } from './writer.ts';

const COMMANDS = { error: 'error', warning: 'warning', note: 'notice' };

/** A raw line break would let a user's text start a command of its own. */
const escapeData = (text: string): string => text.replaceAll('%', '%25').split(/\r?\n/).map(printable).join('%0A');
const escapeProperty = (text: string): string => escapeData(text).replaceAll(':', '%3A').replaceAll(',', '%2C');

export function githubCommand({ rule, level, message, place }: Annotation): string {
  const at = place && placeInFiles(place);
  const properties = Object.entries({ ...(at && { file: at.file, line: at.line, col: at.column }), title: rule });
  const written = properties.map(([key, value]) => `${key}=${escapeProperty(String(value))}`);
  return `::${COMMANDS[level]} ${written.join()}::${escapeData(message)}\n`;
}

export const githubProblems = (problems: readonly Problem[], rule: string): string =>
  problems.map((problem) => githubCommand(annotationOfProblem(problem, rule))).join('');

export const githubWriter = (): ReportWriter => ({
  result: (result) => annotationsOf(result).map(githubCommand).join(''),
  end: (conclusion) =>
    [
      githubProblems([...conclusion.problems, ...conclusion.warnings], 'usher/input'),
      ...conclusion.notes.map((message) => githubCommand({ rule: 'usher', level: 'note', message, place: undefined })),
      `${summaryLine(conclusion)}\n`,
    ].join(''),
});
