import { createHash, randomUUID } from 'node:crypto';
import { connectNats } from '@usher/bus';
import { configurationFromText } from '@usher/dialects';
import { packSnapshot, Publisher } from '@usher/fleet';
import { createHealth } from '@usher/service';
import { runUsher, startNats, until } from '@usher/testing';
import pino from 'pino';
import { Registry } from 'prom-client';
import { expect, onTestFinished, test } from 'vitest';
import { edition, editionAt, startMember, untilEdition } from './test-support/fleet.ts';

/** What a later release might write, and the words that must name it. */
const NOVELTIES: [change: (stored) => unknown, named: string][] = [
  [(stored) => (stored.format = 3), 'has format 3'],
  [(stored) => Object.assign(stored, { format: 2, requires: ['time-travel'] }), 'requires "time-travel"'],
  [(stored) => (stored.configuration.quotas = []), 'has the field "configuration.quotas"'],
  [(stored) => (stored.configuration.validatingPolicies[0].spec.unless = 'true'), 'has the field "spec.unless"'],
];

test('a member refuses a snapshot that it would half understand, and the status names both', async () => {
  await using nats = await startNats();
  const bus = await connectNats({ url: nats.url, role: 'watcher', failFast: true });
  const context = { role: 'watcher', id: 'later', instance: randomUUID(), embedded: false, bus } as const;
  const later = new Publisher(
    { ...context, log: pino({ level: 'silent' }), registry: new Registry(), health: createHealth() },
    {},
    () => {},
  );
  onTestFinished(() => later.stop().then(bus.close));
  later.offer(packSnapshot(await configurationFromText(edition(1))));
  await later.start();
  await using evaluator = await startMember('evaluator-a', nats.url);
  await untilEdition(1, [evaluator]);

  const next = packSnapshot(await configurationFromText(edition(2)));
  for (const [change, named] of NOVELTIES) {
    const stored = JSON.parse(Buffer.from(next.document).toString());
    change(stored);
    const document = Buffer.from(JSON.stringify(stored));
    later.offer({ ...next, document, version: `sha256:${createHash('sha256').update(document).digest('hex')}` });
    await until(async () => later.problem || (await editionAt(evaluator)) === 2, 60_000);
    const { code, stdout } = await runUsher(['status', '--nats-url', nats.url]);
    expect([code, await editionAt(evaluator)], named).toEqual([1, 1]);
    expect(stdout).toMatch(/evaluator evaluator-a refused version .* upgrade this member/);
    expect(stdout).toContain(named);
  }
});
