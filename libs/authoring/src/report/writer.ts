import { stringifyJson } from '@usher/json';
import type { Conclusion, Report, Result } from '../check/result.ts';

/** Gives a report's text piece by piece, so that no result need be kept. */
export interface ReportWriter {
  result(result: Result): string;
  end(conclusion: Conclusion): string;
}

/** For a format that starts with its counts. */
export function atTheEnd(format: (report: Report) => string): ReportWriter {
  const results: Result[] = [];
  return { result: (result) => (results.push(result), ''), end: (conclusion) => format({ ...conclusion, results }) };
}

const LIST = '"results": []';

/** Writes indented JSON whose first list named `results` grows. Nothing before that list may change meanwhile. */
export function growingJson(start: object): { add(item: object): string; end(whole: object): string } {
  const split = (document: object): [head: string, tail: string] => {
    const text = stringifyJson(document, 2);
    const cut = text.indexOf(LIST) + LIST.length - 1;
    return [text.slice(0, cut), text.slice(cut)];
  };
  const [head] = split(start);
  const margin = head.slice(head.lastIndexOf('\n'), 1 - LIST.length);
  let count = 0;
  return {
    add: (item) => `${count++ ? ',' : head}${`\n${stringifyJson(item, 2)}`.replaceAll('\n', `${margin}  `)}`,
    end: (whole) => `${count ? margin : head}${split(whole)[1]}\n`,
  };
}
