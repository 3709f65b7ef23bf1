import { fixturePod, POD_RULE, startApiServer, until, type ApiServer, type Certificates } from '@usher/testing';
import { loadAll } from 'js-yaml';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import type { Load } from '../load.ts';
import { verify, type Section } from '../section.ts';
import { manifestsOf, serve, startBareServer, type Server } from '../servers.ts';
import { TWELVE_RULES, type Verdict } from '../workloads.ts';

const only = (namespace: string): object => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

function nativeRules(namespace: string): unknown[] {
  const objects = loadAll(TWELVE_RULES.replaceAll('.static.k8s.io', '')) as { spec: { matchConstraints?: object } }[];
  for (const object of objects)
    Object.assign(object?.spec.matchConstraints ?? {}, { namespaceSelector: only(namespace) });
  return objects.filter(Boolean);
}

const registration = (namespace: string, { url, route }: Server, { caBundle }: Certificates): object => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: namespace },
  webhooks: [
    {
      name: `${namespace}.example.com`,
      clientConfig: { url: url + route, caBundle },
      rules: [POD_RULE],
      namespaceSelector: only(namespace),
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ],
});

const pod = (which: Verdict, namespace: string): string => JSON.stringify(fixturePod(which, 'checkout', namespace));

const podsIn = (namespace: string): string => `/api/v1/namespaces/${namespace}/pods?dryRun=All`;

async function createLoad(cluster: ApiServer, name: string, namespace: string, judge?: Server): Promise<Load> {
  const body = pod('allowed', namespace);
  const { status, text } = await cluster.call(podsIn(namespace), { body });
  verify(status === 201, name, text);
  const processes = [cluster.process(), ...(judge?.processes ?? [])];
  const header = 'Authorization: Bearer admin';
  return { name, url: cluster.url + podsIn(namespace), body, expected: '"kind":"Pod"', header, processes };
}

/** Policies and registrations take a moment to come into force. */
async function untilDenied(cluster: ApiServer, namespace: string): Promise<void> {
  const denies = async (): Promise<boolean> =>
    (await cluster.call(podsIn(namespace), { body: pod('denied', namespace) })).text.includes('denied request');
  verify(await until(denies).catch(() => false), `kube-apiserver, in ${namespace},`, 'the bad Pod was not denied');
}

export const apiserver: Section = {
  name: 'apiserver',
  title: 'Through kube-apiserver',
  method:
    'Pod creates as dry runs, which pass all of admission and store nothing. One kube-apiserver has a namespace for ' +
    'each row. CPU and memory are those of kube-apiserver and the webhook together.',
  programs: ['wrk', 'kube-apiserver', 'etcd', 'kubectl'],

  async run(bench) {
    const { tls } = bench;
    const cluster = await startApiServer();
    const [usher, bare] = [await serve(tls, manifestsOf(TWELVE_RULES)), await startBareServer(tls)];
    await cluster.apply(
      ...['native', 'usher', 'bare'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
      registration('bare', bare, tls),
      registration('usher', usher, tls),
      ...nativeRules('native'),
    );
    await untilDenied(cluster, 'usher');
    await untilDenied(cluster, 'native');

    const all = await compare(
      [
        await createLoad(cluster, 'Twelve rules in kube-apiserver', 'native'),
        await createLoad(cluster, 'Usher with the twelve rules', 'usher', usher),
        await createLoad(cluster, 'Bare Node server', 'bare', bare),
      ],
      { ...bench, seconds: bench.seconds + 1, warmUpSeconds: 2 * bench.warmUpSeconds },
    );
    const value = all[1].perSecond / all[0].perSecond;
    return {
      tables: [[['Admission', ...FIGURES_HEAD], ...all.map(figuresRow)]],
      targets: [
        { what: 'Pod creates a second, Usher ÷ native policies', value, bound: 'at least', limit: 3, unit: '×' },
      ],
      chart: {
        title: 'Pod creates a second through kube-apiserver (more is better)',
        bars: all.map(({ name, perSecond }) => ({ label: name, value: perSecond })),
      },
    };
  },
};
