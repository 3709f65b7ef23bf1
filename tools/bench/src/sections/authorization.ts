import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratch, startTlsServer, type Certificates } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import type { Load } from '../load.ts';
import { verify, type Section } from '../section.ts';
import { judgedLoad, serve, type Server } from '../servers.ts';
import { TWELVE_RULES } from '../workloads.ts';

const HEAD = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview' };

function authorizationConfig(server: string, { files }: Certificates): string {
  const kubeconfig = {
    'current-context': 'bench',
    contexts: [{ name: 'bench', context: { cluster: 'bench', user: 'bench' } }],
    clusters: [{ name: 'bench', cluster: { server, 'certificate-authority': files.ca } }],
    users: [{ name: 'bench', user: {} }],
  };
  const kubeConfigFile = join(scratch({ kubeconfig: JSON.stringify(kubeconfig) }), 'kubeconfig');
  const webhook = {
    timeout: '10s',
    authorizedTTL: '30m',
    subjectAccessReviewVersion: 'v1',
    failurePolicy: 'Deny',
    connectionInfo: { type: 'KubeConfigFile', kubeConfigFile },
  };
  const authorizers = [{ type: 'Webhook', name: 'remote', webhook }];
  const config = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthorizationConfiguration', authorizers };
  return join(scratch({ 'authorization.yaml': JSON.stringify(config) }), 'authorization.yaml');
}

async function questionLoad(name: string, server: Server, subresource: string, expected: string): Promise<Load> {
  const resourceAttributes = {
    namespace: 'prod',
    verb: 'get',
    version: 'v1',
    resource: 'pods',
    subresource,
    name: 'web',
  };
  const spec = { resourceAttributes, user: 'jane', uid: '2', groups: ['developers', 'system:authenticated'] };
  const body = JSON.stringify({ ...HEAD, metadata: {}, spec, status: { allowed: false } });
  const { text } = await server.call('/authorize', { body });
  verify(text.includes(expected), name, text);
  return { name, url: `${server.url}/authorize`, body, expected, processes: server.processes };
}

export const authorization: Section = {
  name: 'authorization',
  title: 'Authorization',
  method:
    'One `usher serve` has the twelve rules, the example policy `no-exec-in-prod`, and a remote authorizer that is ' +
    'asked once and then answers from the cache.',
  programs: ['wrk'],

  async run(bench) {
    const { tls } = bench;
    await using remote = await startTlsServer(tls, () => ({ ...HEAD, status: { allowed: true } }));
    const local = readFileSync(join(ROOT, 'examples/policies/no-exec-in-prod.yaml'));
    const manifests = scratch({ 'pods.yaml': TWELVE_RULES, 'exec.yaml': local });
    const server = await serve(tls, manifests, ['--authorization-config', authorizationConfig(remote.url, tls)]);
    const all = await compare(
      [
        await judgedLoad('Validating review', server),
        await questionLoad('Local Deny', server, 'exec', 'Only the break-glass group'),
        await questionLoad('Cached remote Allow', server, 'log', '"allowed":true'),
      ],
      bench,
    );
    const [review, ...answers] = all;
    return {
      tables: [[['Answer', ...FIGURES_HEAD], ...all.map(figuresRow)]],
      targets: answers.map(({ name, cpuMicros }) => ({
        what: `${name}: CPU ÷ a validating review's`,
        value: cpuMicros / review.cpuMicros,
        bound: 'at most',
        limit: 1,
        unit: '×',
      })),
    };
  },
};
