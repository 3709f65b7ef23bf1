import { expect, test } from 'vitest';
import { Ledger } from './ledger.ts';
import { Queue } from './queue.ts';
import { contentOf, digestOf, ownerOf, REPORT_APIS, reportOf } from './report.ts';
import { tallyOf } from './summary.ts';

const scope = (uid: string, namespace = 'a') => ({ apiVersion: 'v1', kind: 'Pod', namespace, name: uid, uid });
const pass = (policy: string) => ({ policy, result: 'pass' });
const fail = (policy: string, message = 'no') => ({ policy, result: 'fail', message });
const stored = (content, now = 0) => JSON.parse(JSON.stringify(reportOf(REPORT_APIS[0], content, now)));

test('a report is the same whatever the order of its results and the time, and differs with a message', () => {
  const content = contentOf(scope('1'), [pass('a'), fail('b')]);
  expect(digestOf(stored(content, 5000))).toBe(digestOf(contentOf(scope('1'), [fail('b'), pass('a')])));
  expect(digestOf(content)).not.toBe(digestOf(contentOf(scope('1'), [pass('a'), fail('b', 'never')])));
  expect(ownerOf(stored(content))).toBe('1');
  expect(ownerOf({ metadata: { name: 'usher-1', labels: {} } })).toBeUndefined();
  expect(ownerOf({ metadata: { ...stored(content).metadata, name: 'other' } })).toBeUndefined();
});

test('a report of any size fits in etcd, counts all and keeps the failures', () => {
  const names = Array.from({ length: 2000 }, (_, index) => `policy-${index}`);
  const findings = [...names.map(pass), ...names.map((name) => fail(name, `€${'😀'.repeat(5000)}`))];
  const report = stored(contentOf(scope('1'), findings));
  expect(Buffer.byteLength(JSON.stringify(report))).toBeLessThan(1_000_000);
  expect(report.summary).toMatchObject({ pass: 2000, fail: 2000 });
  expect(report.results.every(({ result, message }) => result === 'fail' && message.isWellFormed())).toBe(true);
});

test('a tally follows changes, and is bounded', () => {
  const ledger = new Ledger();
  for (let index = 0; index < 300; index++) {
    ledger.record({}, scope(`${index}`, `n${index}`), { findings: [fail('a'), pass('b')], exempt: index === 7 });
  }
  ledger.record({}, scope('0', 'n0'), { findings: [pass('a')] });
  ledger.record({}, scope('1', 'n1'), { findings: [], newlyFails: true });
  ledger.delete('2');
  const tally = tallyOf(ledger);
  expect(tally).toMatchObject({ objects: 298, failing: 297, failingExempt: 1, newlyFailing: 1 });
  expect(tally.policies).toMatchObject([
    { name: 'a', results: { fail: 297, pass: 1 }, examples: [{ name: '3', message: 'no' }, { name: '4' }] },
    { name: 'b', results: { fail: 0, pass: 297 }, examples: [] },
  ]);
  expect([tally.namespaces.length, tally.omitted.namespaces]).toEqual([100, 199]);
});

test('a queue gives each key once, urgent ones first', async () => {
  const queue = new Queue<string, number>();
  const { signal } = new AbortController();
  const waiting = queue.take(signal);
  queue.add('a', 1);
  expect(await waiting).toEqual(['a', 1]);
  for (const key of ['a', 'b', 'a', 'c']) queue.add(key, queue.size, key === 'c');
  expect([await queue.take(signal), await queue.take(signal), await queue.take(signal)].join()).toBe('c,2,a,2,b,1');
});
