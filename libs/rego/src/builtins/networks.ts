import { addressText, parseAddress } from '@usher/cel';
import { fail } from '../errors.ts';
import { spend } from '../meter.ts';
import { BOOLEAN, COLLECTION, either, ITEMS, SET, STRING } from '../values/types.ts';
import { entriesOf, isArray, isObject, RegoSet, type RegoObject, type Value } from '../values/value.ts';
import { accepts, asString, asStrings, builtin, deprecated, type Library } from './builtin.ts';

/** Its first and last address. An IPv4 one lies in `::ffff:0:0/96`, as in Go. */
interface Network {
  first: bigint;
  last: bigint;
  isV4: boolean;
}

const ADDRESS_WORK = 500;
const V4_PREFIX = 0xffffn << 32n;

function network(address: string, bits?: string): Network {
  spend(ADDRESS_WORK);
  const bytes = address.includes('%') ? address : parseAddress(address);
  if (typeof bytes === 'string') return fail('an operand is not a valid address or CIDR');
  const free = bits === undefined ? 0 : /^\d+$/.test(bits) ? bytes.length * 8 - Number(bits) : -1;
  if (free < 0) fail('invalid CIDR address');
  const value = BigInt(`0x${Buffer.from(bytes).toString('hex')}`) | (bytes.length === 4 ? V4_PREFIX : 0n);
  const mask = (1n << BigInt(free)) - 1n;
  return { first: value & ~mask, last: value | mask, isV4: (value & ~mask) >> 32n === 0xffffn };
}

function parseCidr(text: string): Network {
  const slash = text.indexOf('/');
  return slash < 0 ? fail('invalid CIDR address') : network(text.slice(0, slash), text.slice(slash + 1));
}

function contains(cidr: string, other: string): boolean {
  const [outer, inner] = [parseCidr(cidr), other.includes('/') ? parseCidr(other) : network(other)];
  return outer.isV4 === inner.isV4 && outer.first <= inner.first && inner.last <= outer.last;
}

function textOf(address: bigint): string {
  spend(ADDRESS_WORK);
  const bytes = [...Buffer.from(address.toString(16).padStart(32, '0'), 'hex')];
  return addressText(address >> 32n === 0xffffn ? bytes.slice(12) : bytes);
}

function expand({ first, last }: Network): RegoSet {
  const addresses = new RegoSet();
  for (let address = first; address <= last; address++) addresses.add(textOf(address));
  return addresses;
}

/** A bare IPv4 address stands for the network of its class. */
function parseClassful(text: string): Network {
  if (text.includes('/')) return parseCidr(text);
  if (!network(text).isV4) fail('IPv6 invalid: needs prefix length');
  return network(text, parseInt(text) < 128 ? '8' : parseInt(text) < 192 ? '16' : '24');
}

function merge(networks: Network[]): RegoSet {
  const ranges: Network[] = [];
  for (const next of networks.sort((a, b) => Number(a.first - b.first))) {
    const open = ranges.at(-1);
    if (!open || next.first > open.last + 1n) ranges.push(next);
    else if (next.last > open.last) open.last = next.last;
  }
  const cidrs = new RegoSet();
  for (const { first, last, isV4 } of ranges) {
    for (let start = first; start <= last;) {
      let free = 0n;
      while (start % (2n << free) === 0n && start + (2n << free) - 1n <= last) free++;
      cidrs.add(`${textOf(start)}/${(isV4 ? 32n : 128n) - free}`);
      start += 1n << free;
    }
  }
  return cidrs;
}

/** Each address with what names it in a result. An item may be an array that starts with the address. */
function candidates(operand: string | readonly Value[] | RegoSet | RegoObject): [key: Value, address: string][] {
  if (typeof operand === 'string') return [[operand, operand]];
  const entries = isArray(operand)
    ? [...operand.entries()]
    : isObject(operand)
      ? entriesOf(operand)
      : operand.members.map((member) => [member, member] as const);
  return entries.map(([key, item]) => [key, asString(isArray(item) ? item[0] : item)]);
}

export const NETWORKS: Library = {
  'net.cidr_is_valid': accepts(parseCidr),
  'net.cidr_contains': builtin([STRING, STRING], BOOLEAN, contains),
  'net.cidr_overlap': deprecated(builtin([STRING, STRING], BOOLEAN, contains)),
  'net.cidr_intersects': builtin([STRING, STRING], BOOLEAN, (left, right) => {
    const [one, other] = [parseCidr(left), parseCidr(right)];
    return one.isV4 === other.isV4 && one.first <= other.last && other.first <= one.last;
  }),
  'net.cidr_contains_matches': builtin(
    [either(STRING, COLLECTION), either(STRING, COLLECTION)],
    SET,
    (cidrs, others) => {
      const inner = candidates(others);
      return new RegoSet(
        candidates(cidrs).flatMap(([key, cidr]) =>
          inner.filter(([, other]) => contains(cidr, other)).map(([otherKey]) => [key, otherKey]),
        ),
      );
    },
  ),
  'net.cidr_expand': builtin([STRING], SET, (cidr) => expand(parseCidr(cidr))),
  'net.cidr_merge': builtin([ITEMS], SET, (cidrs) => merge(asStrings(cidrs).map(parseClassful))),
};
