import type { KubeObject } from '@usher/api';
import {
  byName,
  decodeApiObject,
  demandsOf,
  selectParameters,
  STORED_KINDS,
  type Demand,
} from '@usher/dialects/kubernetes';
import { jsonEqual, type Json } from '@usher/json';
import { ApiError, type ApiClient } from '@usher/kube';
import type { ApiTier, Kind, Parameters, Resource } from '@usher/manifests';
import { groupVersion } from '@usher/objects';
import type { Logger } from 'pino';
import { followKind, type Collection } from './collection.ts';
import { Pacer } from './pacer.ts';

/** A server without this kind is taken for a wrong address, never for a cluster with no policies. */
const ALWAYS_SERVED = (STORED_KINDS[0] as Kind).kind;

/** How long a policy's parameters may hold up every other change. After that, the policy has an error. */
const PARAMETER_WAIT_MS = 10_000;

interface ParameterFeed {
  readonly collection: Collection;
  readonly since: number;
}

/**
 * Follows the cluster's policies, bindings and parameters. It reports a tier only when that is whole and differs, and
 * undefined when it loses the cluster: what a standby last saw must not replace what the leader has seen since.
 */
export class ApiTierSource {
  readonly #client: ApiClient;
  readonly #log: Logger;
  readonly #onTier: (tier: ApiTier | undefined) => void;
  readonly #kinds = new Map<string, Collection>();
  readonly #parameters = new Map<string, ParameterFeed>();
  #tier: ApiTier | undefined;
  #failure: string | undefined;
  readonly #pacer: Pacer = new Pacer(() => this.#pacer.timed(() => this.#refresh()));
  #deadline: NodeJS.Timeout | undefined;
  #onFirstResult: (() => void) | undefined;

  constructor(client: ApiClient, log: Logger, onTier: (tier: ApiTier | undefined) => void) {
    this.#client = client;
    this.#log = log;
    this.#onTier = onTier;
  }

  /** Whether the last tier that it reported is known to be the cluster's. */
  get synced(): boolean {
    return this.#tier !== undefined && this.#failure === undefined;
  }

  /** Resolves at the first tier or the first failure. */
  start(): Promise<void> {
    const options = { transform: (object: KubeObject) => this.#decode(object), onChange: () => this.#pacer.schedule() };
    for (const { apiVersion, otherVersions = [], kind } of STORED_KINDS) {
      const versions = [apiVersion, ...otherVersions].map((each) => groupVersion(each).version);
      this.#kinds.set(
        kind,
        followKind(this.#client, { group: groupVersion(apiVersion).group, versions, kind }, options),
      );
    }
    return new Promise((resolve) => (this.#onFirstResult = resolve));
  }

  async stop(): Promise<void> {
    this.#pacer.stop();
    this.#onFirstResult?.();
    clearTimeout(this.#deadline);
    await Promise.all(this.#collections().map((collection) => collection.stop()));
  }

  #collections(): Collection[] {
    return [...this.#kinds.values(), ...[...this.#parameters.values()].map(({ collection }) => collection)];
  }

  /** An object that Usher finds invalid is kept, so that it follows its failurePolicy. */
  #decode(object: KubeObject): KubeObject {
    const { resource, errors } = decodeApiObject(object);
    const { kind, metadata } = object;
    if (errors.length)
      this.#log.warn({ kind, name: metadata.name, problems: errors.slice(0, 5) }, 'a stored object is invalid');
    // Labels and annotations decide nothing, so a change of them must not cause a swap.
    return { ...(resource ?? object), metadata: { name: metadata.name }, tier: 'api' } as KubeObject;
  }

  #refresh(): void {
    const isCutOff = [...this.#kinds.values()].some((collection) => collection.failure);
    const tier = isCutOff ? undefined : (this.#assemble() ?? this.#tier);
    const failure = this.#findFailure();
    if (failure && !this.#failure) this.#log.warn({ cause: failure }, "cannot follow the cluster's policies");
    if (!failure && this.#failure) this.#log.info("following the cluster's policies again");
    this.#failure = failure;
    if (!jsonEqual((tier ?? null) as unknown as Json, (this.#tier ?? null) as unknown as Json))
      this.#onTier((this.#tier = tier));
    if (tier || failure) this.#onFirstResult?.();
  }

  #findFailure(): string | undefined {
    if (this.#kinds.get(ALWAYS_SERVED)?.contents().state === 'unserved')
      return `the server has no ${ALWAYS_SERVED} API`;
    return this.#collections().find((collection) => collection.failure)?.failure?.message;
  }

  /** Undefined while any part is still on its way. */
  #assemble(): ApiTier | undefined {
    let resources: Resource[] = [];
    for (const [kind, collection] of this.#kinds) {
      const contents = collection.contents();
      if (contents.state === 'waiting' || (contents.state === 'unserved' && kind === ALWAYS_SERVED)) return undefined;
      if (contents.state === 'listed') resources = resources.concat(byName(contents.objects));
    }
    const demands = demandsOf(resources);
    for (const [key, { collection }] of this.#parameters) {
      if (!demands.has(key) && this.#parameters.delete(key)) void collection.stop();
    }
    const parameters = [...demands].map(([key, demand]) => this.#parametersFor(key, demand));
    if (parameters.includes('waiting')) return undefined;
    return { state: 'loaded', resources, parameters: parameters.filter((each) => typeof each === 'object') };
  }

  #feedFor(key: string, { paramKind }: Demand): ParameterFeed {
    let feed = this.#parameters.get(key);
    if (feed) return feed;
    const { group, version } = groupVersion(paramKind.apiVersion);
    const options = { transform: (object: KubeObject) => object, onChange: () => this.#pacer.schedule() };
    const collection = followKind(this.#client, { group, versions: [version], kind: paramKind.kind }, options);
    this.#parameters.set(key, (feed = { collection, since: performance.now() }));
    return feed;
  }

  /** The engine has upstream's words for a kind that is not served. */
  #parametersFor(key: string, demand: Demand): Parameters | 'waiting' | 'unserved' {
    const { apiVersion, kind } = demand.paramKind;
    const { collection, since } = this.#feedFor(key, demand);
    const contents = collection.contents();
    if (contents.state === 'unserved') return 'unserved';
    if (contents.state === 'listed') {
      const objects = selectParameters(demand, contents.objects);
      if (typeof objects === 'string') return { apiVersion, kind, error: objects };
      return { apiVersion, kind, namespaced: contents.namespaced, objects };
    }

    const { failure } = collection;
    const isRefusal = failure instanceof ApiError && [403, 405].includes(failure.code);
    if (isRefusal) return { apiVersion, kind, error: `Usher cannot read the parameters: ${failure.message}` };
    const remainingMs = since + PARAMETER_WAIT_MS - performance.now();
    if (remainingMs <= 0)
      return { apiVersion, kind, error: `paramKind kind \`${key}\` not yet synced to use for admission` };
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#pacer.schedule(), remainingMs);
    return 'waiting';
  }
}
