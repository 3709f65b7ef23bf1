// Follows Go's net/url, which refuses much that `new URL` repairs and accepts some that it refuses.

const URL_PARTS = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;
const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const FORM = '; desired format: https://host[/path]';

function hostFault(hostAndPort: string): string | undefined {
  const bracketed = hostAndPort.startsWith('[');
  if (bracketed && !hostAndPort.includes(']')) return "missing ']' in host";
  const portStart = bracketed ? hostAndPort.lastIndexOf(']') + 1 : hostAndPort.lastIndexOf(':');
  if (portStart >= 0 && !/^(?::\d*)?$/.test(hostAndPort.slice(portStart))) return 'invalid port after host';
  if (bracketed && !URL.canParse(`https://${hostAndPort.slice(0, portStart).replace(/%25.*/, ']')}`))
    return 'invalid IPv6 host';
  if (/[ \\^`{|}]/.test(hostAndPort)) return 'invalid character in host name';
  return /%(?!25|[89a-f][\da-f])/i.test(hostAndPort) ? 'invalid URL escape' : undefined;
}

/** What is wrong with a webhook's URL. No complaint repeats the URL, which may hold a password. */
export function webhookUrlFaults(url: string): string[] {
  const [, scheme = '', authority = '', path = '', query, fragment = ''] = URL_PARTS.exec(url) ?? [];
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  const unreadable =
    (/(?![\x80-\x9f])\p{Cc}/u.test(url) ? 'invalid control character in URL' : undefined) ??
    (BAD_ESCAPE.test(path) || BAD_ESCAPE.test(fragment) ? 'invalid URL escape' : undefined) ??
    hostFault(host);
  if (unreadable) return [`url must be a valid URL: ${unreadable}${FORM}`];
  return [
    scheme.toLowerCase() !== 'https' && `'https' is the only allowed URL scheme${FORM}`,
    host === '' && `host must be specified${FORM}`,
    authority.includes('@') && 'user information is not permitted in the URL',
    fragment !== '' && 'fragments are not permitted in the URL',
    Boolean(query) && 'query parameters are not permitted in the URL',
  ].filter((fault) => fault !== false);
}
