import { goQuote } from '../runtime/go-text.ts';
import { scanCost } from '../runtime/run.ts';
import { types } from '../types.ts';
import { Boxed, CelError, NO_SUCH_OVERLOAD, type Result, type Value } from '../values.ts';
import { addressText, parseAddress, type Address } from './address.ts';
import { func, method, type Overload } from './overload.ts';
import { scansOnce, scansTwice } from './strings.ts';

const { bool, int, string } = types;
const ipType = types.opaque('net.IP');
const cidrType = types.opaque('net.CIDR');

const sameAddress = (left: Address, right: Address): boolean =>
  left.length === right.length && left.every((byte, i) => byte === right[i]);

class Ip extends Boxed {
  constructor(readonly address: Address) {
    super();
  }

  get typeName(): string {
    return ipType.name;
  }

  override equals(other: Value): boolean | CelError {
    return other instanceof Ip ? sameAddress(this.address, other.address) : NO_SUCH_OVERLOAD;
  }

  override toString(): string {
    return addressText(this.address);
  }

  override describe(): string {
    return `ip("${this.toString()}")`;
  }
}

class Cidr extends Boxed {
  constructor(
    readonly address: Address,
    readonly bits: number,
  ) {
    super();
  }

  get typeName(): string {
    return cidrType.name;
  }

  override equals(other: Value): boolean | CelError {
    return other instanceof Cidr
      ? this.bits === other.bits && sameAddress(this.address, other.address)
      : NO_SUCH_OVERLOAD;
  }

  override toString(): string {
    return `${addressText(this.address)}/${this.bits}`;
  }

  override describe(): string {
    return `cidr("${this.toString()}")`;
  }
}

function masked(address: Address, bits: number): Address {
  return address.map((byte, index) => byte & (0xff00 >> Math.max(0, Math.min(8, bits - 8 * index))));
}

function contains(network: Cidr, address: Address): boolean {
  return sameAddress(masked(network.address, network.bits), masked(address, network.bits));
}

const V4_MAPPED = new Cidr([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 0, 0, 0, 0], 96);
const mappedMessage = (text: string): string => `IPv4-mapped IPv6 address ${goQuote(text)} is not allowed`;

function parseIp(text: string): Ip | CelError {
  const address = parseAddress(text);
  if (typeof address === 'string')
    return new CelError(`IP Address ${goQuote(text)} parse error during conversion from string: ${address}`);
  if (text.includes('%')) return new CelError(`IP address ${goQuote(text)} with zone value is not allowed`);
  return contains(V4_MAPPED, address) ? new CelError(mappedMessage(text)) : new Ip(address);
}

function parsePrefix(text: string): Cidr | string {
  const slash = text.lastIndexOf('/');
  if (slash < 0) return "no '/'";
  const [address, bits] = [parseAddress(text.slice(0, slash)), text.slice(slash + 1)];
  if (typeof address === 'string') return address;
  if (text.slice(0, slash).includes('%')) return 'IPv6 zones cannot be present in a prefix';
  if (!/^(0|[1-9]\d{0,17})$/.test(bits)) return `bad bits after slash: ${goQuote(bits)}`;
  return Number(bits) > address.length * 8 ? 'prefix length out of range' : new Cidr(address, Number(bits));
}

function parseCidr(text: string): Cidr | CelError {
  // Upstream wraps a parser's message in this twice.
  const prefix = 'network address parse error during conversion from string: ';
  const parsed = parsePrefix(text);
  if (typeof parsed === 'string')
    return new CelError(`${prefix}${prefix}netip.ParsePrefix(${goQuote(text)}): ${parsed}`);
  return contains(V4_MAPPED, parsed.address) ? new CelError(prefix + mappedMessage(text)) : parsed;
}

function within(...networks: string[]): (ip: Ip) => boolean {
  let parsed: Cidr[] | undefined;
  return ({ address }) =>
    (parsed ??= networks.map(parsePrefix) as Cidr[]).some((network) => contains(network, address));
}

const isUnspecified = within('0.0.0.0/32', '::/128');
const isLoopback = within('127.0.0.0/8', '::1/128');
const isLinkLocalUnicast = within('169.254.0.0/16', 'fe80::/10');
const isMulticastOrBroadcast = within('224.0.0.0/4', '255.255.255.255/32', 'ff00::/8');

const CLASSES: Readonly<Record<string, (ip: Ip) => boolean>> = {
  isUnspecified,
  isLoopback,
  isLinkLocalUnicast,
  isLinkLocalMulticast: ({ address: [first, second = 0, third, , fifth] }) =>
    fifth === undefined ? first === 224 && second === 0 && third === 0 : first === 255 && (second & 15) === 2,
  isGlobalUnicast: (ip) =>
    ![isUnspecified, isLoopback, isLinkLocalUnicast, isMulticastOrBroadcast].some((test) => test(ip)),
};

function isCanonical(text: string): Result {
  const ip = parseIp(text);
  return ip instanceof Ip ? ip.toString() === text : ip;
}

function containsIp(network: Cidr, other: Ip | string): Result {
  const ip = typeof other === 'string' ? parseIp(other) : other;
  return ip instanceof Ip ? contains(network, ip.address) : NO_SUCH_OVERLOAD;
}

function containsCidr(network: Cidr, other: Cidr | string): Result {
  const inner = typeof other === 'string' ? parseCidr(other) : other;
  return inner instanceof Cidr ? network.bits <= inner.bits && contains(network, inner.address) : inner;
}

const prefixBytes = ({ bits }: Cidr): number => Math.ceil(bits / 8);
const ipTestCost = (network: Cidr): number => scanCost(2 * prefixBytes(network));
const cidrTestCost = (network: Cidr): number => ipTestCost(network) + scanCost(prefixBytes(network)) + 1;

function membership(
  name: string,
  type: typeof ipType,
  test: typeof containsIp | typeof containsCidr,
  cost: typeof ipTestCost,
): Overload[] {
  const costIfResolved = (network: Cidr, text: string): number => cost(network) + scanCost(text.length);
  return [
    method(name, [cidrType, string], bool, test, { cost, costIfResolved }),
    method(name, [cidrType, type], bool, test, { cost }),
  ];
}

export const networkLibrary: readonly Overload[] = [
  func('ip', [string], ipType, parseIp, scansOnce),
  func('isIP', [string], bool, (text: string) => parseIp(text) instanceof Ip, scansOnce),
  func('ip.isCanonical', [string], bool, isCanonical, scansTwice),
  method('family', [ipType], int, ({ address }: Ip) => (address.length === 4 ? 4 : 6)),
  ...Object.entries(CLASSES).map(([name, test]) => method(name, [ipType], bool, test)),

  func('cidr', [string], cidrType, parseCidr, scansOnce),
  func('isCIDR', [string], bool, (text: string) => parseCidr(text) instanceof Cidr, scansOnce),
  ...membership('containsIP', ipType, containsIp, ipTestCost),
  ...membership('containsCIDR', cidrType, containsCidr, cidrTestCost),
  method('ip', [cidrType], ipType, ({ address }: Cidr) => new Ip(address)),
  method('prefixLength', [cidrType], int, ({ bits }: Cidr) => bits),
  method('masked', [cidrType], cidrType, ({ address, bits }: Cidr) => new Cidr(masked(address, bits), bits)),
  ...[ipType, cidrType].map((type) => func('string', [type], string, (value: Ip | Cidr) => value.toString())),
];
