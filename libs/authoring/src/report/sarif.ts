// SARIF 2.1.0, as code scanning services read it.
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Problem } from '@usher/manifests';
import type { Subject } from '../check/result.ts';
import type { Place } from '../entries.ts';
import { annotationOfProblem, annotationsOf, placeInFiles, type Annotation } from './annotations.ts';
import { describeProblem } from './text.ts';
import { growingJson, type ReportWriter } from './writer.ts';

/** In a message, `[text](target)` would make a link and braces a placeholder. */
function messageOf(text: string): { text: string } {
  return { text: text.replaceAll('](', '] (').replace(/[{}]/g, '$&$&') };
}

function physicalLocation(place: Place): object {
  // Code scanning refuses a result without a file.
  const { file, line, column } = placeInFiles(place) ?? { ...place, file: 'stdin' };
  const uri = isAbsolute(file) ? pathToFileURL(file).href : Buffer.from(file).toString().split('/').map(encodeURIComponent).join('/');
  return { artifactLocation: { uri }, region: { startLine: line, startColumn: column } };
}

function logicalLocation({ apiVersion, kind, namespace, name }: Subject): object {
  return { name, fullyQualifiedName: [apiVersion, kind, namespace, name].filter(Boolean).join('/'), kind: 'resource' };
}

function resultOf({ rule, level, message, place, finding }: Annotation, subject?: Subject): object {
  const source = finding?.source;
  return {
    ruleId: rule,
    level,
    message: messageOf(message),
    locations: [{ physicalLocation: place && physicalLocation(place), logicalLocations: subject && [logicalLocation(subject)] }],
    relatedLocations: source && [{ id: 0, physicalLocation: physicalLocation(source), message: { text: 'The policy.' } }],
    properties: finding && { binding: finding.binding, expression: finding.expression },
  };
}

const logOf = (run: object): object => ({
  $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
  version: '2.1.0',
  runs: [{ results: [], ...run }],
});

interface SarifLog {
  add(annotation: Annotation, subject?: Subject): string;
  /** `failures` kept the command from doing all of its work. */
  end(failures: readonly Problem[], notes?: readonly string[]): string;
}

function sarifLog(): SarifLog {
  const json = growingJson(logOf({}));
  const ruleIds = new Set<string>();
  return {
    add(annotation, subject) {
      ruleIds.add(annotation.rule);
      return json.add(resultOf(annotation, subject));
    },
    end(failures, notes = []) {
      const rules = [...ruleIds].map((id) => ({ id, shortDescription: messageOf(id) }));
      const toolExecutionNotifications = [
        ...failures.map((problem) => ({ level: 'error', message: messageOf(describeProblem(problem)) })),
        ...notes.map((note) => ({ level: 'note', message: messageOf(note) })),
      ];
      const invocations = [{ executionSuccessful: !failures.length, toolExecutionNotifications }];
      return json.end(logOf({ tool: { driver: { name: 'usher', rules } }, invocations, columnKind: 'utf16CodeUnits' }));
    },
  };
}

export function sarifWriter(): ReportWriter {
  const log = sarifLog();
  return {
    result: (result) => annotationsOf(result).map((each) => log.add(each, result.object)).join(''),
    end: ({ problems, warnings, notes }) =>
      warnings.map((each) => log.add(annotationOfProblem(each, 'usher/input'))).join('') + log.end(problems, notes),
  };
}

/** Each problem as a result. */
export function sarifProblems(problems: readonly Problem[], rule: string, failures: readonly Problem[] = []): string {
  const log = sarifLog();
  return problems.map((each) => log.add(annotationOfProblem(each, rule))).join('') + log.end(failures);
}
