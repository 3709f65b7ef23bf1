// Which proxy reaches a server, by the rules of Go's HTTP client, which kubectl and kube-apiserver follow.
import { BlockList, isIP } from 'node:net';

const SCHEMES = ['http', 'https', 'socks5', 'socks5h'];
const LOOPBACK = ['127.0.0.0/8', '::1'];

/** Why `url` cannot be a proxy. It never quotes the URL, which may hold a password. */
export function proxyFault(url: string): string | undefined {
  const scheme = /^(\w+):\/\//.exec(url)?.[1]?.toLowerCase();
  if (scheme && !SCHEMES.includes(scheme)) return `has the scheme ${scheme}: use http, https or socks5`;
  return scheme && URL.canParse(url) ? undefined : 'must be an http, https or socks5 URL';
}

export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const secure = server.protocol === 'https:';
  const name = (secure ? ['HTTPS_PROXY', 'https_proxy'] : ['HTTP_PROXY', 'http_proxy']).find((each) => env[each]);
  const value = name && env[name];
  const host = withoutBrackets(server.hostname);
  const port = server.port || (secure ? '443' : '80');
  const direct = [...LOOPBACK, ...(env['NO_PROXY'] || env['no_proxy'] || '').toLowerCase().split(',')];
  if (!value || host === 'localhost' || direct.some((entry) => names(entry.trim(), host, port))) return undefined;

  const url = value.includes('://') ? value : `http://${value}`;
  const fault = proxyFault(url);
  if (fault) throw new Error(`${name} ${fault}`);
  return url;
}

/** An entry of NO_PROXY is `*`, a range, or an address or a domain with an optional port. */
function names(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inRange(host, network, Number(bits));
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port || !name) return false;
  if (isIP(host)) return inRange(host, withoutBrackets(name));
  const domain = name.replace(/^\*\./, '.');
  return host === domain || host.endsWith(domain.startsWith('.') ? domain : `.${domain}`);
}

function inRange(address: string, network: string, bits?: number): boolean {
  const family = (text: string): 'ipv4' | 'ipv6' => (isIP(text) === 4 ? 'ipv4' : 'ipv6');
  const width = family(network) === 'ipv4' ? 32 : 128;
  if (!isIP(address) || !isIP(network) || (bits ?? 0) > width) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? width, family(network));
  return range.check(address, family(address));
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
