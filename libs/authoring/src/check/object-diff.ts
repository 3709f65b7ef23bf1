import type { JsonObject } from '@usher/json';
import { stringifyYaml } from '@usher/manifests';
import { diff } from '@usher/patch';

const CONTEXT_LINES = 3;

const yamlLines = (object: JsonObject): string[] => stringifyYaml(object).trimEnd().split('\n');

/** Every line of both texts, marked with a space, `-` or `+`. */
function markedLines(before: string[], after: string[]): string[] {
  const lines: string[] = [];
  let [left, right] = [0, 0];
  // The steps of a list's patch run from its front, and their indexes are those of the new list.
  for (const { op, path } of diff(before, after)) {
    for (const end = Number(path.slice(1)); right < end; left++) lines.push(` ${after[right++]}`);
    if (op !== 'add') lines.push(`-${before[left++]}`);
    if (op !== 'remove') lines.push(`+${after[right++]}`);
  }
  return [...lines, ...after.slice(right).map((line) => ` ${line}`)];
}

/** The changed lines of an object as YAML, with a few lines around each. `@@` stands for lines that are left out. */
export function objectDiff(before: JsonObject, after: JsonObject): string[] {
  const lines = markedLines(yamlLines(before), yamlLines(after));
  const shown = lines.map((_, i) =>
    lines.slice(Math.max(i - CONTEXT_LINES, 0), i + CONTEXT_LINES + 1).some((line) => !line.startsWith(' ')),
  );
  return lines.flatMap((line, i) => (!shown[i] ? [] : i > 0 && !shown[i - 1] ? ['@@', line] : [line]));
}
