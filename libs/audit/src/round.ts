import { setImmediate as yieldToOthers, setTimeout as sleep } from 'node:timers/promises';
import type { Rule } from '@usher/admission';
import type { KubeObject, ObjectMeta } from '@usher/api';
import { messageOf } from '@usher/basics';
import { follow, type ApiClient, type Follower, type Following } from '@usher/kube';
import { groupVersion } from '@usher/objects';
import type { Entry, Ledger, Verdict } from './ledger.ts';
import { Queue } from './queue.ts';
import { scopeOf } from './report.ts';
import { nameOf, type Target, type Targets } from './targets.ts';

/** One version of the policies, as an audit needs it. */
export interface Judge {
  readonly version: string;
  /** Whatever they cover for CREATE is judged. */
  readonly rules: readonly Rule[];
  /** A policy's error is a finding. A rejection means that the object must be judged again later. */
  judge(object: KubeObject, target: Target, signal: AbortSignal): Promise<Verdict>;
}

export interface RoundParts {
  client: ApiClient;
  ledger: Ledger;
  /** Called when what the ledger says of an object may have changed. `urgent` when the object itself has. */
  judged(uid: string, urgent: boolean): void;
  /** Called when a scan of one resource has ended, well or not. */
  scanned(): void;
}

interface Change {
  target: Target;
  metadata: Pick<ObjectMeta, 'name' | 'namespace'>;
  /** Absent when it has to be read. */
  object?: KubeObject | 'deleted';
}

/** Past this many waiting changes only their names are kept, so that a storm of them costs little memory. */
const MAX_HELD_CHANGES = 500;
const RETRY_MS = 5000;
/** In `usher serve`, reviews wait for the audit no longer than this. */
const SLICE_MS = 5;

/**
 * One scan of all that a version covers, and then each change, until `signal` aborts. A resource's watch starts before
 * its scan and runs beside it, so a scan may take longer than the server keeps history.
 */
export class Round {
  /** Objects judged by the scans so far. */
  count = 0;
  readonly #scans = new Queue<Target>();
  readonly #changes = new Queue<string, Change>();
  readonly #followings = new Map<Target, Following>();
  readonly #listed = new Set<Target>();
  readonly #failures = new Map<Target, string>();
  /** The objects that have changed since the running scan began: its pages may be older. */
  #newer: { target: Target; uids: Set<string> } | undefined;
  #sliceEnd = 0;

  constructor(
    readonly parts: RoundParts,
    readonly judge: Judge,
    readonly found: Targets,
    readonly signal: AbortSignal,
  ) {}

  get progress(): { done: number; of: number } {
    const { targets } = this.found;
    return {
      done: targets.filter((each) => this.#listed.has(each) || this.#failureOf(each)).length,
      of: targets.length,
    };
  }

  problems(): string[] {
    return [
      ...[...this.found.unknown].map(([group, cause]) => `cannot discover the API group "${group}": ${cause}`),
      ...this.found.targets.flatMap((target) => {
        const cause = this.#failureOf(target);
        return cause ? `cannot audit ${nameOf(target)}: ${cause}` : [];
      }),
    ];
  }

  /** Whether an object of this kind that is not in the ledger is known to need no report. */
  accountsFor({ apiVersion, kind }: { apiVersion: string; kind: string }): boolean {
    const { group } = groupVersion(apiVersion);
    const target = this.found.targets.find((each) => each.group === group && each.kind === kind);
    return target ? this.#listed.has(target) : !this.found.unknown.has(group);
  }

  async run(): Promise<void> {
    const { targets, unknown } = this.found;
    const names = new Set(targets.map(nameOf));
    this.#forget(({ target }) => !names.has(nameOf(target)) && !unknown.has(target.group));
    for (const target of targets) {
      this.#followings.set(target, follow(this.parts.client, target, this.#follower(target), { pageSize: 1 }));
    }
    await Promise.allSettled([this.#runScans(), this.#runChanges()]);
    await Promise.all([...this.#followings.values()].map((following) => following.stop()));
  }

  #failureOf(target: Target): string | undefined {
    return this.#followings.get(target)?.failure?.message ?? this.#failures.get(target);
  }

  #follower(target: Target): Follower {
    const scan = (): void => this.#scans.add(target);
    return {
      // One object is enough to learn where the watch starts.
      list: async (pages) => {
        await pages[Symbol.asyncIterator]().next();
        if (!this.#followings.get(target)?.failure) scan();
      },
      recovered: scan,
      failed: this.parts.scanned,
      change: ({ type, object }) => {
        const { uid = '', name, namespace } = object.metadata;
        if (this.#newer?.target === target) this.#newer.uids.add(uid);
        const held = type === 'DELETED' ? 'deleted' : this.#changes.size < MAX_HELD_CHANGES ? object : undefined;
        this.#changes.add(uid, { target, metadata: { name, namespace }, object: held });
      },
    };
  }

  async #runScans(): Promise<never> {
    for (;;) {
      const [target] = await this.#scans.take(this.signal);
      await this.#scan(target).catch((error: unknown) => this.#retry(target, error));
      this.signal.throwIfAborted();
      this.parts.scanned();
    }
  }

  async #scan(target: Target): Promise<void> {
    const began = this.parts.ledger.clock;
    const { uids } = (this.#newer = { target, uids: new Set<string>() });
    try {
      for await (const { items } of this.parts.client.pages(target, { signal: this.signal, outliveHistory: true })) {
        for (const object of items) {
          const { uid = '' } = object.metadata;
          const verdict = await this.#judge(object, target);
          this.count++;
          if (uids.has(uid)) continue;
          this.parts.ledger.record(target, scopeOf(object), verdict);
          this.parts.judged(uid, false);
        }
      }
    } finally {
      this.#newer = undefined;
    }
    const name = nameOf(target);
    this.#forget((entry, uid) => entry.judgedAt <= began && !uids.has(uid) && nameOf(entry.target) === name);
    this.#listed.add(target);
    this.#failures.delete(target);
  }

  async #runChanges(): Promise<never> {
    const { client, ledger, judged } = this.parts;
    for (;;) {
      const [uid, { target, metadata, object: held }] = await this.#changes.take(this.signal);
      try {
        const object = held ?? (await client.get(target, metadata.name, { ...metadata, signal: this.signal }));
        if (object === 'deleted' || object?.metadata.uid !== uid) ledger.delete(uid);
        else ledger.record(target, scopeOf(object), await this.#judge(object, target));
        // The garbage collector is likely to get to a deleted object's report first.
        judged(uid, ledger.entries.has(uid));
      } catch (error) {
        this.#retry(target, error);
      }
    }
  }

  async #judge(object: KubeObject, target: Target): Promise<Verdict> {
    if (performance.now() > this.#sliceEnd) {
      await yieldToOthers();
      this.#sliceEnd = performance.now() + SLICE_MS;
    }
    const verdict = await this.judge.judge(object, target, this.signal);
    // A version that has been replaced meanwhile may have failed for that reason alone.
    this.signal.throwIfAborted();
    return verdict;
  }

  #retry(target: Target, error: unknown): void {
    this.#failures.set(target, messageOf(error));
    sleep(RETRY_MS, undefined, { signal: this.signal }).then(
      () => this.#scans.add(target),
      () => {},
    );
  }

  #forget(isGone: (entry: Entry, uid: string) => boolean): void {
    for (const [uid, entry] of this.parts.ledger.entries) {
      if (!isGone(entry, uid)) continue;
      this.parts.ledger.delete(uid);
      this.parts.judged(uid, false);
    }
  }
}
