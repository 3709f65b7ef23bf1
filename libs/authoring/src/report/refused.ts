import { addToGroup, shortened } from '@usher/basics';
import type { Loaded } from '@usher/manifests';

const NAMES_SHOWN = 5;

/** How far a repository is from running whole: the documents that cannot be used, by reason, the commonest first. */
export function refusedLines(running: number, refused: Loaded['refused']): string[] {
  if (refused.length === 0) return [];
  const byReason = new Map<string, string[]>();
  for (const { reason, name, file } of refused) {
    addToGroup(byReason, reason, name || file);
  }
  const reasons = [...byReason].sort(([, left], [, right]) => right.length - left.length);
  return [
    `${running} ${running === 1 ? 'policy' : 'policies'} can run. ${refused.length} cannot:`,
    ...reasons.flatMap(([reason, names]) => {
      const rest = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
      return [
        `${String(names.length).padStart(6)}  ${shortened(reason, 120)}`,
        `        ${names.slice(0, NAMES_SHOWN).join(', ')}${rest}`,
      ];
    }),
  ];
}
