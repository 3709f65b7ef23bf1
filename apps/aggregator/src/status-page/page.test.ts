import type { FleetStatus, MemberStatus, Report } from '@usher/fleet';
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

const fleet = (members: MemberStatus[]): FleetStatus => ({ version: 'live', drift: false, members, history: [] });

test('no field can add markup or reverse the text', () => {
  const text = '"><x-added>\u202e';
  const page = renderStatusPage(
    {
      ...fleet([member(text, text, { reason: text })]),
      version: text,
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
  ['No live version', { ...fleet([]), version: null }],
  ['Member lost', fleet([member('a', 'live', { state: 'lost' })])],
  ['Member stale', fleet([member('a', 'live', { reason: 'stale: no contact' })])],
])('the title says "%s"', (state, status) => {
  expect(renderStatusPage(status, [])).toContain(`<title>Usher: ${state}</title>`);
});
