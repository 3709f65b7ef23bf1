/** Control characters and those that reorder text: they could forge a line of a report, or drive a terminal. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

/** Users' text on one line, with nothing in it that a terminal or XML would act on. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export const printLines = (lines: readonly string[]): string => lines.map((line) => `${printable(line)}\n`).join('');

export const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** An expression without its line breaks. */
export const oneLine = (text: string): string =>
  text
    .split('\n')
    .map((line) => line.trim())
    .join(' ')
    .trim();
