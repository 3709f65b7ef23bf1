import { documents, POD_RULE, type Certificates } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow, type Figures } from '../compare.ts';
import { send, type Load } from '../load.ts';
import { figure, inTurn } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { manifestsOf, reviewLoad, serve, serveOnNats, startBareServer, type Served, type Server } from '../servers.ts';

const configuration = ({ url }: Server, { caBundle }: Certificates): string =>
  documents({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'bare.static.k8s.io' },
    webhooks: [
      {
        name: 'bare.example.com',
        clientConfig: { url, caBundle },
        rules: [POD_RULE],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });

async function loadThrough(name: string, server: Served, webhook: Server): Promise<Load> {
  const load = await reviewLoad(name, { ...server, processes: [...server.processes, ...webhook.processes] });
  const calls = await server.usher.metric('apiserver_admission_webhook_request_total');
  verify(calls === 1, name, 'it allowed without calling the webhook');
  return load;
}

export const webhook: Section = {
  name: 'webhook',
  title: 'A webhook behind the dispatcher',
  method:
    'The webhook is the bare server. CPU and memory are those of every process on the path: on NATS, an evaluator, ' +
    'nats-server, a dispatcher and the webhook. "Alone" is the median time of a review on one connection.',
  programs: ['wrk', 'nats-server'],

  async run(bench) {
    const { tls } = bench;
    const bare = await startBareServer(tls);
    const manifests = manifestsOf(configuration(bare, tls));
    const [onNats] = await serveOnNats(tls, manifests, ['evaluator', 'dispatcher']);
    const loads = [
      await reviewLoad('Direct call', bare),
      await loadThrough('Through `usher serve`', await serve(tls, manifests), bare),
      await loadThrough('Across NATS', onNats as Served, bare),
    ] as const;
    const all = await compare(loads, { ...bench, warmUpSeconds: 2 * bench.warmUpSeconds });
    const alone = await inTurn(loads, async (load) => (await send({ ...load, connections: 1 }, 1)).p50Ms);

    const row = (figures: Figures, index: number): string[] => {
      const [ms, directMs] = [alone[index], alone[0]] as [number, number];
      const added = [figures.cpuMicros - all[0].cpuMicros, ms - directMs].map((more) => (index ? figure(more) : ''));
      return [...figuresRow(figures), figure(ms), ...added];
    };
    return { tables: [[['Path', ...FIGURES_HEAD, 'Alone, ms', 'Adds CPU, µs', 'Adds ms'], ...all.map(row)]] };
  },
};
