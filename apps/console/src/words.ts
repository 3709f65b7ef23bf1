export const count = (value: number): string => value.toLocaleString('en-US');

export const plural = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`;

export const sentence = (text: string): string =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? '' : '.');

export const shortVersion = (version: string): string => version.replace(/^sha256:/, '').slice(0, 12);

export const shortRevision = (revision: string): string =>
  /^[0-9a-f]{40,}$/.test(revision) ? revision.slice(0, 10) : revision;

export function duration(seconds: number): string {
  const [scale, unit] = seconds === 0 || seconds >= 1 ? [1, 's'] : seconds < 1e-3 ? [1e6, 'µs'] : [1e3, 'ms'];
  return `${Number((seconds * scale).toPrecision(2))} ${unit}`;
}

const SPANS = [
  [2 * 86_400, 86_400, 'days'],
  [2 * 3600, 3600, 'hours'],
  [120, 60, 'min'],
] as const;

/** Such as `3 min ago` or `in 12 days`. */
export function relative(time: number, now: number): string {
  const seconds = Math.abs(now - time) / 1000;
  const [, length, unit] = SPANS.find(([from]) => seconds >= from) ?? [0, 1, 's'];
  const span = `${Math.round(seconds / length)} ${unit}`;
  return time > now + 2000 ? `in ${span}` : `${span} ago`;
}

const clockTime = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const day = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium' });

/** In the reader's zone. Today's date is left out. */
export function moment(time: number): string {
  const date = day.format(time);
  return date === day.format(Date.now()) ? clockTime.format(time) : `${date}, ${clockTime.format(time)}`;
}
