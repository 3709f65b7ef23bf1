// `npm start`: serves the example policies to a made-up cluster, so that the console has something to show.
// More flags may follow `npm start --`.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { httpClient, usherPath } from '@usher/testing';
import { startCluster } from './cluster.ts';
import { prepareEdits } from './edits.ts';
import { DEPLOYER, sendTraffic } from './traffic.ts';

const CACHE = process.env['TOUR_DIR'] ?? '.cache';
const [CERTS, POLICIES, KUBECONFIG] = ['example-certs', 'tour', 'tour.kubeconfig'].map((name) => join(CACHE, name)) as [
  string,
  string,
  string,
];

const given = process.argv.slice(2);
const gives = (pattern: RegExp): boolean => given.some((flag) => pattern.test(flag));

/** Made-up policies must never judge a real cluster. */
const isTour = !gives(/^--(kubeconfig|in-cluster|cluster-objects)\b/) && !process.env['USHER_KUBECONFIG'];

if (!existsSync(CERTS)) execFileSync(process.execPath, [usherPath(), 'certs', 'create', '--dir', CERTS]);
const edits = isTour ? prepareEdits(POLICIES) : [];
if (isTour) writeFileSync(KUBECONFIG, JSON.stringify(await startCluster()));

const args = [
  ...['serve', '--manifests', 'examples/policies'],
  ...(gives(/^--insecure-http/)
    ? []
    : ['--tls-cert-file', `${CERTS}/tls.crt`, '--tls-private-key-file', `${CERTS}/tls.key`]),
  ...(isTour ? ['--policies', POLICIES, '--kubeconfig', KUBECONFIG, '--audit'] : []),
];
const usher = spawn(process.execPath, [usherPath(), ...args, ...given], { stdio: ['ignore', 'inherit', 'pipe'] });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => usher.kill('SIGINT'));
usher.on('close', (code) => process.exit(code ?? 0));

function begin(url: string): void {
  const ca = resolve(CERTS, 'ca.crt');
  const call = httpClient(url, { ca: readFileSync(ca, 'utf8') });
  if (isTour) void sendTraffic((route, body) => call(route, { body }));
  console.log(`
Usher is serving examples/policies, and follows your edits to them. The console is at ${url}/${isTour ? ',\nwith the traffic of a made-up cluster' : ''}. For a denial of your own, run this in another terminal:

  curl --cacert ${ca} ${url}/admit -d @${resolve('examples/reviews/denied.json')}
`);
}

let url = '';
let isStarted = false;
for await (const line of createInterface({ input: usher.stderr })) {
  const entry = (line.startsWith('{') ? JSON.parse(line) : {}) as Record<string, string | undefined>;
  if (entry['user'] !== DEPLOYER) console.error(line);
  if (entry['msg'] === 'listening') url = entry['url'] ?? '';
  if (entry['msg'] === 'started') begin(url);
  isStarted ||= entry['msg'] === 'started';
  // Each edit waits for the one before it, so that it becomes a version of its own.
  if (isStarted && /^(started|committed)$|candidate/.test(entry['msg'] ?? '')) edits.shift()?.();
}
