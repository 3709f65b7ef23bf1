import { withHealth, type MemberStatus, type Report } from '@usher/fleet';
import { expect, test } from 'vitest';
import { hookRows } from './figures.ts';
import { renderStatusPage } from './page.ts';

const member = (id: string, version: string, more: Partial<MemberStatus> = {}): MemberStatus => ({
  id,
  role: 'evaluator',
  version,
  state: 'current',
  ...more,
});

const report = (id: string, hooks: object[], metrics: object[] = []) =>
  ({ id, role: 'evaluator', instance: id, metrics, details: { hooks } }) as Report;

const hook = (name: string, more: object = {}) => ({
  kind: 'ValidatingAdmissionPolicy',
  name,
  traits: [],
  messages: [],
  moreMessages: 0,
  ...more,
});

const fleet = (members: MemberStatus[], version: string | null = 'live') =>
  withHealth({ version, drift: false, members, history: [] });

const WHOLE = [member('w', 'live', { role: 'watcher' }), member('e', 'live')];

test('no field can add markup or reverse the text', () => {
  const text = '"><x-added>\u202e';
  const page = renderStatusPage(
    {
      ...fleet([member(text, text, { reason: text })]),
      version: text,
      notices: [{ kind: text, message: text }],
      history: [{ version: text, time: text, cause: 'files', watcher: text }],
      refusal: { version: text, time: text, member: text, role: 'sandbox', reason: `out of memory ${text}` },
      reloadError: { watcher: text, message: text },
    },
    [report(text, [hook(text, { kind: text, configuration: text, problem: text, traits: [text], messages: [text] })])],
  );
  expect(page).not.toMatch(/<x-|\u202e/);
  expect(page).toMatch(/id="refusal".*out of memory &#34;&#62;&#60;x-added&#62;/);
  expect(page).toContain('<strong>&#34;&#62;&#60;x-added&#62;');
});

test('only the evaluators of the live version are summed', () => {
  const activity = { evaluated: 5, denied: 1, timed: 2, seconds: 0.5 };
  const reports = ['a', 'b', 'behind', 'gone'].map((id) =>
    report(id, [hook(id === 'behind' ? 'old' : 'p', { activity })]),
  );
  const rows = hookRows(fleet([member('a', 'live'), member('b', 'live'), member('behind', 'older')]), reports);
  expect(rows).toMatchObject([{ name: 'p', matched: 10, denied: 2, timed: 4, seconds: 1 }]);
});

test.each([
  ['In step', fleet(WHOLE)],
  ['No live version', fleet([], null)],
  ['A role is missing', fleet(WHOLE.slice(1))],
  ['Member lost', fleet([...WHOLE, member('a', 'live', { state: 'lost', reason: 'no heartbeat' })])],
  ['Member stale', fleet([...WHOLE, member('a', 'live', { reason: 'stale: no contact' })])],
  ['Unhealthy', { ...fleet(WHOLE), healthy: false, problems: [{ kind: 'state-dir', message: 'read-only' }] }],
])('the title says "%s"', (state, status) => {
  expect(renderStatusPage(status, [])).toContain(`<title>Usher: ${state}</title>`);
});
