import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import { isNotFound, type ApiClient } from '@usher/kube';
import type { Ledger } from './ledger.ts';
import { Queue } from './queue.ts';
import { scopeOf } from './report.ts';
import type { Round } from './round.ts';
import { NameTaken, ReportWriter, servedReportApi, type WriterOptions } from './writer.ts';

/** How soon CRDs that are installed late are noticed, and a failed write is tried again. */
const RETRY_MS = 1000;
const POLL_MS = 100;

export interface UpkeepParts extends Omit<WriterOptions, 'drifted'> {
  client: ApiClient;
  ledger: Ledger;
  round(): Round | undefined;
}

/** Keeps the cluster's reports as the ledger says they should be. Only uids wait: an object is read again in its turn. */
export class Upkeep {
  readonly #queue = new Queue<string>();
  /** Why a report is not as it should be, by its object's uid. */
  readonly #failures = new Map<string, string>();
  #writer: ReportWriter | undefined;
  #unserved: string | undefined;
  #current: string | undefined;

  constructor(readonly parts: UpkeepParts) {}

  get api(): string | undefined {
    return this.#writer && `${this.#writer.api.group}/${this.#writer.api.version}`;
  }

  get reports(): number {
    return this.#writer?.written.size ?? 0;
  }

  /** Reports that wait to be written or removed. */
  get pending(): number {
    return this.#queue.size + Number(this.#current !== undefined);
  }

  problems(): string[] {
    const failure = this.#writer?.failure;
    const [first] = this.#failures.values();
    return [
      this.#unserved,
      failure && `cannot follow the reports: ${failure.message}`,
      first && `cannot write ${this.#failures.size} of the reports: ${first}`,
    ].filter((each) => each !== undefined);
  }

  consider(uid: string, urgent = false): void {
    // Of a write in flight the outcome is not known yet.
    if (uid === this.#current || this.#isDue(uid)) this.#queue.add(uid, undefined, urgent);
    else this.#failures.delete(uid);
  }

  /** Finds the reports that nothing accounts for, such as those of a policy that was removed while nobody led. */
  sweep(): void {
    for (const uid of this.#writer?.written.keys() ?? []) if (!this.parts.ledger.entries.has(uid)) this.consider(uid);
  }

  async run(signal: AbortSignal): Promise<void> {
    const working = this.#work(signal).catch(() => {});
    while (!signal.aborted) {
      if (!this.#writer || isNotFound(this.#writer.failure)) await this.#findApi(signal);
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
    await Promise.all([working, this.#writer?.stop()]);
  }

  async #findApi(signal: AbortSignal): Promise<void> {
    const { client, writesPerSecond, wrote } = this.parts;
    await this.#writer?.stop();
    this.#writer = undefined;
    try {
      const api = await servedReportApi(client, signal);
      const drifted = (uid: string): void => this.consider(uid);
      this.#writer = api && new ReportWriter(client, api, { writesPerSecond, wrote, drifted });
      this.#unserved = api ? undefined : 'the cluster serves no PolicyReports: apply "usher registration crds"';
      if (api) for (const uid of this.parts.ledger.entries.keys()) this.consider(uid);
    } catch (error) {
      this.#unserved = `cannot discover the API of reports: ${messageOf(error)}`;
    }
  }

  #isDue(uid: string): boolean {
    const [entry, written] = [this.parts.ledger.entries.get(uid), this.#writer?.written.get(uid)];
    if (entry) return entry.digest !== written?.digest;
    return written !== undefined && this.parts.round()?.accountsFor(written) === true;
  }

  async #work(signal: AbortSignal): Promise<never> {
    for (;;) {
      const [uid] = await this.#queue.take(signal);
      this.#current = uid;
      while (!this.#writer?.synced || !this.parts.round()) await sleep(POLL_MS, undefined, { signal });
      const round = this.parts.round() as Round;
      try {
        await this.#mend(uid, this.#writer, round);
        this.#failures.delete(uid);
      } catch (error) {
        if (!round.signal.aborted) this.#failures.set(uid, messageOf(error));
        // A name that is taken stays taken, so that is tried again only with the next scan.
        if (!(error instanceof NameTaken)) {
          this.#queue.add(uid);
          await sleep(round.signal.aborted ? 0 : RETRY_MS, undefined, { signal });
        }
      }
      this.#current = undefined;
    }
  }

  async #mend(uid: string, writer: ReportWriter, { judge, signal }: Round): Promise<void> {
    const { client, ledger } = this.parts;
    const entry = ledger.entries.get(uid);
    if (!this.#isDue(uid)) return;
    if (!entry?.digest) return writer.remove(uid, signal);

    const { target, name, namespace } = entry;
    const object = await client.get(target, name, { namespace, signal });
    // Its watch is about to say that it is gone.
    if (object?.metadata.uid !== uid) return;
    const verdict = await judge.judge(object, target, signal);
    signal.throwIfAborted();
    // A change that was judged meanwhile may be newer.
    if (ledger.entries.get(uid) !== entry) return;
    const content = ledger.record(target, scopeOf(object), verdict);
    await (content ? writer.write(content, signal) : writer.remove(uid, signal));
  }
}
