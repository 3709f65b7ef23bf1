// Findings as a code host shows them: each with a rule, a level and a place in the repository.
import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Problem } from '@usher/manifests';
import { describeResult, otherWarnings, type Finding, type Result } from '../check/result.ts';
import type { Place } from '../entries.ts';
import { displayName, STANDARD_INPUT } from '../files.ts';

export interface Annotation {
  rule: string;
  level: 'error' | 'warning' | 'note';
  message: string;
  place: Place | undefined;
  finding?: Finding;
}

const LEVELS = { Deny: 'error', Warn: 'warning', Audit: 'note' } as const;

export function annotationsOf(result: Result): Annotation[] {
  const about = (rule: string, level: Annotation['level'], text: string): Annotation => ({
    rule,
    level,
    message: `${describeResult(result)}: ${text}`,
    place: result.position,
  });
  return [
    ...result.violations.map((finding) => ({ ...about(finding.policy, LEVELS[finding.action], finding.message), finding })),
    ...result.ignored.map(({ policy, text }) => about(policy, 'warning', text)),
    ...otherWarnings(result).map((text) => about('usher/warning', 'warning', text)),
  ];
}

export function annotationOfProblem(problem: Problem, rule: string): Annotation {
  const { file, field, severity, message, hint } = problem;
  const text = `${field && `${field}: `}${message}${hint ? ` (${hint})` : ''}`;
  return { rule, level: severity, message: text, place: file ? problem : undefined };
}

/** Helm starts a template's path with its chart's name, which says nothing of where the chart is. */
function findTemplate(template: string): string {
  return [template, `charts/${template}`, template.slice(template.indexOf('/') + 1)].find(existsSync) ?? template;
}

/**
 * The place in a file, with a path from the working directory, or an absolute one for a file outside it. Undefined
 * for standard input. The lines of Helm's output are not its template's, so a template's place is its start.
 */
export function placeInFiles(place: Place): Place | undefined {
  if (place.template) return placeInFiles({ file: findTemplate(place.template), line: 1, column: 1 });
  if (place.file === displayName(STANDARD_INPUT)) return undefined;
  const below = relative('', resolve(place.file));
  const isOutside = below.split(sep)[0] === '..' || isAbsolute(below);
  return { ...place, file: isOutside ? resolve(place.file) : below.split(sep).join('/') };
}
