import { createInterface } from 'node:readline';
import type { Usher } from '@usher/testing';
import type { History, Span } from './swap-checker.ts';

/** Logs are written in batches, so a killed process takes its last lines with it. */
const UNLOGGED_MS = 100;

/** A log's times are in whole milliseconds, and of another clock. */
const CLOCK_SLACK_MS = 3;

/** Opens a span in each list. The result closes it, now or `lingerMs` from now. */
export function openSpan(...lists: Span[][]) {
  const span = { from: performance.now(), to: Infinity };
  for (const list of lists) list.push(span);
  return (lingerMs = 0) => void (span.to = Math.min(span.to, performance.now() + lingerMs));
}

/** Notes what an evaluator says of itself. It logs each change of `usher_config_stale`. */
export function listenTo({ child, output, ended }: Usher, history: History) {
  const subjects = [
    { spans: history.stale, begins: '"stale: cannot confirm', ends: '"no longer stale"' },
    { spans: history.behind, begins: '"refused a snapshot"', ends: '"configuration in force"' },
  ];
  const read = (line: string) => {
    const time = () => Date.parse(JSON.parse(line).time) - Date.now() + performance.now();
    for (const { spans, begins, ends } of subjects) {
      const open = spans.at(-1)?.to === Infinity ? spans.at(-1) : undefined;
      if (!open && line.includes(begins)) spans.push({ from: time() - CLOCK_SLACK_MS, to: Infinity });
      if (open && line.includes(ends)) open.to = time() + CLOCK_SLACK_MS;
    }
  };
  output.stderr.split('\n').slice(0, -1).forEach(read);
  createInterface(child.stderr!).on('line', (line) => {
    if (line.startsWith('{')) read(line);
    // Each denial is a line, and a long run has hundreds of thousands.
    output.stderr = '';
  });
  void ended.then(() => {
    for (const { spans } of subjects) {
      if (spans.at(-1)?.to === Infinity) spans.at(-1)!.to = performance.now();
      else spans.push({ from: performance.now() - UNLOGGED_MS, to: performance.now() });
    }
  });
}
