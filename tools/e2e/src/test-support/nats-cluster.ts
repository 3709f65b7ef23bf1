import { connect } from '@nats-io/transport-node';
import { freePort, startNats, until, type Nats } from '@usher/testing';
import { startNatsProxy, type NatsProxy } from './nats-proxy.ts';

export const NODES = [0, 1, 2];

/** Three nats-servers on loopback. Every route between them goes through a proxy, so that it can be cut. */
export async function startNatsCluster(args: string[] = []) {
  const routePorts = await Promise.all(NODES.map(freePort));
  const routes: { ends: [from: number, to: number]; proxy: NatsProxy }[] = [];
  for (const from of NODES) {
    for (const to of NODES.filter((node) => node !== from))
      routes.push({ ends: [from, to], proxy: await startNatsProxy(routePorts[to]!) });
  }
  // Servers tell each other of their peers' addresses, which must not lead around the proxies.
  const deadEnd = await startNatsProxy(routePorts[0]!);
  deadEnd.cut('reset');

  const startNode = (node: number, options: { port?: number; storeDir?: string } = {}) =>
    startNats({
      ...options,
      args: [
        ...['--name', `node-${node}`, '--cluster_name', 'usher', '--cluster', `nats://127.0.0.1:${routePorts[node]}`],
        ...['--cluster_advertise', new URL(deadEnd.url).host],
        ...['--routes', routes.flatMap(({ ends, proxy }) => (ends[0] === node ? proxy.url : [])).join()],
        ...args,
      ],
    });
  const nodes: Nats[] = await Promise.all(NODES.map((node) => startNode(node)));

  async function ask(subject: string) {
    await using connection = await connect({ servers: nodes.map(({ url }) => url), timeout: 2000 });
    const reply = await connection.request(`$JS.API.STREAM.${subject}`, '', { timeout: 2000 });
    return reply.json<{ cluster: { leader?: string; replicas: { current: boolean }[] } }>();
  }

  /** Waits until both stores have all their copies up to date, and gives the node that leads the key-value bucket. */
  const leader = () =>
    until(async () => {
      const stores = await Promise.all(['KV', 'OBJ'].map(async (kind) => (await ask(`INFO.${kind}_usher`)).cluster));
      return (
        stores.every(({ leader, replicas }) => leader && replicas.every(({ current }) => current)) && stores[0]!.leader
      );
    }, 120_000).then((name) => Number(name.slice(-1)));

  return {
    nodes,
    leader,
    /** Has the bucket's leader step down until it is one of these. */
    async leaderAmong(wanted: readonly number[]): Promise<number> {
      const found = await until(async () => {
        const node = await leader();
        return wanted.includes(node) ? { node } : void (await ask('LEADER.STEPDOWN.KV_usher'));
      }, 120_000);
      return found.node;
    },
    /** Silences the routes between a node and the others, or one other. The result mends them. */
    cut(node: number, from?: number) {
      const severed = routes.filter(({ ends }) => ends.includes(node) && (from === undefined || ends.includes(from)));
      for (const { proxy } of severed) proxy.cut('silence');
      return () => severed.forEach(({ proxy }) => proxy.mend());
    },
    /** Starts a node that was stopped. */
    async restart(node: number, store: 'kept' | 'lost') {
      const { port, storeDir } = nodes[node]!;
      nodes[node] = await startNode(node, { port, ...(store === 'kept' && { storeDir }) });
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(nodes.map((node) => node.stop()));
      for (const proxy of [deadEnd, ...routes.map(({ proxy }) => proxy)]) proxy.close();
    },
  };
}
