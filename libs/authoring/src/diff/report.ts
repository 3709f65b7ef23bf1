import { counted, shortened } from '@usher/basics';
import { describePosition } from '../check/result.ts';
import { indent, oneLine, printLines } from '../text.ts';
import { CHANGES } from './compare.ts';
import type { ChangeGroup, DiffReport, Example } from './diff.ts';

function exampleLines({ position, request, before, after }: Example): string[] {
  const marked = (mark: string, texts: string[], others: string[]): string[] =>
    texts.filter((text) => !others.includes(text)).map((text) => `${mark} ${shortened(oneLine(text))}`);
  return [
    `${describePosition(position)}: ${request}`,
    ...indent([...marked('-', before, after), ...marked('+', after, before)]),
  ];
}

function groupLines({ policy, type, count, examples }: ChangeGroup, index: number, groups: ChangeGroup[]): string[] {
  return [
    ...(groups[index - 1]?.policy === policy ? [] : [policy]),
    ...indent([`${count} ${CHANGES[type]}`, ...indent(examples.flatMap(exampleLines))]),
    ...(groups[index + 1]?.policy === policy ? [] : ['']),
  ];
}

export function diffText({ summary, changes, notes }: DiffReport): string {
  const { reviews, different, newlyDenied, newlyAllowed, cut, errors } = summary;
  const found = different
    ? `${different} would change, with ${newlyDenied} newly denied and ${newlyAllowed} newly allowed`
    : 'none would change';
  return printLines([
    ...changes.flatMap(groupLines),
    ...notes.map((note) => `Note: ${note}.`),
    `Replayed ${counted(reviews, 'review')}: ${found}.` +
      (cut ? ` Skipped ${counted(cut, 'cut line')}.` : '') +
      (errors ? ` Incomplete: ${counted(errors, 'error')}.` : ''),
  ]);
}
