// Kubernetes' rules for names. Each gives its complaints, and none for a good name.

const SUBDOMAIN_PART = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/;
const NAME_PART = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;

const NAME_PART_RULE =
  "consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character";

function complaints(value: string, maxLength: number, valid: boolean, rule: string): string[] {
  return [
    ...(value.length > maxLength ? [`must be no more than ${maxLength} characters`] : []),
    ...(valid ? [] : [rule]),
  ];
}

export function dnsSubdomain(value: string): string[] {
  const rule =
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character";
  return complaints(
    value,
    253,
    value.split('.').every((part) => SUBDOMAIN_PART.test(part)),
    rule,
  );
}

export function dnsLabel(value: string): string[] {
  const rule =
    "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end with an alphanumeric character";
  return complaints(value, 63, SUBDOMAIN_PART.test(value), rule);
}

export function dns1035Label(value: string): string[] {
  const rule =
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character";
  return complaints(value, 63, SUBDOMAIN_PART.test(value) && !/^\d/.test(value), rule);
}

export function labelValue(value: string): string[] {
  const rule = `a valid label must be an empty string or ${NAME_PART_RULE}`;
  return complaints(value, 63, value === '' || NAME_PART.test(value), rule);
}

export function qualifiedName(value: string): string[] {
  const parts = value.split('/');
  if (parts.length > 2)
    return [`a qualified name must ${NAME_PART_RULE}, with an optional DNS subdomain prefix and '/'`];
  const name = parts.pop() as string;
  const ofPrefix = parts.flatMap((prefix) => (prefix ? dnsSubdomain(prefix) : ['must be non-empty']));
  const ofName = name ? complaints(name, 63, NAME_PART.test(name), `must ${NAME_PART_RULE}`) : ['must be non-empty'];
  return [...ofPrefix.map((text) => `prefix part ${text}`), ...ofName.map((text) => `name part ${text}`)];
}

export function pathSegment(value: string): string[] {
  if (value === '.' || value === '..') return [`may not be '${value}'`];
  return ['/', '%']
    .filter((character) => value.includes(character))
    .map((character) => `may not contain '${character}'`);
}

const CEL_RESERVED =
  /^(?:true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;

export function celIdentifier(value: string): string[] {
  return /^[_a-z]\w*$/i.test(value) && !CEL_RESERVED.test(value) ? [] : ['must be a valid CEL identifier'];
}
