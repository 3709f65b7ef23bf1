import { createHash } from 'node:crypto';
import { describeRefusal, shortVersion, type FleetStatus, type MemberStatus, type Report } from '@usher/fleet';
import { SCRIPT, STYLE } from './assets.ts';
import { hookRows, reviewTotals, type HookRow } from './figures.ts';
import { markup, type Content, type Html } from './html.ts';

type Tone = 'good' | 'warn' | 'bad';
type Column<Row> = readonly [heading: string, cell: (row: Row) => Content, style?: 'number' | 'prose'];

const NONE = markup`<span class="quiet">–</span>`;
const TONES: Record<MemberStatus['state'], Tone> = { current: 'good', drifted: 'bad', lost: 'warn' };

const badge = (tone: Tone, text: string): Html => markup`<span class="badge ${tone}">${text}</span>`;
const count = (value: number | undefined): Content => value?.toLocaleString('en-US') ?? NONE;
const moment = (time: string): string => time.replace('T', ' ').replace(/(\.\d+)?Z$/, ' UTC');
const versionCode = (version: string | null): Html =>
  version ? markup`<code title="${version}">${shortVersion(version)}</code>` : NONE;

function meanTime(seconds: number, runs: number): Content {
  if (!runs) return NONE;
  const mean = seconds / runs;
  const [scale, unit] = mean < 1e-3 ? [1e6, 'µs'] : mean < 1 ? [1e3, 'ms'] : [1, 's'];
  return `${Number((mean * scale).toPrecision(2))} ${unit}`;
}

function section<Row>(id: string, title: string, rows: readonly Row[], columns: Column<Row>[], empty: string): Html {
  const headings = columns.map(([heading, , style]) => markup`<th scope="col" class="${style}">${heading}</th>`);
  const cells = (row: Row): Html[] => columns.map(([, cell, style]) => markup`<td class="${style}">${cell(row)}</td>`);
  const body = rows.length
    ? markup`<div class="card"><table><thead><tr>${headings}</tr></thead>
<tbody>${rows.map((row) => markup`<tr>${cells(row)}</tr>\n`)}</tbody></table></div>`
    : markup`<p class="card quiet">${empty}</p>`;
  return markup`<section id="${id}"><h2>${title}</h2>${body}</section>`;
}

/** The gravest first. */
const HEADLINES: readonly [kind: string, Tone, string][] = [
  ['nats', 'bad', 'NATS is unreachable'],
  ['no-version', 'bad', 'No live version'],
  ['missing-role', 'bad', 'A role is missing'],
  ['drift', 'bad', 'Drift'],
  ['lost', 'warn', 'Member lost'],
  ['stale', 'warn', 'Member stale'],
];

function headline({ healthy, problems }: FleetStatus): [Tone, string] {
  const [, tone = 'bad', text = 'Unhealthy'] =
    HEADLINES.find(([kind]) => problems.some((each) => each.kind === kind)) ?? [];
  return healthy ? ['good', 'In step'] : [tone, text];
}

function summary({ version, members }: FleetStatus, reports: readonly Report[]): Html {
  const { reviews, denied, seconds } = reviewTotals(reports);
  const figures: [string, Content][] = [
    ['Live version', versionCode(version)],
    ['Members current', `${members.filter(({ state }) => state === 'current').length} of ${members.length}`],
    ['Reviews', count(reviews)],
    ['Denied', count(denied)],
    ['Mean time', meanTime(seconds, reviews)],
  ];
  return markup`<dl>${figures.map(([name, value]) => markup`<div class="card"><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

function notices({ problems, notices, reloadError, refusal }: FleetStatus): Content {
  const notice = (id: string, tone: Tone, title: string, text: string): Html =>
    markup`<section id="${id}" class="notice ${tone}"><h2>${title}</h2><pre>${text}</pre></section>`;
  const lines = (items: FleetStatus['problems']): string => items.map(({ message }) => message).join('\n');
  return [
    problems.length > 0 ? notice('problems', 'bad', 'Problems', lines(problems)) : undefined,
    notices.length > 0 ? notice('notices', 'warn', 'Notices', lines(notices)) : undefined,
    reloadError &&
      notice('reload-error', 'bad', `The files of ${reloadError.watcher} are not in force`, reloadError.message),
    refusal && notice('refusal', 'warn', `Last refusal, at ${moment(refusal.time)}`, describeRefusal(refusal)),
  ];
}

function memberTable({ members }: FleetStatus): Html {
  const columns: Column<MemberStatus>[] = [
    ['Member', ({ id }) => id],
    ['Role', ({ role, leader }) => [role, leader && markup` <span class="quiet">leader</span>`]],
    ['Version', ({ version }) => versionCode(version)],
    ['State', ({ state }) => badge(TONES[state], state)],
    ['Reason', ({ reason }) => reason ?? NONE, 'prose'],
  ];
  return section('members', 'Members', members, columns, 'No member answers.');
}

function describeHook({ name, configuration, messages, moreMessages, problem }: HookRow): Html {
  const lines = moreMessages ? [...messages, `and ${moreMessages} more`] : messages;
  return markup`<strong>${name}</strong>${configuration && markup` <span class="quiet">in ${configuration}</span>`}
${problem && markup`<p class="bad">${problem}</p>`}<ul class="quiet">${lines.map((line) => markup`<li>${line}</li>`)}</ul>`;
}

function hookTable(rows: readonly HookRow[]): Html {
  const columns: Column<HookRow>[] = [
    ['Name and messages', describeHook, 'prose'],
    ['Kind', ({ kind, traits }) => markup`${kind}<ul class="quiet"><li>${traits.join(', ')}</li></ul>`],
    ['Matched', ({ matched }) => count(matched), 'number'],
    ['Denied', ({ denied }) => count(denied), 'number'],
    ['Mean time', ({ seconds, timed }) => meanTime(seconds, timed), 'number'],
  ];
  return section('policies', 'Policies and webhooks', rows, columns, 'No evaluator reports any for the live version.');
}

function swapTable({ history }: FleetStatus): Html {
  const columns: Column<FleetStatus['history'][number]>[] = [
    ['Version', (swap) => [versionCode(swap.version), swap === history[0] && [' ', badge('good', 'live')]]],
    ['Went live', ({ time }) => moment(time)],
    ['Cause', ({ cause }) => (cause === 'activate' ? 'usher activate' : 'the sources changed')],
    ['Watcher', ({ watcher }) => watcher],
  ];
  return section('swaps', 'Recent swaps', history, columns, 'No watcher has published yet.');
}

export function renderStatusPage(status: FleetStatus, reports: readonly Report[], now = new Date()): string {
  const [tone, state] = headline(status);
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Usher: ${state}</title><link rel="icon" href="data:,"><style>${STYLE}</style></head>
<body><p id="offline" class="bad" role="alert" hidden>Usher does not answer. This is what it last said.</p>
<main><header><h1>Usher</h1>${badge(tone, state)}<span class="quiet">${moment(now.toISOString())}</span></header>
${summary(status, reports)}
${notices(status)}
${memberTable(status)}
${hookTable(hookRows(status, reports))}
${swapTable(status)}
</main><script type="module">${SCRIPT}</script></body></html>
`.text;
}

/** The page may run its own script and style, and fetch itself. Nothing else. */
export function statusPageHeaders(): Record<string, string> {
  const hash = ({ text }: Html): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  return {
    'content-type': 'text/html; charset=utf-8',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    'content-security-policy':
      `default-src 'none'; script-src ${hash(SCRIPT)}; style-src ${hash(STYLE)}; connect-src 'self'; img-src data:; ` +
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  };
}
