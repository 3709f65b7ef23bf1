import { parseCount, parseDuration } from '@usher/service';
import { InvalidArgumentError, Option, type Command } from 'commander';

export interface WriterOptions {
  decisionLog: 'on' | 'off';
  decisionLogFile?: string;
  decisionLogSample: number;
}

function parseShare(text: string): number {
  if (text.trim() && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('Give a number from 0 to 1.');
}

export function writerFlags(command: Command): void {
  command
    .addOption(
      new Option('--decision-log <switch>', 'whether decisions go to the store').choices(['on', 'off']).default('on'),
    )
    .option('--decision-log-file <file>', 'also append decisions here as JSON lines; - is standard output')
    .option('--decision-log-sample <share>', 'the share of plain allows to log', parseShare, 0);
}

export interface RetentionOptions {
  decisionLogMaxSize: number;
  decisionLogMaxAge: number;
}

export interface Retention {
  readonly maxBytes: number;
  readonly maxAgeMs: number;
}

const DEFAULT_RETENTION: RetentionOptions = { decisionLogMaxSize: 64, decisionLogMaxAge: 7 * 86_400_000 };

function parseAge(text: string): number {
  if (parseDuration(text) >= 1000) return Math.round(parseDuration(text));
  throw new InvalidArgumentError('Give at least 1s.');
}

export function retentionFlags(command: Command): void {
  const { decisionLogMaxSize, decisionLogMaxAge } = DEFAULT_RETENTION;
  command
    .option(
      '--decision-log-max-size <MiB>',
      'the most that the store of decisions holds',
      parseCount,
      decisionLogMaxSize,
    )
    .addOption(
      new Option('--decision-log-max-age <duration>', 'how long it keeps one')
        .argParser(parseAge)
        .default(decisionLogMaxAge, '7d'),
    );
}

export function retentionOf(options: Partial<RetentionOptions>): Retention {
  const { decisionLogMaxSize, decisionLogMaxAge } = { ...DEFAULT_RETENTION, ...options };
  return { maxBytes: decisionLogMaxSize * 1024 * 1024, maxAgeMs: decisionLogMaxAge };
}
