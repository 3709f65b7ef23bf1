import type { TrafficPoint } from '@usher/aggregator';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { moment } from '../words.ts';

export interface Line {
  readonly field: Exclude<keyof TrafficPoint, 'time'>;
  readonly label: string;
  /** The style sheet's name for its colour. */
  readonly tone: 'accent' | 'bad' | 'warn';
}

interface PlotProps {
  title: string;
  lines: readonly Line[];
  points: readonly TrafficPoint[];
  format(value: number): string;
}

const HEIGHT = 170;
/** Lines differ in their dashes too. */
const DASHES = [[], [6, 4], [2, 3]];
/** A server that has just started still shows a time axis that people can read. */
const SHORTEST_SPAN_SECONDS = 60;

const colour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function optionsFor(
  { lines, format }: PlotProps,
  width: number,
  onHover: (index: number | null) => void,
): uPlot.Options {
  const axis = {
    stroke: colour('quiet'),
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    ticks: { show: false },
  };
  const clockTime = (time: number, step: number): string => moment(time * 1000).slice(-8, step < 60 ? undefined : -3);
  return {
    width,
    height: HEIGHT,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? null)] },
    scales: {
      x: {
        range: ({ data: [times] }) => [
          Math.min(times[0] ?? 0, (times.at(-1) ?? 0) - SHORTEST_SPAN_SECONDS),
          times.at(-1) ?? 0,
        ],
      },
      y: { range: (_plot, _min, max) => [0, (max || 1) * 1.15] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 90,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, step) => ticks.map((time) => clockTime(time, step)),
      },
      {
        ...axis,
        size: 58,
        space: 36,
        grid: { stroke: colour('line'), width: 1 },
        values: (_plot, ticks) => ticks.map(format),
      },
    ],
    series: [
      {},
      ...lines.map(({ tone }, index) => ({
        stroke: colour(tone),
        fill: index === 0 ? () => `${colour(tone)()}1c` : undefined,
        width: 1.75,
        dash: DASHES[index]?.map((length) => length * devicePixelRatio),
        points: { show: false },
      })),
    ],
  };
}

export function Plot(props: PlotProps): VNode {
  const { title, lines, points, format } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [hovered, setHovered] = useState<number | null>(null);

  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const made = (plot.current = new uPlot(optionsFor(props, element.clientWidth, setHovered), undefined, element));
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    const [scheme, redraw] = [matchMedia('(prefers-color-scheme: dark)'), (): void => made.redraw(true, true)];
    resizing.observe(element);
    scheme.addEventListener('change', redraw);
    return () => {
      scheme.removeEventListener('change', redraw);
      resizing.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => {
    plot.current?.setData([
      points.map(({ time }) => time),
      ...lines.map(({ field }) => points.map((point) => point[field])),
    ]);
  }, [points]);

  const shown = points.at(hovered ?? -1);
  return (
    <figure class="card plot">
      <figcaption>
        <strong>{title}</strong>
        {shown && <span class="quiet">at {moment(shown.time * 1000)}</span>}
      </figcaption>
      <div ref={holder} aria-hidden="true" />
      <ul class="legend">
        {lines.map(({ field, label, tone }, index) => (
          <li>
            <svg viewBox="0 0 22 4" aria-hidden="true">
              <path
                d="M0 2h22"
                stroke={`var(--${tone})`}
                stroke-width="2"
                stroke-dasharray={DASHES[index]?.join(' ')}
              />
            </svg>
            <span class="quiet">{label}</span> {shown?.[field] == null ? '–' : format(shown[field])}
          </li>
        ))}
      </ul>
    </figure>
  );
}
