import { setTimeout as sleep } from 'node:timers/promises';
import type { GroupVersionResource } from '@usher/api';
import { abortable, messageOf, withTimeout } from '@usher/basics';
import { hasStatus, type ApiClient } from '@usher/kube';
import type { Configuration } from '@usher/manifests';
import { adopted, webhooksKey, type Registration } from './adopt.ts';
import type { FollowedRegistration } from './follow.ts';
import { hooksOf, type Hook } from './hooks.ts';
import { WEBHOOK_CONFIGURATIONS } from './live.ts';
import type { Target } from './target.ts';
import { configurationsFor } from './webhooks.ts';

const TICK_MS = 1000;
/** kube-apiserver learns of its webhooks through a watch, and nothing tells a client when it has. */
const SETTLE_MS = 500;
/** The longest that a swap waits for a write. */
const WRITE_MS = 4000;
/** A version that has not gone live this long after it was prepared never will. */
const INCOMING_MS = 60_000;
/** More repairs than this in a minute mean that another controller wants something else. */
const REPAIRS_IN_A_MINUTE = 10;

export interface Version {
  readonly version: string;
  readonly configuration: Configuration;
}

export interface KeeperParts {
  readonly client: ApiClient;
  readonly registration: FollowedRegistration;
  /** Asked each second, so that a new CA is noticed. */
  target(): Target;
  leads(): boolean;
  wrote(kind: string, cause: 'change' | 'repair'): void;
}

/** Keeps the two webhook configurations covering the live version, the candidate, and a version that is about to commit. */
export class RegistrationKeeper {
  readonly #parts: KeeperParts;
  readonly #stopping = new AbortController();
  readonly #timer = setInterval(() => this.check(), TICK_MS);
  /** By kind, what was last asked for, and what the server made of it. It may add to what it is given. */
  readonly #written = new Map<string, { wanted: string; stored: string }>();
  #current: readonly Hook[] | undefined;
  #incoming: { version: string; hooks: readonly Hook[]; until: number } | undefined;
  #wanted: { target: string; objects: Registration[] } | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #isChecking = false;
  #repairs: number[] = [];
  #failure: string | undefined;

  constructor(parts: KeeperParts) {
    this.#parts = parts;
  }

  get problem(): string | undefined {
    if (!this.#parts.leads()) return undefined;
    if (this.#failure) return `cannot keep the registration in step: ${this.#failure}`;
    return this.#isContested() ? 'something else keeps changing the registration, so repairs are held back' : undefined;
  }

  /** A candidate decides nothing, so what only it matches fails open. */
  setVersions(live: Version, candidate: Version | undefined): void {
    const shadowing = candidate
      ? hooksOf(candidate.configuration).map((hook) => ({ ...hook, failsClosed: false }))
      : [];
    this.#current = [...hooksOf(live.configuration), ...shadowing];
    if (this.#incoming?.version === live.version) this.#incoming = undefined;
    this.#wanted = undefined;
  }

  /** Resolves once kube-apiserver sends what `next` needs too, or that has failed. */
  async widen({ version, configuration }: Version): Promise<void> {
    this.#incoming = { version, hooks: hooksOf(configuration), until: performance.now() + INCOMING_MS };
    this.#wanted = undefined;
    const writing = this.#inTurn(true);
    const changed = await withTimeout(WRITE_MS, this.#stopping.signal, (signal) => abortable(writing, signal)).catch(
      () => false,
    );
    if (changed) await sleep(SETTLE_MS);
  }

  /** Narrows and repairs. */
  check(): void {
    if (this.#incoming && performance.now() > this.#incoming.until) this.#incoming = this.#wanted = undefined;
    if (this.#isChecking || !this.#current || !this.#parts.leads()) return;
    this.#isChecking = true;
    void this.#inTurn(false).then(() => (this.#isChecking = false));
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopping.abort();
    await this.#turn;
  }

  #inTurn(isUrgent: boolean): Promise<boolean> {
    const keepBoth = async (signal: AbortSignal): Promise<boolean> => {
      const target = this.#parts.target();
      const tries = this.#wantedFor(target).map((wanted, index) =>
        this.#keep(WEBHOOK_CONFIGURATIONS[index] as GroupVersionResource, wanted, { target, isUrgent, signal }),
      );
      const results = await Promise.allSettled(tries);
      const refusal = results.find((each) => each.status === 'rejected');
      this.#failure = refusal && messageOf(refusal.reason);
      return results.some((each) => each.status === 'fulfilled' && each.value);
    };
    return (this.#turn = this.#turn
      .then(() => withTimeout(WRITE_MS, this.#stopping.signal, keepBoth))
      .catch((error: unknown) => {
        this.#failure = messageOf(error);
        return false;
      }));
  }

  #wantedFor(target: Target): Registration[] {
    const key = JSON.stringify(target);
    if (this.#wanted?.target !== key) {
      const hooks = [...(this.#current ?? []), ...(this.#incoming?.hooks ?? [])];
      this.#wanted = { target: key, objects: configurationsFor(hooks, target) as Registration[] };
    }
    return this.#wanted.objects;
  }

  #isContested(): boolean {
    this.#repairs = this.#repairs.filter((time) => performance.now() - time < 60_000);
    return this.#repairs.length >= REPAIRS_IN_A_MINUTE;
  }

  /** Resolves to whether it wrote. */
  async #keep(
    resource: GroupVersionResource,
    wanted: Registration,
    { target, isUrgent, signal }: { target: Target; isUrgent: boolean; signal: AbortSignal },
  ): Promise<boolean> {
    const { client, registration, wrote } = this.#parts;
    const watched = registration.objects as Registration[] | undefined;
    const caBundle = watched?.flatMap(({ webhooks = [] }) => webhooks)[0]?.clientConfig.caBundle;
    const over = (stored: Registration | undefined): Registration =>
      adopted(wanted, stored, target.exemptions.namespaces, caBundle);
    const [key, last] = [webhooksKey(wanted), this.#written.get(wanted.kind)];
    const isRepair = last?.wanted === key;
    const isInStep = (stored: Registration | undefined): stored is Registration =>
      stored !== undefined && [webhooksKey(over(stored)), isRepair && last.stored].includes(webhooksKey(stored));
    const remember = (stored: Registration): void =>
      void this.#written.set(wanted.kind, { wanted: key, stored: webhooksKey(stored) });

    // The watch may not show the last write yet, so it is trusted only while nothing new is wanted.
    if (isRepair && !isUrgent && isInStep(watched?.find(({ kind }) => kind === wanted.kind))) return false;
    for (;;) {
      const stored = (await client.get(resource, target.name, { signal })) as Registration | undefined;
      const next = over(stored);
      if (isInStep(stored)) return (remember(stored), false);
      if (isRepair && !isUrgent && this.#isContested()) return false;
      try {
        remember(
          (await (stored ? client.replace : client.apply)(resource, next, { signal })) as unknown as Registration,
        );
      } catch (error) {
        if (hasStatus(error, 409)) continue;
        throw error;
      }
      if (isRepair) this.#repairs.push(performance.now());
      wrote(wanted.kind, isRepair ? 'repair' : 'change');
      return true;
    }
  }
}
