import { setTimeout as sleep } from 'node:timers/promises';
import type { GroupVersionResource, KubeObject } from '@usher/api';
import { follow, hasStatus, type ApiClient, type Follower, type Following } from '@usher/kube';
import { digestOf, MANAGED_BY, ownerOf, REPORT_APIS, reportName, reportOf, SOURCE } from './report.ts';
import type { Content, ReportApi, Scope } from './report.ts';

/** What is remembered of one of Usher's reports. */
export interface Written {
  readonly digest: string;
  readonly resourceVersion: string | undefined;
  readonly namespace: string | undefined;
  /** Of the object that it is about. */
  readonly apiVersion: string;
  readonly kind: string;
}

export interface WriterOptions {
  writesPerSecond: number;
  /** Called with an object's uid when its report has been found, changed or deleted by anyone else. */
  drifted(uid: string): void;
  wrote(verb: 'create' | 'update' | 'delete'): void;
}

/** A report that is not Usher's has the name that Usher's would have. */
export class NameTaken extends Error {}

export async function servedReportApi(client: ApiClient, signal: AbortSignal): Promise<ReportApi | undefined> {
  for (const api of REPORT_APIS) {
    const names = (await client.resources(api.group, api.version, { signal })).map(({ name }) => name);
    if (names.includes(api.namespaced.resource) && names.includes(api.cluster.resource)) return api;
  }
  return undefined;
}

/**
 * Follows Usher's reports in a cluster, and writes them. Each change names the version that it replaces, so a report
 * that is not Usher's is never touched. Call one method at a time.
 */
export class ReportWriter {
  readonly #written = new Map<string, Written>();
  readonly #followings: Following[];
  readonly #listed = new Set<boolean>();
  #nextWriteAt = 0;

  constructor(
    readonly client: ApiClient,
    readonly api: ReportApi,
    readonly options: WriterOptions,
  ) {
    const selection = { labelSelector: `${MANAGED_BY}=${SOURCE}` };
    this.#followings = [true, false].map((namespaced) =>
      follow(client, this.#resource(namespaced), this.#follower(namespaced), selection),
    );
  }

  /** By the uid of each one's object. */
  get written(): ReadonlyMap<string, Written> {
    return this.#written;
  }

  get synced(): boolean {
    return this.#listed.size === this.#followings.length;
  }

  get failure(): Error | undefined {
    return this.#followings.find(({ failure }) => failure)?.failure;
  }

  async write(content: Content, signal: AbortSignal): Promise<void> {
    const { uid, namespace } = content.scope;
    const digest = digestOf(content);
    if (this.#written.get(uid)?.digest === digest) return;
    await this.#waitForTurn(signal);
    const known = this.#written.get(uid);
    const resource = this.#resource(Boolean(namespace));
    const report = reportOf(this.api, content, Date.now());
    report.metadata.resourceVersion = known?.resourceVersion;
    try {
      const stored = await (known ? this.client.replace : this.client.create)(resource, report, { namespace, signal });
      // The digest of what was meant: a CRD that prunes a field must not cause one write after another.
      this.#written.set(uid, { ...writtenOf(stored as KubeObject), digest });
      this.options.wrote(known ? 'update' : 'create');
    } catch (error) {
      if (isNamespaceGoing(error)) return;
      if (!hasStatus(error, 409) && !(known && hasStatus(error, 404))) throw error;
      if (!(await this.#reread(uid, namespace, signal))) throw new NameTaken(`${reportName(uid)} is not Usher's`);
    }
  }

  async remove(uid: string, signal: AbortSignal): Promise<void> {
    const known = this.#written.get(uid);
    if (!known) return;
    await this.#waitForTurn(signal);
    const { namespace, resourceVersion } = known;
    try {
      const report = { name: reportName(uid), resourceVersion };
      await this.client.remove(this.#resource(Boolean(namespace)), report, { namespace, signal });
      this.#written.delete(uid);
      this.options.wrote('delete');
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      await this.#reread(uid, namespace, signal);
    }
  }

  async stop(): Promise<void> {
    await Promise.all(this.#followings.map((following) => following.stop()));
  }

  #resource(namespaced: boolean): GroupVersionResource {
    const { group, version } = this.api;
    return { group, version, resource: (namespaced ? this.api.namespaced : this.api.cluster).resource };
  }

  async #waitForTurn(signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const turn = Math.max(now, this.#nextWriteAt);
    this.#nextWriteAt = turn + 1000 / this.options.writesPerSecond;
    if (turn > now) await sleep(turn - now, undefined, { signal });
  }

  /** After a write that lost a race. False when the report is another's. */
  async #reread(uid: string, namespace: string | undefined, signal: AbortSignal): Promise<boolean> {
    const found = await this.client.get(this.#resource(Boolean(namespace)), reportName(uid), { namespace, signal });
    const isForeign = found !== undefined && !ownerOf(found);
    if (isForeign || !found) this.#written.delete(uid);
    else this.#written.set(uid, writtenOf(found));
    if (!isForeign) this.options.drifted(uid);
    return !isForeign;
  }

  #follower(namespaced: boolean): Follower {
    const see = (uid: string, report: KubeObject | undefined): void => {
      if (this.#written.get(uid)?.resourceVersion === report?.metadata.resourceVersion) return;
      if (report) this.#written.set(uid, writtenOf(report));
      else this.#written.delete(uid);
      this.options.drifted(uid);
    };
    return {
      list: async (pages) => {
        const unseen = new Set(this.#written.keys());
        for await (const { items } of pages) {
          for (const report of items) {
            const uid = ownerOf(report);
            if (!uid) continue;
            unseen.delete(uid);
            see(uid, report);
          }
        }
        for (const uid of unseen) if (Boolean(this.#written.get(uid)?.namespace) === namespaced) see(uid, undefined);
        this.#listed.add(namespaced);
      },
      change({ type, object }) {
        const uid = ownerOf(object);
        if (uid) see(uid, type === 'DELETED' ? undefined : object);
      },
    };
  }
}

function writtenOf(report: KubeObject): Written {
  const { resourceVersion, namespace } = report.metadata;
  const { apiVersion = '', kind = '' } = (report['scope'] ?? {}) as Partial<Scope>;
  return { digest: digestOf(report as Partial<Content>), resourceVersion, namespace, apiVersion, kind };
}

/** Its objects are about to go too, so their reports are not missed. */
function isNamespaceGoing(error: unknown): boolean {
  if (!hasStatus(error, 403, 404)) return false;
  const { kind, causes = [] } = error.status.details ?? {};
  return kind === 'namespaces' || causes.some(({ reason }) => reason === 'NamespaceTerminating');
}
