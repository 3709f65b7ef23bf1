import { markup } from './html.ts';

export const STYLE = markup`
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #e1e4e9; --text: #1b2028; --quiet: #5b6472;
  --good: #136c3a; --good-fill: #e1f4e8; --warn: #855200; --warn-fill: #fdf0d3; --bad: #ae2420; --bad-fill: #fde6e4;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111419; --card: #1a1e25; --line: #2c323c; --text: #e5e8ed; --quiet: #9aa3b1;
    --good: #6cd497; --good-fill: #15301f; --warn: #f0c060; --warn-fill: #372b10; --bad: #ff968d; --bad-fill: #3c1b1a;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; }
main { min-width: min-content; max-width: 1200px; margin: 0 auto; padding: 20px 24px 32px; }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 14px; margin-bottom: 16px; }
header .quiet { margin-left: auto; }
h1 { margin: 0; font-size: 24px; letter-spacing: -0.02em; }
h2 { margin: 24px 0 8px; font-size: 16px; }
p { margin: 0; }
code, pre { font: 0.93em/1.5 ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', monospace; }
pre { margin: 4px 0 0; color: var(--text); white-space: pre-wrap; overflow-wrap: anywhere; }
.quiet, dt, th { color: var(--quiet); }
.good { color: var(--good); background: var(--good-fill); }
.warn { color: var(--warn); background: var(--warn-fill); }
.bad { color: var(--bad); background: var(--bad-fill); }
.badge { padding: 2px 9px; border-radius: 99px; font-size: 12px; font-weight: 600; white-space: nowrap; }
header .badge { padding: 3px 12px; font-size: 14px; }
.notice { margin-top: 12px; padding: 10px 14px; border-radius: 8px; }
.notice h2 { margin: 0; font-size: 14px; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
p.card { padding: 12px 14px; }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(170px, 1fr)); gap: 12px; margin: 0; }
dl .card { padding: 10px 14px; }
dd { margin: 0; font-size: 20px; font-weight: 600; font-variant-numeric: tabular-nums; }
dd code { font-weight: inherit; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 7px 14px; text-align: left; vertical-align: baseline; }
th { font-size: 12px; font-weight: 600; white-space: nowrap; }
td { border-top: 1px solid var(--line); white-space: nowrap; }
td.prose { min-width: 170px; white-space: normal; overflow-wrap: anywhere; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
ul { margin: 0; padding: 0; list-style: none; font-size: 13px; }
#offline { position: sticky; top: 0; padding: 8px; font-weight: 600; text-align: center; }
`;

/** Swaps in a fresh copy of the page. It waits while text is selected, so that an error can be copied. */
export const SCRIPT = markup`
const offline = document.getElementById('offline');
async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
  const page = new DOMParser().parseFromString(await answer.text(), 'text/html');
  const main = page.querySelector('main');
  if (!answer.ok || !main) throw new Error('not the status page');
  if (!getSelection().isCollapsed) return;
  document.querySelector('main').replaceWith(main);
  document.title = page.title;
}
async function repeat() {
  if (!document.hidden) offline.hidden = await refresh().then(() => true, () => false);
  setTimeout(repeat, 2000);
}
setTimeout(repeat, 2000);
`;
