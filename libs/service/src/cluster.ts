import { objectsView, type ClusterRead, type ClusterView, type Inventory, type KubeObject } from '@usher/api';
import { abortable, messageOf, splitQuantity, withTimeout } from '@usher/basics';
import type { Hold, WatchedInventory } from '@usher/inventory';
import type { ApiClient, LiveView } from '@usher/kube';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { Gauge } from 'prom-client';
import { readSecretsFlag, type ClusterOptions } from './flags.ts';
import { CommandError, type ServiceContext } from './service.ts';

export interface ClusterAccessOptions extends ClusterOptions {
  inventoryMaxBytes?: number;
  readSecrets?: boolean;
}

/** What a service that judges objects knows of the cluster. */
export interface ClusterAccess {
  readonly client: ApiClient | undefined;
  readonly inventory: Inventory;
  /** The same, but it asks the server each time. */
  readonly uncached: Inventory;
  /** False when namespaces have nothing but their names. */
  readonly knowsNamespaces: boolean;
  /** Watches namespaces from the first call on. */
  view(): ClusterView;
  /** Syncs the kinds that a version reads, and keeps them until the result is called. Never rejects. */
  hold(reads: readonly ClusterRead[]): Promise<() => void>;
  close(): Promise<void>;
}

/** Within the time that a swap allows a member to prepare. A kind that takes longer goes on syncing. */
const SYNC_WAIT_MS = 20_000;
const NO_CLUSTER = 'Usher has no cluster to read: give it --kubeconfig, --in-cluster or --cluster-objects';

function parseBytes(text: string): number {
  const parts = splitQuantity(text);
  const bytes =
    typeof parts === 'string' || parts.isNegative
      ? 0
      : Number(`0${parts.whole}.${parts.fraction}`) * 2 ** parts.bits * 10 ** parts.power;
  if (!(bytes >= 1 && Number.isFinite(bytes))) throw new InvalidArgumentError('Give a size, such as 512Mi or 1Gi.');
  return Math.floor(bytes);
}

export function inventoryFlags(command: Command): void {
  const cap = 'the most JSON of cluster objects that is kept for look-ups (default: 128Mi)';
  command.addOption(new Option('--inventory-max-bytes <size>', cap).argParser(parseBytes));
  readSecretsFlag(command);
}

/** The services of one process share a client and an inventory. They have one bus, so that is the key. */
const opened = new WeakMap<object, { users: number; shared: Promise<Shared> }>();

interface Shared extends Omit<ClusterAccess, 'hold'> {
  readonly watched: WatchedInventory | undefined;
}

/** Contacts nothing: kube-apiserver may be waiting for Usher before it answers any read. */
export async function accessCluster(context: ServiceContext, options: ClusterAccessOptions): Promise<ClusterAccess> {
  const use = opened.get(context.bus) ?? { users: 0, shared: open(context, options) };
  opened.set(context.bus, use);
  use.users++;
  const { watched, ...shared } = await use.shared;
  const holds = new Set<Pick<Hold, 'problems'>>();
  const closing = new AbortController();
  context.health.watch('inventory', () => [...new Set([...holds].flatMap((hold) => hold.problems()))]);

  return {
    ...shared,
    async hold(reads) {
      if (!reads.length) return () => {};
      const problems = (): string[] => (options.clusterObjects ? [] : [`policies look up objects, but ${NO_CLUSTER}`]);
      const hold = watched?.hold(reads) ?? { problems, settled: Promise.resolve(), release() {} };
      await withTimeout(SYNC_WAIT_MS, closing.signal, (signal) => abortable(hold.settled, signal)).catch(() => {});
      holds.add(hold);
      return () => {
        holds.delete(hold);
        hold.release();
      };
    },
    async close() {
      closing.abort();
      if (--use.users === 0) await shared.close();
    },
  };
}

async function open(context: ServiceContext, options: ClusterAccessOptions): Promise<Shared> {
  const [kube, inventories] = await Promise.all([import('@usher/kube'), import('@usher/inventory')]);
  const objects = await readObjects(options.clusterObjects).catch(refuseToStart);
  const client = await kube.openCluster(options).catch(refuseToStart);
  const { inventoryMaxBytes: maxBytes, readSecrets } = options;
  const watched = client && inventories.watchedInventory(client, { maxBytes, readSecrets });
  if (watched) reportSizes(context, watched);
  const withFiles = (beneath: Inventory | undefined): Inventory =>
    objects ? inventories.filesInventory(objects, { beneath }) : (beneath ?? NO_INVENTORY);
  const onError = (error: Error): void => context.log.warn({ cause: error.message }, 'cannot follow the cluster');
  let live: LiveView | undefined;

  return {
    client,
    watched,
    inventory: withFiles(watched),
    uncached: withFiles(client && inventories.directInventory(client, { readSecrets })),
    knowsNamespaces: client !== undefined || objects?.some(({ kind }) => kind === 'Namespace') === true,
    view: () => objectsView(objects ?? [], (live ??= client && kube.liveView(client, onError))),
    async close() {
      await Promise.all([live?.stop(), watched?.stop()]);
      await client?.close();
    },
  };
}

function unanswered(): never {
  throw new Error(NO_CLUSTER);
}

const NO_INVENTORY: Inventory = { kind: unanswered, get: unanswered, list: unanswered, collection: unanswered };

async function readObjects(file: string | undefined): Promise<KubeObject[] | undefined> {
  if (!file) return undefined;
  const [{ formatProblem, isError }, { readClusterObjects }] = await Promise.all([
    import('@usher/manifests'),
    import('@usher/sources'),
  ]);
  const { objects, problems } = await readClusterObjects(file);
  if (problems.some(isError)) throw new CommandError(problems.map(formatProblem).join('\n'), 1);
  return objects;
}

function refuseToStart(error: unknown): never {
  throw error instanceof CommandError ? error : new CommandError(messageOf(error), 2, { cause: error });
}

function reportSizes({ id, registry }: ServiceContext, inventory: WatchedInventory): void {
  const helps = {
    objects: 'Objects that are kept for look-ups.',
    bytes: 'The size as JSON of the objects that are kept for look-ups.',
  };
  for (const unit of ['objects', 'bytes'] as const) {
    new Gauge({
      name: `usher_inventory_${unit}`,
      help: helps[unit],
      labelNames: ['member', 'api_version', 'resource'],
      registers: [registry],
      collect() {
        this.reset();
        for (const size of inventory.sizes()) {
          this.set({ member: id, api_version: size.kind.apiVersion, resource: size.kind.resource }, size[unit]);
        }
      },
    });
  }
}
