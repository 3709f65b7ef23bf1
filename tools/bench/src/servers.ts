import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as testing from '@usher/testing';
import { fixturePath, freePort, httpClient, program, ROOT, scratch, start, whileRunning } from '@usher/testing';
import type { Call, Certificates, Running, Usher } from '@usher/testing';
import type { Load } from './load.ts';
import { verify } from './section.ts';
import { REVIEWS, type Verdict } from './workloads.ts';

export interface Server {
  readonly url: string;
  readonly call: Call;
  /** Where it takes AdmissionReviews. */
  readonly route: string;
  readonly processes: readonly Running[];
}

export interface Served extends Server {
  readonly usher: Usher;
}

/** The longest that anything may take to become live. */
const PATIENCE_MS = 120_000;
const POLL_MS = 5;

const served = (usher: Usher, others: readonly Running[] = []): Served => ({
  usher,
  url: usher.url,
  call: usher.call,
  route: '/validate',
  processes: [usher, ...others],
});

export const manifestsOf = (text: string): string => scratch({ 'policies.yaml': text });

/** `usher serve` at its defaults. */
export async function serve(tls: Certificates, manifests: string, flags: readonly string[] = []): Promise<Served> {
  return served(await testing.startUsher(['serve', '--manifests', manifests, ...flags], { tls }));
}

/** The same of release 0.1, built from the repository's history. */
export async function serveFirstRelease(tls: Certificates, manifests: string): Promise<Served> {
  const path = await testing.buildFirstRelease();
  return served(await testing.startUsher(['serve', '--manifests', manifests], { tls, path }));
}

/** A watcher and the given roles on a nats-server. The watcher has no part in a review, so it is not counted. */
export async function serveOnNats(tls: Certificates, manifests: string, roles: readonly string[]): Promise<Served[]> {
  const nats = await testing.startNats();
  const member = (role: string, index: number, ...flags: string[]): Promise<Usher> =>
    testing.startUsher([role, '--id', `${role}-${index}`, '--nats-url', nats.url, ...flags], { tls });
  await member('watcher', 0, '--manifests', manifests);
  const members = await Promise.all(roles.map((role, index) => member(role, index)));
  const backends = members.filter((_, index) => roles[index] !== 'evaluator');
  return members.filter((each) => !backends.includes(each)).map((each) => served(each, [nats, ...backends]));
}

function peer(tls: Certificates, port: number, running: Running): Server {
  const url = `https://127.0.0.1:${port}`;
  return { url, call: httpClient(url, { ca: tls.ca }), route: '/', processes: [running] };
}

export async function startBareServer(tls: Certificates): Promise<Server> {
  const port = await freePort();
  const script = join(ROOT, 'tools/bench/bare-server.mjs');
  const running = start(process.execPath, [script, `${port}`, tls.files.cert, tls.files.key]);
  await whileRunning(running, () => running.output.stdout.includes('listening'));
  return peer(tls, port, running);
}

/** By default with the twelve rules. At its default level OPA would log every request, and it would look for a newer release. */
export async function startOpa(tls: Certificates, policies = [fixturePath('pod-security.rego')]): Promise<Server> {
  const port = await freePort();
  const running = start(program('opa'), [
    ...['run', '--server', '--addr', `127.0.0.1:${port}`, '--log-level', 'error', '--skip-version-check'],
    ...['--tls-cert-file', tls.files.cert, '--tls-private-key-file', tls.files.key, ...policies],
  ]);
  const server = peer(tls, port, running);
  await whileRunning(running, async () => (await server.call('/health')).status === 200);
  return server;
}

/** The load of one review, once the server has given it the right verdict. */
export async function reviewLoad(
  name: string,
  server: Server,
  verdict: Verdict = 'allowed',
  body: string = REVIEWS[verdict],
): Promise<Load> {
  const allowed = verdict === 'allowed';
  const { body: answer, text } = await server.call(server.route, { body });
  verify(answer?.response?.allowed === allowed && answer.response.uid === JSON.parse(body).request.uid, name, text);
  return { name, url: server.url + server.route, body, expected: `"allowed":${allowed}`, processes: server.processes };
}

/** The load of the good Pod, once the server has also denied the bad one, which shows that it judges at all. */
export async function judgedLoad(name: string, server: Server): Promise<Load> {
  await reviewLoad(name, server, 'denied');
  return reviewLoad(name, server);
}

export async function versionOf({ call, route }: Server, body: string = REVIEWS.allowed): Promise<string> {
  const { status, headers, text } = await call(route, { body });
  verify(status === 200, 'Usher', text);
  return String(headers['usher-config-version']);
}

/** Makes an edit, and gives the time until all of `servers` answer from another version. */
export async function untilLive(servers: readonly Server[], edit: () => void, probe?: string): Promise<number> {
  const before = await versionOf(servers[0] as Server, probe);
  const started = performance.now();
  edit();
  for (const server of servers) {
    while ((await versionOf(server, probe)) === before) {
      if (performance.now() - started > PATIENCE_MS) throw new Error('an edit did not take effect');
      await sleep(POLL_MS);
    }
  }
  return performance.now() - started;
}
