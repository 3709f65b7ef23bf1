// SARIF 2.1.0, as code scanning services read it.
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringifyJson } from '@usher/json';
import type { Position } from '@usher/manifests';
import { describeResult, otherWarnings, type Report, type Result } from '../check/result.ts';
import { describeProblem } from './text.ts';

const LEVELS = { Deny: 'error', Warn: 'warning', Audit: 'note' };
const OTHER_WARNING = 'usher/warning';

/** In a message, `[text](target)` would make a link and braces a placeholder. */
function messageOf(text: string): { text: string } {
  return { text: text.replaceAll('](', '] (').replace(/[{}]/g, '$&$&') };
}

function physicalLocation({ file, line, column }: Position): object {
  const below = relative('', resolve(file)).split(sep);
  const outside = below[0] === '..' || isAbsolute(below.join(sep));
  const uri = outside ? pathToFileURL(file).href : below.map(encodeURIComponent).join('/');
  return { artifactLocation: { uri }, region: { startLine: line, startColumn: column } };
}

function resultsOf(result: Result): ({ ruleId: string } & Record<string, unknown>)[] {
  const { object, position } = result;
  const fullyQualifiedName = [object.apiVersion, object.kind, object.namespace, object.name].filter(Boolean).join('/');
  const locations = [
    {
      physicalLocation: position && physicalLocation(position),
      logicalLocations: [{ name: object.name, fullyQualifiedName, kind: 'resource' }],
    },
  ];
  const about = (text: string): object => messageOf(`${describeResult(result)}: ${text}`);
  return [
    ...result.violations.map(({ policy, binding, action, message, expression, source }) => ({
      ruleId: policy,
      level: LEVELS[action],
      message: about(message),
      locations,
      relatedLocations: source && [
        { id: 0, physicalLocation: physicalLocation(source), message: { text: 'The policy.' } },
      ],
      properties: { binding, expression },
    })),
    ...result.ignored.map(({ policy, text }) => ({
      ruleId: policy,
      level: 'warning',
      message: about(text),
      locations,
    })),
    ...otherWarnings(result).map((text) => ({
      ruleId: OTHER_WARNING,
      level: 'warning',
      message: about(text),
      locations,
    })),
  ];
}

export function sarifReport({ results, problems, notes }: Report): string {
  const found = results.flatMap(resultsOf);
  const rules = [...new Set(found.map(({ ruleId }) => ruleId))].map((id) => ({ id, shortDescription: messageOf(id) }));
  const toolExecutionNotifications = [
    ...problems.map((problem) => ({ level: 'error', message: messageOf(describeProblem(problem)) })),
    ...notes.map((note) => ({ level: 'note', message: messageOf(note) })),
  ];
  const run = {
    tool: { driver: { name: 'usher', rules } },
    invocations: [{ executionSuccessful: !problems.length, toolExecutionNotifications }],
    columnKind: 'utf16CodeUnits',
    results: found,
  };
  return `${stringifyJson({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] }, 2)}\n`;
}
