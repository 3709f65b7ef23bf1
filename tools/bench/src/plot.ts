import { figure, sum } from './numbers.ts';
import type { Chart } from './section.ts';

const WIDTH = 720;
const MARGIN = 20;
const BARS_START = 240;
const LONGEST_BAR = 400;
const ROW = 28;
const BAR = 18;

const heightOf = ({ bars }: Chart): number => (bars.length + 1) * ROW + MARGIN;

function panel({ title, bars }: Chart, top: number): string[] {
  const longest = Math.max(...bars.map(({ value }) => value));
  const rows = bars.flatMap(({ label, value }, index) => {
    const y = top + (index + 1) * ROW;
    const width = Math.round((LONGEST_BAR * value) / longest);
    const fill = label.startsWith('Usher') ? '#0b6bcb' : '#9aa4b0';
    return [
      `<text x="${BARS_START - 10}" y="${y + 14}" text-anchor="end">${label}</text>`,
      `<rect x="${BARS_START}" y="${y}" width="${width}" height="${BAR}" fill="${fill}"/>`,
      `<text x="${BARS_START + width + 8}" y="${y + 14}">${figure(value)}</text>`,
    ];
  });
  return [`<text x="${MARGIN}" y="${top + 14}" font-weight="bold">${title}</text>`, ...rows];
}

/** Bar charts, one above the other, each from zero. The background is its own, so that it reads on a dark page. */
export function plot(charts: readonly Chart[]): string {
  const topOf = (index: number): number => MARGIN + sum(charts.slice(0, index).map(heightOf));
  const size = `width="${WIDTH}" height="${topOf(charts.length)}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect ${size} fill="#fff"/>`,
    ...charts.flatMap((chart, index) => panel(chart, topOf(index))),
    '</svg>\n',
  ].join('\n');
}
