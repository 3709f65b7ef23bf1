import { getOwn, setOwn } from '@usher/json';
import { cut, goQuote } from '../runtime/go-text.ts';
import type { Run } from '../runtime/run.ts';
import { types } from '../types.ts';
import { Boxed, CelError, NO_SUCH_OVERLOAD, type PlainMap, type Value } from '../values.ts';
import { parseAddress } from './address.ts';
import { func, method, type Overload } from './overload.ts';
import { scansOnce } from './strings.ts';

// This follows Go's `net/url`. WHATWG's parser would lower-case hosts, drop default ports and resolve `..`.

const { bool, string, list, map } = types;
const urlType = types.object('kubernetes.URL', {});

interface Parts {
  scheme?: string;
  opaque?: string;
  user?: string;
  host?: string;
  escapedPath?: string;
  query?: string;
  fragment?: string;
}

class Url extends Boxed {
  constructor(readonly parts: Readonly<Parts>) {
    super();
  }

  get typeName(): string {
    return urlType.name;
  }

  override get weight(): number {
    return Object.values(this.parts).reduce((sum, part) => sum + (part?.length ?? 0) * 4, 0);
  }

  override equals(other: Value): boolean | CelError {
    return other instanceof Url ? other.describe() === this.describe() : NO_SUCH_OVERLOAD;
  }

  override describe(): string {
    const { scheme, opaque = '', user, host, escapedPath = '', query, fragment } = this.parts;
    const authority = host === undefined ? '' : `//${user === undefined ? '' : `${user}@`}${host}`;
    const rest = `${query === undefined ? '' : `?${query}`}${fragment ? `#${fragment}` : ''}`;
    return `url(${goQuote(`${scheme ? `${scheme}:` : ''}${opaque}${authority}${escapedPath}${rest}`)})`;
  }
}

function escapeProblem(text: string, bad = /%(?![\da-f]{2})/i): string | undefined {
  const index = text.search(bad);
  return index < 0 ? undefined : `invalid URL escape ${goQuote(text.slice(index, index + 3))}`;
}

/** Gives one character for each byte. */
function unescapeBytes(text: string): string {
  return Buffer.from(text)
    .toString('latin1')
    .replace(/%(..)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}

const unescape = (text: string): string => Buffer.from(unescapeBytes(text), 'latin1').toString();

/** Go keeps a path as it was written if that is a valid encoding. */
function escapePath(path: string): string {
  if (/^[\w.~!$&'()*+,;=:@[\]%/-]*$/.test(path)) return path;
  const escape = (byte: string): string => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return unescapeBytes(path).replace(/[^\w.~$&+,/:;=@-]/g, escape);
}

function hostProblem(host: string): string | undefined {
  const isBracketed = host.startsWith('[');
  const portStart = isBracketed ? host.lastIndexOf(']') + 1 : host.lastIndexOf(':');
  if (isBracketed && portStart === 0) return "missing ']' in host";
  const port = portStart < 0 ? '' : host.slice(portStart);
  if (!/^(:\d*)?$/.test(port)) return `invalid port ${goQuote(port)} after host`;
  // Only bytes beyond ASCII, and the percent sign of a zone, may be escaped.
  const problem = escapeProblem(host, /%(?![89a-f][\da-f]|25)/i);
  const [character] = /[^\w.~!$&'()*+,;=:[\]<>"%\x80-\uffff-]/.exec(host) ?? [];
  if (problem || character) return problem ?? `invalid character ${goQuote(character as string)} in host name`;
  if (!isBracketed) return undefined;
  const address = parseAddress(unescape(host.slice(1, portStart - 1)));
  if (typeof address === 'string') return `invalid host: ${address}`;
  return address.length === 4 ? 'invalid IP-literal' : undefined;
}

function parseAuthority(authority: string, parts: Parts): string | undefined {
  const at = authority.lastIndexOf('@');
  const [user, host] = [at < 0 ? undefined : authority.slice(0, at), authority.slice(at + 1)];
  const userProblem = user && (/[^\w.:~!$&'()*+,;=%@-]/.test(user) ? 'net/url: invalid userinfo' : escapeProblem(user));
  Object.assign(parts, { user, host: unescape(host) });
  return hostProblem(host) ?? (userProblem || undefined);
}

function parseParts(text: string, asRequest: boolean): Parts | string {
  // eslint-disable-next-line no-control-regex
  if (/[\x00-\x1f\x7f]/.test(text)) return 'net/url: invalid control character in URL';
  if (text === '' && asRequest) return 'empty url';
  if (text === '*') return { escapedPath: '*' };
  if (text.startsWith(':')) return 'missing protocol scheme';
  const scheme = /^[a-z][a-z\d+.-]*(?=:)/i.exec(text)?.[0].toLowerCase();
  const [rest, query] = cut(text.slice(scheme ? scheme.length + 1 : 0), '?');
  if (!rest.startsWith('/')) return scheme ? { scheme, opaque: rest, query } : 'invalid URI for request';

  const parts: Parts = { scheme, query };
  let path = rest;
  if (rest.startsWith('//') && (scheme || (!asRequest && !rest.startsWith('///')))) {
    const [authority] = cut(rest.slice(2), '/');
    const problem = parseAuthority(authority, parts);
    if (problem) return problem;
    path = rest.slice(2 + authority.length);
  }
  return escapeProblem(path) ?? { ...parts, escapedPath: escapePath(path) };
}

/** The message of Go's `url.ParseRequestURI`, if it refuses the text. */
export function requestUriProblem(text: string, run: Run): string | undefined {
  run.work(text.length * 8);
  const parts = parseParts(text, true);
  return typeof parts === 'string' ? `parse ${goQuote(text)}: ${parts}` : undefined;
}

/** Upstream checks the text as a request URI, then parses it as a reference, which knows fragments. */
function parseUrl(text: string, run: Run): Url | CelError {
  const failure = (problem: string): CelError =>
    new CelError(`URL parse error during conversion from string: ${problem}`);
  const problem = requestUriProblem(text, run);
  if (problem) return failure(problem);
  const [reference, fragment = ''] = cut(text, '#');
  const parts = parseParts(reference, false);
  if (typeof parts === 'string') return failure(`parse ${goQuote(reference)}: ${parts}`);
  const badEscape = escapeProblem(fragment);
  return badEscape ? failure(`parse ${goQuote(text)}: ${badEscape}`) : new Url({ ...parts, fragment });
}

function hostAndPort({ parts: { host = '' } }: Url, run: Run): [string, string] {
  run.work(host.length);
  const colon = host.lastIndexOf(':');
  const [name, port] =
    colon >= 0 && /^\d*$/.test(host.slice(colon + 1)) ? [host.slice(0, colon), host.slice(colon + 1)] : [host, ''];
  return [name.startsWith('[') && name.endsWith(']') ? name.slice(1, -1) : name, port];
}

/** Go skips a pair that has a semicolon or a bad escape. */
function parseQuery({ parts: { query = '' } }: Url, run: Run): PlainMap {
  run.work(query.length * 32);
  const values: Record<string, string[]> = {};
  for (const pair of query.split('&')) {
    if (pair === '' || pair.includes(';') || escapeProblem(pair)) continue;
    const [key = '', value = ''] = (cut(pair.replaceAll('+', ' '), '=') as string[]).map(unescape);
    if (!getOwn(values, key)?.push(value)) setOwn(values, key, [value]);
  }
  return values;
}

export const urlLibrary: readonly Overload[] = [
  func('url', [string], urlType, parseUrl, scansOnce),
  func('isURL', [string], bool, (text: string, run: Run) => requestUriProblem(text, run) === undefined),
  method('getScheme', [urlType], string, ({ parts }: Url) => parts.scheme ?? ''),
  method('getHost', [urlType], string, ({ parts }: Url) => parts.host ?? ''),
  method('getHostname', [urlType], string, (url: Url, run: Run) => hostAndPort(url, run)[0]),
  method('getPort', [urlType], string, (url: Url, run: Run) => hostAndPort(url, run)[1]),
  method('getEscapedPath', [urlType], string, ({ parts }: Url) => parts.escapedPath ?? ''),
  method('getQuery', [urlType], map(string, list(string)), parseQuery),
];
