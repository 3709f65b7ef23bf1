// Decisions travel and are stored in batches, in which those of one case share it.
import { caseOf, sameCase, type Sighting } from './case.ts';
import type { Case } from './record.ts';

const FORMAT = 1;

export const MAX_BATCH_ROWS = 1000;

/** A batch closes at this size. With its last case, it still fits a message that NATS gives back in base64. */
const FULL_BYTES = 192 * 1024;

/** Retries come close together, so a longer memory would only cost comparisons. */
const REMEMBERED_CASES = 8;

/** The time is in milliseconds since 1970. */
export type Row = readonly [uid: string, time: number, name: string, caseIndex: number];

export interface Batch {
  /** How many decisions its sender has dropped since the last batch that arrived. */
  readonly dropped: number;
  readonly cases: readonly Case[];
  readonly rows: readonly Row[];
}

export class BatchBuilder {
  readonly rows: Row[] = [];
  bytes = 0;
  /** As JSON. */
  readonly #cases: string[] = [];
  readonly #recent: { sighting: Sighting; index: number }[] = [];

  get isFull(): boolean {
    return this.rows.length >= MAX_BATCH_ROWS || this.bytes >= FULL_BYTES;
  }

  add(uid: string, time: number, name: string, sighting: Sighting): void {
    const known = this.#recent.find((each) => sameCase(each.sighting, sighting));
    this.rows.push([uid, time, name, known?.index ?? this.#addCase(sighting)]);
    this.bytes += uid.length + name.length + 32;
  }

  /** Lets go of the uncut texts. */
  close(): void {
    this.#recent.length = 0;
  }

  text(dropped: number): string {
    const [cases, rows] = [this.#cases.join(), JSON.stringify(this.rows)];
    return `{"format":${FORMAT},"dropped":${dropped},"cases":[${cases}],"rows":${rows}}`;
  }

  /** One whole decision each, as JSON. */
  lines(): string[] {
    return this.rows.map(([uid, time, name, index]) => {
      const head = JSON.stringify({ uid, time: new Date(time).toISOString(), name });
      return `${head.slice(0, -1)},${this.#cases[index]?.slice(1)}\n`;
    });
  }

  #addCase(sighting: Sighting): number {
    const json = JSON.stringify(caseOf(sighting));
    const index = this.#cases.push(json) - 1;
    if (this.#recent.unshift({ sighting, index }) > REMEMBERED_CASES) this.#recent.pop();
    this.bytes += Buffer.byteLength(json);
    return index;
  }
}

const areTexts = (...values: unknown[]): boolean => values.every((value) => typeof value === 'string');

const isCase = (each: Case): boolean =>
  areTexts(each.namespace, each.user) && each.hooks.every(({ name }) => areTexts(name));

/** Throws on a format that this release does not know, and on whatever could not be searched. */
export function readBatch(text: string): Batch {
  const batch = JSON.parse(text) as Batch & { format: unknown };
  if (batch.format !== FORMAT) throw new Error(`a batch of decisions has format ${batch.format}; upgrade this member`);
  const isRow = ([uid, time, name, index]: Row): boolean =>
    areTexts(uid, name) && time >= 0 && time < 1e15 && Number.isInteger(index) && index in batch.cases;
  const { dropped, cases, rows } = batch;
  if (dropped >= 0 && rows.length <= MAX_BATCH_ROWS && cases.every(isCase) && rows.every(isRow)) return batch;
  throw new Error('a batch of decisions is malformed');
}
