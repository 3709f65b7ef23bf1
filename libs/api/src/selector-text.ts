import type { SelectorRequirement } from './types.ts';

const LABEL_VALUE = /^(?:[a-z\d](?:[\w.-]{0,61}[a-z\d])?)?$/i;
const DNS_SUBDOMAIN = /^[a-z\d](?:[a-z\d-]*[a-z\d])?(?:\.[a-z\d](?:[a-z\d-]*[a-z\d])?)*$/;
const LABEL_TERM = /^([^\s=!(),<>]+)(?:\s*(==?|!=|[<>])\s*([^\s=!(),<>]*)|\s+(in|notin)\s*\(([^()]*)\))?$/;

/**
 * Reads the text of a label selector as an authorizer sees it: `>` and `<` are left out, which only widens it.
 * Undefined when the text is invalid.
 */
export function parseLabelSelector(text: string): SelectorRequirement[] | undefined {
  if (!text.trim()) return [];
  const requirements: SelectorRequirement[] = [];
  for (const term of splitOutsideParentheses(text)) {
    const requirement = parseLabelTerm(term.trim());
    if (requirement === 'comparison') continue;
    if (!requirement || !isValidLabelRequirement(requirement)) return undefined;
    requirements.push(requirement);
  }
  return requirements.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
}

export function isValidLabelRequirement({ key, operator, values = [] }: SelectorRequirement): boolean {
  const takesValues = operator === 'In' || operator === 'NotIn';
  return isLabelKey(key) && takesValues === values.length > 0 && values.every((value) => LABEL_VALUE.test(value));
}

/** Reads the text of a field selector. Undefined when it is invalid. */
export function parseFieldSelector(text: string): SelectorRequirement[] | undefined {
  const requirements: SelectorRequirement[] = [];
  for (const term of splitUnescaped(text).filter(Boolean).sort()) {
    const operator = /!=|==?/.exec(term);
    if (!operator) return undefined;
    const escaped = term.slice(operator.index + operator[0].length);
    if (/[\\,=]/.test(escaped.replace(/\\[\\,=]/g, ''))) return undefined;
    const [key, value] = [term.slice(0, operator.index), escaped.replace(/\\(.)/g, '$1')];
    if (key || value) requirements.push({ key, operator: operator[0] === '!=' ? 'NotIn' : 'In', values: [value] });
  }
  return requirements;
}

/** The text that the API's `fieldSelector` parameter takes. What it cannot say is left out, which only widens it. */
export function formatFieldSelector(requirements: readonly SelectorRequirement[]): string {
  const terms = requirements.flatMap(({ key, operator, values = [] }) => {
    const sign = operator === 'NotIn' ? '!=' : operator === 'In' && values.length === 1 && '=';
    return sign && !/[\\,=!]/.test(key) ? values.map((value) => key + sign + value.replace(/[\\,=]/g, '\\$&')) : [];
  });
  return terms.join(',');
}

function parseLabelTerm(term: string): SelectorRequirement | 'comparison' | undefined {
  if (term.startsWith('!')) return { key: term.slice(1).trim(), operator: 'DoesNotExist' };
  const [, key, sign, value = '', word, list = ''] = LABEL_TERM.exec(term) ?? [];
  if (key === undefined) return undefined;
  if (sign === '<' || sign === '>') return isLabelKey(key) && /^\d{1,19}$/.test(value) ? 'comparison' : undefined;
  if (sign) return { key, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] };
  if (!word) return { key, operator: 'Exists' };
  const values = new Set(list.split(',').map((item) => item.trim()));
  return { key, operator: word === 'in' ? 'In' : 'NotIn', values: [...values].sort() };
}

function isLabelKey(key: string): boolean {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  return (
    name !== '' && LABEL_VALUE.test(name) && (slash < 0 || (slash <= 253 && DNS_SUBDOMAIN.test(key.slice(0, slash))))
  );
}

function splitOutsideParentheses(text: string): string[] {
  let inside = false;
  return splitAt(text, (character) => {
    if (character === '(' || character === ')') inside = character === '(';
    return character === ',' && !inside;
  });
}

function splitUnescaped(text: string): string[] {
  let escaped = false;
  return splitAt(text, (character) => {
    const splits = character === ',' && !escaped;
    escaped = character === '\\' && !escaped;
    return splits;
  });
}

function splitAt(text: string, isSeparator: (character: string) => boolean): string[] {
  const parts: string[] = [];
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    if (!isSeparator(text.charAt(index))) continue;
    parts.push(text.slice(start, index));
    start = index + 1;
  }
  return [...parts, text.slice(start)];
}
