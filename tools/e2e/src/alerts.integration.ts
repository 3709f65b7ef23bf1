import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { program, ROOT, run } from '@usher/testing';
import { expect, test } from 'vitest';
import { parseObjects, type Rendered } from './test-support/local-pod.ts';
import { ALERTS_FILE, rules } from './test-support/monitoring.ts';

const TESTS_FILE = join(ROOT, 'deploy/alerts.test.yaml');
const alerts = rules().filter(({ alert }) => alert);

test('promtool accepts the rules, and their unit tests pass', async () => {
  for (const args of [
    ['check', 'rules', '--lint-fatal', ALERTS_FILE],
    ['test', 'rules', TESTS_FILE],
  ]) {
    const { code, stdout, stderr } = await run(program('promtool'), args);
    expect(code, stdout + stderr).toBe(0);
  }
});

test('a unit test makes each alert fire', () => {
  const [{ tests }] = parseObjects(readFileSync(TESTS_FILE, 'utf8'));
  const fired = tests
    .flatMap(({ promql_expr_test }: Rendered) => promql_expr_test)
    .filter(({ expr, exp_samples }: Rendered) => expr.includes('alertstate="firing"') && exp_samples.length)
    .flatMap(({ exp_samples }: Rendered) =>
      exp_samples.map(({ labels }: Rendered) => /alertname="(\w+)"/.exec(labels)?.[1]),
    );
  expect(new Set(fired)).toEqual(new Set(alerts.map(({ alert }) => alert)));
});

test('each alert says what to do, and is in the manual', () => {
  const manual = readFileSync(join(ROOT, 'docs/operating.md'), 'utf8');
  for (const { alert, annotations } of alerts) {
    expect(Object.keys(annotations)).toEqual(['summary', 'action']);
    expect(manual).toContain(`\`${alert}\``);
  }
});
