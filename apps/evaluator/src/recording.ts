import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Phase } from '@usher/admission';
import { redactRequest } from '@usher/authoring';
import { stringifyJson } from '@usher/json';
import type { AdmissionRequest } from '@usher/api';
import { CommandError, lineFile, type AppendLines, type ServiceContext } from '@usher/service';
import { InvalidArgumentError, type Command } from 'commander';
import { Counter } from 'prom-client';

const MIB = 1024 * 1024;
/** What may wait for a slow disk: one review of the largest size, or a thousand Pods. */
const MAX_QUEUED_BYTES = 8 * MIB;
/** After a failed or refused write, records are dropped unread for this long. */
const RETRY_MS = 1000;
const STOP_WAIT_MS = 2000;
const DROP_REASONS = ['cap', 'slow', 'error'] as const;

type DropReason = (typeof DROP_REASONS)[number];

export interface RecordingOptions {
  record?: string;
  recordSample: number;
  recordMaxSize: number;
}

export interface Recorder {
  /** Returns at once and never throws. The work is done after the current turn of the event loop. */
  record(request: AdmissionRequest, route?: Phase): void;
  /** Waits a moment for what is queued. */
  stop(): Promise<void>;
}

function positiveNumber(most: number, wanted: string): (text: string) => number {
  return (text) => {
    if (Number(text) > 0 && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give ${wanted}.`);
  };
}

export function recordingFlags(command: Command): void {
  command
    .option('--record <file>', 'append reviews to this file, without Secret values, for `usher diff`')
    .option(
      '--record-sample <share>',
      'the share of reviews to record',
      positiveNumber(1, 'a number above 0, at most 1'),
      1,
    )
    .option(
      '--record-max-size <MiB>',
      'stop recording at this size',
      positiveNumber(MIB, 'a number of MiB above 0'),
      100,
    );
}

/** Undefined without `--record`. */
export async function openRecorder(context: ServiceContext, options: RecordingOptions): Promise<Recorder | undefined> {
  if (!options.record) return undefined;
  await access(dirname(options.record), constants.W_OK).catch((error: Error) => {
    throw new CommandError(`cannot record to ${options.record}: ${error.message}`);
  });
  return createRecorder(context, lineFile(options.record, options.recordMaxSize * MIB), options.recordSample);
}

export function createRecorder(
  { log, registry }: Pick<ServiceContext, 'log' | 'registry'>,
  append: AppendLines,
  sample: number,
): Recorder {
  const written = new Counter({
    name: 'usher_recording_written_total',
    help: 'Reviews written to the recording.',
    registers: [registry],
  });
  const dropped = new Counter({
    name: 'usher_recording_dropped_total',
    help: 'Sampled reviews that were not recorded: the file is at its cap, the disk is slow, or a write failed.',
    labelNames: ['reason'],
    registers: [registry],
  });
  for (const reason of DROP_REASONS) dropped.inc({ reason }, 0);

  let queue: Buffer[] = [];
  let queuedBytes = 0;
  let writing: Promise<void> | undefined;
  let pause: { reason: DropReason; until: number } | undefined;

  function fail(reason: DropReason, count: number, cause: string): void {
    dropped.inc({ reason }, count);
    if (pause?.reason !== reason) log.warn({ cause }, 'dropping recorded reviews');
    pause = { reason, until: performance.now() + RETRY_MS };
  }

  async function drain(): Promise<void> {
    while (queue.length) {
      const lines = queue;
      queue = [];
      const { count, error } = await append(lines);
      queuedBytes -= lines.reduce((sum, line) => sum + line.length, 0);
      written.inc(count);
      if (count === lines.length) pause = undefined;
      else fail(error ? 'error' : 'cap', lines.length - count, error?.message ?? 'the file is at --record-max-size');
    }
    writing = undefined;
  }

  function enqueue(request: AdmissionRequest, route: Phase | undefined): void {
    if (pause && performance.now() < pause.until) return dropped.inc({ reason: pause.reason });
    if (queuedBytes >= MAX_QUEUED_BYTES) return dropped.inc({ reason: 'slow' });
    try {
      const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: redactRequest(request) };
      const line = Buffer.from(`${stringifyJson({ ...review, route })}\n`);
      queue.push(line);
      queuedBytes += line.length;
      writing ??= drain();
    } catch {
      dropped.inc({ reason: 'error' });
    }
  }

  return {
    record(request, route) {
      if (Math.random() < sample) setImmediate(enqueue, request, route);
    },
    async stop() {
      await nextTurn();
      await Promise.race([writing, sleep(STOP_WAIT_MS, undefined, { ref: false })]);
    },
  };
}
