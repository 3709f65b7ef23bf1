import { createHealth } from '@usher/service';
import { podRequest, until } from '@usher/testing';
import fc from 'fast-check';
import pino from 'pino';
import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { BatchBuilder } from './batch.ts';
import { caseOf, HIDDEN } from './case.ts';
import { readFilter } from './filter.ts';
import { logReviews } from './reviews.ts';
import { DecisionStore } from './store.ts';
import { decisionLine, explainDecision } from './text.ts';
import { createDecisionWriter } from './writer.ts';

const HOOKS = ['a', 'b', 'c'].map((name) => ({ name, plugin: 'Policy', messages: ['as written'] }));
const finding = (hook = HOOKS[0], more = {}) => ({
  hook,
  evaluation: 'failed',
  action: 'deny',
  message: 'no',
  ...more,
});
const sighting = (more = {}) => ({
  ...{ version: 'v', route: 'admit', operation: 'CREATE', kind: 'Pod', namespace: 'shop', user: 'ann' },
  ...{ allowed: false, findings: [finding()], warnings: [], violations: [], secrets: 'none', ...more },
});
const ROOMY = { maxBytes: Infinity, maxAgeMs: Infinity };

function storeOf(rows, retention = ROOMY, batchLength = 50) {
  const store = new DecisionStore(retention);
  for (let start = 0; start < rows.length; start += batchLength) {
    const batch = new BatchBuilder();
    rows.slice(start, start + batchLength).forEach(({ name = 'web', ...more }, index) => {
      batch.add(`u${start + index}`, start + index, name, sighting(more));
    });
    store.add(start + 1, batch.text(1), start);
  }
  return store;
}

test('paging back and following forward both give what a plain search gives', () => {
  const pick = (...values) => fc.constantFrom(...values);
  const row = fc.record({
    ...{ namespace: pick('', 'x', 'y'), user: pick('ann', 'bob'), name: pick('web', 'web-1', 'db') },
    ...{ allowed: fc.boolean(), findings: fc.subarray(HOOKS).map((hooks) => hooks.map((hook) => finding(hook))) },
  });
  const query = fc.record(
    {
      ...{ namespace: pick('x', 'z'), user: pick('ann'), name: pick('web', 'web*'), policy: pick('a', 'c') },
      ...{ result: pick('allowed', 'denied'), uid: pick('u3', 'u70') },
    },
    { requiredKeys: [] },
  );
  const property = fc.property(fc.array(row, { maxLength: 300, size: 'max' }), query, (rows, asked) => {
    const expected = rows.flatMap(({ namespace, user, name, allowed, findings }, index) => {
      const result = allowed ? 'allowed' : 'denied';
      const facts = [namespace, user, name, result, `u${index}`, ...findings.map(({ hook }) => hook.name)];
      if (name.startsWith('web')) facts.push('web*');
      return Object.values(asked).every((value) => facts.includes(value)) ? [`u${index}`] : [];
    });
    const store = storeOf(rows);
    const find = (more) => store.find({ ...asked, limit: 7, ...more }, 0);
    const [back, forward] = [[], []];
    for (let page = find({}); page; page = page.older && find({ before: page.older })) back.push(...page.decisions);
    for (let page = find({ after: 0 }); page.decisions.length > 0; page = find({ after: page.cursor })) {
      forward.push(...page.decisions.toReversed());
    }
    expect(back.map(({ uid }) => uid)).toEqual(expected.toReversed());
    expect(forward.map(({ uid }) => uid)).toEqual(expected);
  });
  fc.assert(property, { seed: 17, numRuns: 60 });
});

test('a prefix of any length finds its names', () => {
  const name = 'a-name-that-is-longer-than-any-indexed-prefix';
  const store = storeOf([{ name }, { name: 'other' }]);
  for (let length = 1; length <= name.length; length++) {
    expect(store.find({ name: `${name.slice(0, length)}*`, limit: 5 }, 0).decisions).toMatchObject([{ name }]);
  }
  expect(store.find({ name: '*', limit: 5 }, 0).decisions).toHaveLength(2);
  expect(store.find({ name: name.slice(0, 5), limit: 5 }, 0).decisions).toEqual([]);
});

test('the store is bounded by count, bytes and age, and sums what was dropped', () => {
  const rows = (length) => Array.from({ length }, () => ({}));
  const full = storeOf(rows(101_000), ROOMY, 1000).find({ limit: 1 }, 0);
  expect(full).toMatchObject({ dropped: 101, decisions: [{ uid: 'u100999' }] });
  expect(full.stored).toBeGreaterThanOrEqual(100_000);
  expect(full.stored).toBeLessThan(100_100);
  expect(storeOf(rows(5000), { ...ROOMY, maxBytes: 10_000 }).find({ limit: 1 }, 0).stored).toBeLessThan(500);
  const aging = storeOf(rows(1000), { ...ROOMY, maxAgeMs: 100 });
  expect(aging.find({ limit: 1000 }, 1000).decisions).toHaveLength(100);
  expect(aging.find({ limit: 1000 }, 2000).stored).toBe(0);
});

test.each(['{"format":2}', '{"format":1,"dropped":0,"cases":[],"rows":[["u",1,"n",0]]}', '{"format":1}', 'null'])(
  'the store refuses %s',
  (text) => expect(() => new DecisionStore(ROOMY).add(1, text, 0)).toThrow(),
);

test('filters are read as people write them, or refused by name', () => {
  const noon = Date.parse('2027-03-01T12:00:00Z');
  for (const since of ['15m', '2027-03-01T11:45:00Z', '2027-03-01T12:45:00 01:00']) {
    expect(readFilter({ since }, noon).since).toBe(noon - 900_000);
  }
  expect(readFilter({ limit: '99999' }, 0).limit).toBe(1000);
  for (const [name, value] of Object.entries({ since: '15', limit: '0', result: 'deny', after: '-1', ns: 'x' })) {
    expect(() => readFilter({ [name]: value }, 0)).toThrow(name);
  }
});

test('where a Secret may have been seen, only messages that stand in the policy are kept', () => {
  const looking = { ...HOOKS[1], runsIn: 'sandbox' };
  const findings = [finding(HOOKS[0], { message: 'as written' }), finding(HOOKS[0]), finding(looking)];
  const texts = (secrets) => {
    const { hooks, warnings } = caseOf(sighting({ findings, warnings: ['of a webhook'], secrets }));
    return [...hooks.map(({ message }) => message), ...warnings];
  };
  expect(texts('none')).toEqual(['as written', 'no', 'no', 'of a webhook']);
  expect(texts('guests')).toEqual(['as written', 'no', HIDDEN, HIDDEN]);
  expect(texts('all')).toEqual(['as written', HIDDEN, HIDDEN, HIDDEN]);
});

test('the largest case fits a message of NATS, and keeps its denial', () => {
  const message = '\u0001'.repeat(100_000);
  const findings = [...Array(5000).fill(finding(HOOKS[0], { action: 'warn', message })), finding(HOOKS[1])];
  const violations = [{ hook: HOOKS[0], message, expression: message, hint: message }];
  const logged = caseOf(sighting({ findings, violations }));
  expect(logged).toMatchObject({ result: 'denied', omittedHooks: 4801 });
  expect(logged.hooks[0].name).toBe('b');
  expect(Buffer.byteLength(JSON.stringify(logged))).toBeLessThan(512 * 1024);
});

test('a message cannot steer a terminal', () => {
  const message = 'a\u001b[2J\nDenied: forged\u202e';
  const decision = {
    uid: 'u',
    time: '',
    name: message,
    ...caseOf(sighting({ findings: [finding(HOOKS[0], { message })] })),
  };
  expect(decisionLine(decision)).not.toMatch(/\p{Cc}|\u202e/u);
  expect(explainDecision(decision)).toContain('\n  a\uFFFD[2J Denied: forged\uFFFD');
});

test('a stuck sink holds a bounded queue, and every decision is written or counted', async () => {
  const [registry, health, store] = [new Registry(), createHealth(), new DecisionStore(ROOMY)];
  let release;
  let sequence = 0;
  const stuck = new Promise((resolve) => (release = resolve));
  const write = (batch, dropped) => stuck.then(() => store.add(++sequence, batch.text(dropped), 0));
  const context = { registry, health, log: pino({ level: 'silent' }) };
  const writer = createDecisionWriter(context, [{ name: 'store', write }], 0);
  const [log, request] = [logReviews(writer), podRequest()];
  const passed = { hook: HOOKS[0], evaluation: 'passed', action: 'none' };
  log.admission(request, { allowed: true, hooks: [passed], warnings: [] }, 'admit', 'v', 'none');
  for (let index = 0; index < 20_000; index++) {
    const hooks = [finding(HOOKS[0], { message: `${index}`.padEnd(1000) })];
    log.admission(request, { allowed: false, hooks, warnings: [], violations: [] }, 'admit', 'v', 'none');
  }
  expect(health.read().notices).toEqual([{ kind: 'decision-log', message: expect.stringContaining('dropped') }]);
  release();
  const page = () => store.find({ limit: 1 }, 0);
  await until(() => page().stored + page().dropped === 20_000);
  expect(page().stored).toBeLessThan(2500);
  expect(await registry.metrics()).toContain(`usher_decisions_dropped_total{sink="store"} ${page().dropped}\n`);
  await writer.stop();
});

test('a namespaced policy is found with its namespace, and by the name in its denial', () => {
  const store = storeOf([{ findings: [finding({ name: 'shop/p', plugin: 'Policy' })] }]);
  const count = (policy) => store.find({ policy, limit: 9 }, 0).decisions.length;
  expect(['shop/p', 'p', 'other/p', 'shop'].map(count)).toEqual([1, 1, 0, 0]);
});
