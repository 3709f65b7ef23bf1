/** `JSON.stringify` that writes a bigint as its digits. */
export function stringifyJson(value: unknown, indent = 0): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    // The native writer refuses bigints, which few objects hold.
    return write(value, Object.keys, ' '.repeat(indent), '\n');
  }
}

/** The same text for equal values, whatever the order of their keys: for hashes and cache keys. */
export function canonicalJson(value: unknown): string {
  return write(value, (object) => Object.keys(object).sort(), '', '');
}

function write(value: unknown, keysOf: (object: object) => string[], step: string, margin: string): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);

  const [inner, outer, colon] = step ? [margin + step, margin, ': '] : ['', '', ':'];
  const parts: string[] = [];
  if (Array.isArray(value)) {
    for (const item of value) parts.push(write(item, keysOf, step, inner));
  } else {
    for (const key of keysOf(value)) {
      const item = (value as Record<string, unknown>)[key];
      if (item !== undefined) parts.push(JSON.stringify(key) + colon + write(item, keysOf, step, inner));
    }
  }
  const body = parts.length ? inner + parts.join(`,${inner}`) + outer : '';
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}
