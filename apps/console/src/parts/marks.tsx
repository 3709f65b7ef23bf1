// Small things that say what something is. Each tone has a shape of its own, so none rests on colour.
import type { ComponentChildren, VNode } from 'preact';
import { linkTo } from '../place.ts';
import { clock } from '../store.ts';
import { count, moment, relative, shortRevision, shortVersion } from '../words.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

const CIRCLE = 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13z';
const SHAPES = {
  good: `${CIRCLE}M5.2 8.2l2 2 3.6-4`,
  warn: 'M8 1.8l6.7 12H1.3zM8 6.3v3.2M8 11.6v.1',
  bad: 'M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  info: `${CIRCLE}M8 7.3V11M8 5v.1`,
  plain: `${CIRCLE}M5.5 8h5`,
  overview: 'M1.5 8.5h3l2-5.5 3 10 2-4.5h3',
  policies: 'M8 1.5l5.5 2v4.3c0 3-2.2 5.4-5.5 6.7-3.3-1.3-5.5-3.7-5.5-6.7V3.5z',
  decisions: 'M6 3.5h8M6 8h8M6 12.5h8M2.3 3.5h.4M2.3 8h.4M2.3 12.5h.4',
  versions: 'M2 8a6 6 0 1 0 2-4.5L2 5.3M2 2v3.3h3.3M8 4.8V8l2.2 1.4',
  audit: 'M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.7 10.7l3.6 3.6',
  exceptions: 'M3.5 14.5V2M3.5 2.5h9.5l-2.2 3.2 2.2 3.3H3.5',
};

export type Shape = keyof typeof SHAPES;

export function Icon({ shape }: { shape: Shape }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[shape]} />
    </svg>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <Icon shape={tone} />
      {children}
    </span>
  );
}

export const Tags = ({ texts }: { texts: readonly string[] }): VNode => (
  <span class="tags">
    {texts.map((text) => (
      <span class="tag">{text}</span>
    ))}
  </span>
);

export const None = (): VNode => <span class="quiet">–</span>;

export const Count = ({ value }: { value: number }): VNode => <span class={value ? '' : 'quiet'}>{count(value)}</span>;

export const Version = ({ version }: { version: string }): VNode => (
  <a class="code" title={version} href={linkTo('versions', { version: shortVersion(version) })}>
    {shortVersion(version)}
  </a>
);

export const Revision = ({ revision }: { revision: string | undefined }): VNode =>
  revision ? <code title={revision}>{shortRevision(revision)}</code> : <None />;

export const PolicyLink = ({ name }: { name: string }): VNode => <a href={linkTo('policy', { name })}>{name}</a>;

export const Time = ({ time }: { time: string }): VNode => (
  <time dateTime={time} title={time}>
    {moment(Date.parse(time))}
  </time>
);

export function Ago({ time }: { time: string | number }): VNode {
  const date = new Date(time);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {relative(date.getTime(), clock.use())}
    </time>
  );
}
