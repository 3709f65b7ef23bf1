import type { KubeObject } from '@usher/api';
import {
  needsCluster,
  repositoryDemands,
  resolveParameters,
  type Demand,
  type StoredKind,
} from '@usher/dialects/kubernetes';
import { jsonEqual, type Json } from '@usher/json';
import { ApiError, DEFINITIONS, startInformer, type ApiClient, type Informer } from '@usher/kube';
import { isDefinition, type Configuration, type Parameters } from '@usher/manifests';
import { builtInResource, groupVersion } from '@usher/objects';
import { followKind, type Collection } from './collection.ts';
import { Pacer } from './pacer.ts';

/** How long a kind's first list may hold up an edit. After that, the bindings that need it have an error. */
const FIRST_LIST_WAIT_MS = 5000;

interface Feed {
  readonly collection: Collection;
  readonly waitUntil: number;
  /** Of a custom kind's definition, whose defaults the objects among the files need. */
  definition?: Informer;
}

const asJson = (value: unknown): Json => (value ?? null) as Json;

const isRefusal = (failure: Error | undefined): boolean =>
  failure instanceof ApiError && [403, 405].includes(failure.code);

/** Gives a repository's policies the parameters of `--cluster-objects` and of the cluster, and follows the latter. */
export class ParameterSource {
  readonly #client: ApiClient | undefined;
  readonly #clusterObjects: readonly KubeObject[];
  readonly #pacer: Pacer;
  readonly #feeds = new Map<string, Feed>();
  readonly #waiters = new Set<() => void>();
  #stopped = false;

  constructor(client: ApiClient | undefined, clusterObjects: readonly KubeObject[], onChange: () => void) {
    this.#client = client;
    this.#clusterObjects = clusterObjects;
    this.#pacer = new Pacer(onChange);
  }

  /** Why parameters are missing or may be out of date. */
  problems(): string[] {
    return [...this.#feeds].flatMap(([key, { collection, definition }]) => {
      const failure = collection.failure ?? definition?.failure;
      return failure ? `cannot follow the parameters of kind ${key}: ${failure.message}` : [];
    });
  }

  /** Undefined if no policy takes any. While the cluster is away, those of the `previous` version stay. */
  async lookUp(configuration: Configuration, previous: Configuration | undefined): Promise<Parameters[] | undefined> {
    const demands = repositoryDemands(configuration);
    const before = previous ? repositoryDemands(previous) : new Map<string, Demand>();
    for (const key of this.#feeds.keys()) if (!demands.has(key) && !before.has(key)) void this.#drop(key);
    if (demands.size === 0) return undefined;

    const files = [...this.#clusterObjects, ...(configuration.objects ?? [])];
    const followed = new Map([...demands].filter(([, demand]) => this.#client && needsCluster(demand, files)));
    await Promise.all([...followed].map(([key, demand]) => this.#firstList(key, demand)));

    return this.#pacer.timed(() =>
      [...demands].flatMap(([key, demand]) => {
        const feed = followed.has(key) ? this.#feeds.get(key) : undefined;
        const kept = feed && !isCurrent(feed) && previous ? storedIn(previous, before.get(key), demand) : undefined;
        if (kept && previous && jsonEqual(asJson(previous.objects), asJson(configuration.objects))) return kept;
        return resolveParameters(demand, files, kept ?? (feed && storedBy(feed, key))) ?? [];
      }),
    );
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#pacer.stop();
    for (const wake of this.#waiters) wake();
    await Promise.all([...this.#feeds.keys()].map((key) => this.#drop(key)));
  }

  async #drop(key: string): Promise<void> {
    const feed = this.#feeds.get(key);
    this.#feeds.delete(key);
    await Promise.all([feed?.collection.stop(), feed?.definition?.stop()]);
  }

  readonly #changed = (): void => {
    for (const wake of this.#waiters) wake();
    this.#pacer.schedule();
  };

  async #firstList(key: string, { paramKind }: Demand): Promise<void> {
    const client = this.#client;
    if (!client || this.#stopped) return;
    const { group, version } = groupVersion(paramKind.apiVersion);
    const onChange = this.#changed;
    const name = { group, versions: [version], kind: paramKind.kind };
    const feed: Feed = this.#feeds.get(key) ?? {
      collection: followKind(client, name, { transform: (object) => object, onChange }),
      waitUntil: performance.now() + FIRST_LIST_WAIT_MS,
    };
    this.#feeds.set(key, feed);
    while (!this.#stopped && this.#feeds.get(key) === feed) {
      const { served } = feed.collection;
      if (served && !builtInResource(group, paramKind.kind)) {
        const fieldSelector = `metadata.name=${served.resource}.${group}`;
        feed.definition ??= startInformer(client, DEFINITIONS, { fieldSelector, onChange, onError: onChange });
      }
      const remainingMs = feed.waitUntil - performance.now();
      if (hasAnswered(feed) || remainingMs <= 0) return;
      await this.#nextChange(remainingMs);
    }
  }

  #nextChange(withinMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, withinMs);
      this.#waiters.add(wake);
    });
  }
}

const hasAnswered = ({ collection, definition }: Feed): boolean =>
  (collection.contents().state !== 'waiting' || collection.failure !== undefined) &&
  (!definition || definition.synced || definition.failure !== undefined);

/** A refusal is the cluster's present answer, too. */
const isCurrent = (feed: Feed): boolean =>
  hasAnswered(feed) && (!feed.collection.failure || isRefusal(feed.collection.failure));

function storedBy({ collection, definition }: Feed, key: string): StoredKind | undefined {
  const contents = collection.contents();
  if (contents.state === 'unserved') return undefined;
  const { failure, served } = collection;
  const why = failure
    ? `Usher cannot read the parameters: ${failure.message}`
    : `paramKind kind \`${key}\` not yet synced to use for admission`;
  const objects = contents.state === 'listed' ? contents.objects : why;
  return { namespaced: served?.namespaced, definition: definition?.list().find(isDefinition), objects };
}

/** What an earlier version had of a kind. It holds only what its own bindings selected, so it serves no others. */
function storedIn(
  previous: Configuration,
  then: Demand | undefined,
  now: Demand,
): (Parameters & StoredKind) | undefined {
  const { apiVersion, kind } = now.paramKind;
  const had = previous.parameters?.find((each) => each.apiVersion === apiVersion && each.kind === kind);
  if (!had || 'error' in had || had.incomplete) return undefined;
  const wereSelected = now.references.every((each) =>
    then?.references.some((old) => jsonEqual(asJson(old), asJson(each))),
  );
  return wereSelected ? had : undefined;
}
