import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { connectNats } from '@usher/bus';
import { SANDBOX_CALL } from '@usher/fleet';
import { podRequest, ROOT, runUsher, startNats, until, type Nats } from '@usher/testing';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { editionAt, fleetAt, manifestFolder, startHook, startMember, untilEdition } from './test-support/fleet.ts';

const ROLES = ['watcher', 'evaluator', 'dispatcher', 'sandbox', 'aggregator', 'operator'] as const;

let nats: Nats;
const urlOf = (role: string) => `nats://${role}:${role}Password@127.0.0.1:${nats.port}`;

beforeAll(async () => {
  const env = Object.fromEntries(
    [...ROLES, 'auditor'].map((role) => [`NATS_${role.toUpperCase()}_PASSWORD`, `${role}Password`]),
  );
  const config = join(ROOT, 'deploy/nats/permissions.conf');
  nats = await startNats({ args: ['-c', config], env });
});

test('every role can do all its work, a 7 MB review included, without one violation', async () => {
  await using hook = await startHook();
  const files = manifestFolder(1, { ...hook, timeoutSeconds: 30 });
  const members = await Promise.all(
    ROLES.slice(0, -1).map((role) =>
      startMember(role, urlOf(role), role === 'watcher' ? ['--manifests', files.path] : []),
    ),
  );
  const [evaluator, aggregator] = [members[1]!, members[4]!];
  // Enough versions for the first to be pruned.
  for (let number = 2; number <= 12; number++) {
    files.write(number);
    await untilEdition(number, [evaluator]);
  }
  const large = podRequest({ metadata: { name: 'hook-forbidden', annotations: { large: 'x'.repeat(7_000_000) } } });
  const { response } = (await evaluator.review('/validate', large)).body;
  expect(response).toMatchObject({ allowed: false, warnings: expect.arrayContaining(['hook-edition-12']) });

  const { version, history } = await fleetAt(aggregator);
  const caller = await connectNats({ url: urlOf('evaluator'), role: 'evaluator', failFast: true });
  onTestFinished(() => caller.close());
  const call = { version: version!, policy: 'absent', request: '{}', timeoutMs: 30_000 };
  await expect(caller.request(SANDBOX_CALL, call, call)).rejects.toThrow('absent');
  await until(() => aggregator.metric('usher_swaps_total'));

  const cli = (...args: string[]) => runUsher([...args, '--nats-url', urlOf('operator')]);
  await until(
    async () => (await evaluator.review('/validate', podRequest()), (await cli('decisions')).stdout.includes('warned')),
  );
  expect(await cli('activate', history[1]!.version)).toMatchObject({ code: 0 });
  // A candidate has subjects of its own.
  await members[0]!.stop('SIGTERM');
  files.write(13);
  members[0] = await startMember('watcher', urlOf('watcher'), ['--manifests', files.path, '--rollout', 'shadow']);
  await until(async () => (await editionAt(evaluator)) && (await fleetAt(aggregator)).candidate?.changed);
  expect((await cli('show', 'candidate')).stdout).toContain('+ cel-edition-13');
  expect((await aggregator.call('/version?version=candidate')).body).toMatchObject({ against: history[1]!.version });
  expect(await cli('promote')).toMatchObject({ code: 0 });
  files.write(14);
  await until(async () => (await fleetAt(aggregator)).candidate);
  // The status comes from the aggregator, then from the watcher, and then from the members themselves.
  for (const leaving of [aggregator, members[0]!, evaluator]) {
    expect((await cli('status')).stdout).toMatch(/dispatcher +dispatcher +\w{12} +current/);
    expect(await leaving.stop('SIGTERM')).toBe(0);
  }
  await Promise.all(members.map((member) => member.stop('SIGTERM')));
  expect(nats.output.stderr).not.toContain('Violation');
  expect(members.map(({ output }) => output.stderr).join()).not.toContain('Password');
});

const GUARDED: [what: string, verb: 'publish' | 'subscribe', subject: string, allowed: string[]][] = [
  ['write the live entry', 'publish', '$KV.usher.live', ['watcher']],
  ['mark its presence', 'publish', '$KV.usher.present.x', ['watcher', 'evaluator']],
  ['store a snapshot', 'publish', '$O.usher.C.x', ['watcher']],
  ['announce a swap', 'publish', 'usher.config.version', ['watcher']],
  ['delete a store', 'publish', '$JS.API.STREAM.DELETE.KV_usher', []],
  ['create a consumer', 'publish', '$JS.API.CONSUMER.CREATE.OBJ_usher', []],
  ['ask for an activation', 'publish', 'usher.config.activate', ['operator']],
  ['log decisions', 'publish', 'usher.decisions.log', ['evaluator']],
  ['overhear decisions', 'subscribe', 'usher.decisions.log', []],
  ['read stored decisions', 'publish', '$JS.API.STREAM.MSG.GET.usher_decisions', ['aggregator']],
  ['create the stream of decisions', 'publish', '$JS.API.STREAM.CREATE.usher_decisions', ['watcher']],
  ['erase decisions', 'publish', '$JS.API.STREAM.PURGE.usher_decisions', []],
  ["ask for the operators' routes", 'publish', 'usher.fleet.read', ['operator']],
  ["answer the operators' routes", 'subscribe', 'usher.fleet.read', ['aggregator']],
  ['ask for a promotion', 'publish', 'usher.config.promote', ['operator']],
  ['report on a candidate', 'publish', 'usher.fleet.tally', ['evaluator']],
  ["read a candidate's examples", 'subscribe', 'usher.fleet.tally', ['watcher', 'aggregator', 'operator']],
  ['call a webhook', 'publish', 'usher.dispatch.webhook', ['evaluator']],
  ['take webhook calls', 'subscribe', 'usher.dispatch.webhook', ['dispatcher']],
  ['take Wasm calls', 'subscribe', 'usher.sandbox.validate', ['sandbox']],
  ['answer a webhook call', 'publish', 'usher.inbox.evaluator.dispatch.x.1', ['dispatcher']],
  ['answer a Wasm call', 'publish', 'usher.inbox.evaluator.sandbox.x.1', ['sandbox']],
  ["answer an evaluator's read of the store", 'publish', 'usher.inbox.evaluator.x.y', []],
  ["read an evaluator's replies", 'subscribe', 'usher.inbox.evaluator.>', ['evaluator']],
  ['listen to everything', 'subscribe', '>', []],
];

test.each(GUARDED)('who may %s', async (_, verb, subject, allowed) => {
  const may = async (user: string) => {
    await using connection = await connect({ servers: `127.0.0.1:${nats.port}`, user, pass: `${user}Password` });
    const statuses = connection.status();
    connection[verb](subject);
    await connection.flush();
    // Nobody may publish here, so an error is sure to come, and the first one tells.
    connection.publish('sentinel');
    for await (const status of statuses) if (status.type === 'error') return status.error.message.includes('sentinel');
  };
  const answers = await Promise.all(ROLES.map(may));
  expect(ROLES.filter((_, index) => answers[index])).toEqual(allowed);
});

test('a stranger cannot connect', async () => {
  await expect(connect({ servers: `127.0.0.1:${nats.port}` })).rejects.toThrow('Authorization Violation');
});
