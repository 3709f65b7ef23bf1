import { cut, goQuote } from '../runtime/go-text.ts';

/** 4 or 16 bytes. */
export type Address = readonly number[];

/** Parsing follows Go's `net/netip`. A failure is its message. */
export function parseAddress(text: string): Address | string {
  const marker = /[.:%]/.exec(text)?.[0];
  const parsed =
    marker === '.'
      ? parseV4(text)
      : marker === ':'
        ? parseV6(text)
        : marker
          ? 'missing IPv6 address'
          : 'unable to parse IP';
  return typeof parsed === 'string' ? `ParseAddr(${goQuote(text)}): ${parsed}` : parsed;
}

const at = (message: string, rest: string): string => `${message} (at ${goQuote(rest)})`;

function parseV4(text: string): Address | string {
  const octets: number[] = [];
  let field = '';
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (character >= '0' && character <= '9') {
      if (field === '0') return 'IPv4 field has octet with leading zero';
      field += character;
      if (Number(field) > 255) return 'IPv4 field has value >255';
      continue;
    }
    if (character !== '.') return at('unexpected character', text.slice(index));
    if (field === '' || index === text.length - 1)
      return at('IPv4 field must have at least one digit', text.slice(index));
    if (octets.length === 3) return 'IPv4 address too long';
    octets.push(Number(field));
    field = '';
  }
  return octets.length < 3 ? 'IPv4 address too short' : [...octets, Number(field)];
}

function parseV6(text: string): Address | string {
  const [address, zone] = cut(text, '%');
  if (zone === '') return 'zone must be a non-empty string';
  const bytes: number[] = [];
  let gap = address.startsWith('::') ? 0 : -1;
  let rest = address.slice(gap === 0 ? 2 : 0);
  while (bytes.length < 16 && (rest !== '' || gap < 0)) {
    const [group] = /^[\da-f]*/i.exec(rest) as RegExpExecArray;
    if (group.length > 4) return at('each group must have 4 or less digits', rest);
    if (group === '')
      return rest
        ? at('each colon-separated field must have at least one digit', rest)
        : 'each colon-separated field must have at least one digit';
    if (rest[group.length] === '.') {
      if (gap < 0 && bytes.length !== 12)
        return at('embedded IPv4 address must replace the final 2 fields of the address', rest);
      if (bytes.length > 12) return at('too many hex fields to fit an embedded IPv4 at the end of the address', rest);
      const embedded = parseV4(rest);
      return typeof embedded === 'string' ? embedded : fillGap([...bytes, ...embedded], gap);
    }
    bytes.push(parseInt(group, 16) >> 8, parseInt(group, 16) & 255);
    rest = rest.slice(group.length);
    if (rest === '') break;
    if (!rest.startsWith(':')) return at('unexpected character, want colon', rest);
    if (rest === ':') return at('colon must be followed by more characters', rest);
    rest = rest.slice(1);
    if (!rest.startsWith(':')) continue;
    if (gap >= 0) return at('multiple :: in address', rest);
    [gap, rest] = [bytes.length, rest.slice(1)];
  }
  return rest === '' ? fillGap(bytes, gap) : at('trailing garbage after address', rest);
}

function fillGap(bytes: Address, gap: number): Address | string {
  if (gap < 0) return bytes.length < 16 ? 'address string too short' : bytes;
  if (bytes.length === 16) return 'the :: must expand to at least one field of zeros';
  return bytes.toSpliced(gap, 0, ...new Array<number>(16 - bytes.length).fill(0));
}

/** RFC 5952: lower case, and the first of the longest runs of zeros as `::`. */
export function addressText(address: Address): string {
  if (address.length === 4) return address.join('.');
  const groups = Buffer.from(address).toString('hex').match(/.{4}/g) as string[];
  const full = groups.map((group) => parseInt(group, 16).toString(16)).join(':');
  const [longest] = [...full.matchAll(/(?:^|:)0(?::0)+(?::|$)/g)].sort(
    (a, b) => b[0].split('0').length - a[0].split('0').length,
  );
  return longest ? `${full.slice(0, longest.index)}::${full.slice(longest.index + longest[0].length)}` : full;
}
