import { compileRegex, type Regex } from '../regex/index.ts';
import type { Run } from '../runtime/run.ts';
import { parseDate } from '../runtime/time.ts';
import { types } from '../types.ts';
import { Boxed, NO_SUCH_OVERLOAD, Optional, type CelError, type Value } from '../values.ts';
import { func, method, type Overload } from './overload.ts';
import { regexCost } from './regex.ts';
import { requestUriProblem } from './url.ts';

const { string, list, optional } = types;
const formatType = types.object('kubernetes.NamedFormat', {});

/** Gives upstream's messages, which policies may pass on to users. */
type Validator = (text: string, run: Run) => string[];

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const QUALIFIED_NAME = '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]';
const ENDS = 'must start and end with an alphanumeric character';

const isWhole = (pattern: string, text: string, run: Run): boolean =>
  (compileRegex(`^${pattern}$`) as Regex).test(text, run);

function explained(message: string, pattern: string, examples: string[]): string {
  return `${message} (e.g. ${examples.map((example) => `'${example}', `).join(' or ')}regex used for validation is '${pattern}')`;
}

function shaped(maxLength: number, pattern: string, message: string, ...examples: string[]): Validator {
  return (text, run) => [
    ...(Buffer.byteLength(text) > maxLength ? [`must be no more than ${maxLength} characters`] : []),
    ...(isWhole(pattern, text, run) ? [] : [explained(message, pattern, examples)]),
  ];
}

const labelShape = shaped(
  63,
  LABEL,
  `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and ${ENDS}`,
  'my-name',
  '123-abc',
);

export const dns1123Label: Validator = (text, run) => {
  const problems = labelShape(text, run);
  return text.includes('.') && isWhole(SUBDOMAIN, text, run) ? problems.with(-1, 'must not contain dots') : problems;
};

export const dns1123Subdomain = shaped(
  253,
  SUBDOMAIN,
  `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and ${ENDS}`,
  'example.com',
);

const dns1035Label = shaped(
  63,
  '[a-z]([-a-z0-9]*[a-z0-9])?',
  "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character",
  'my-name',
  'abc-123',
);

const labelValue = shaped(
  63,
  `(${QUALIFIED_NAME})?`,
  `a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`,
  'MyValue',
  'my_value',
  '12345',
);

const NAME_RULE = `must consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`;
const NAME_EXAMPLES = ['MyName', 'my.name', '123-abc'];
const namePart = shaped(63, QUALIFIED_NAME, NAME_RULE, ...NAME_EXAMPLES);

const qualifiedName: Validator = (text, run) => {
  const parts = text.split('/', 3);
  if (parts.length > 2) {
    const rule = explained(NAME_RULE, QUALIFIED_NAME, NAME_EXAMPLES);
    return [`a qualified name ${rule} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`];
  }
  const [name, prefix] = parts.reverse() as [string, string?];
  const prefixProblems =
    prefix === undefined ? [] : prefix === '' ? ['must be non-empty'] : dns1123Subdomain(prefix, run);
  const nameProblems = [...(name === '' ? ['must be non-empty'] : []), ...namePart(name, run)];
  return [
    ...prefixProblems.map((problem) => `prefix part ${problem}`),
    ...nameProblems.map((problem) => `name part ${problem}`),
  ];
};

/** For `generateName`. Upstream replaces a final dash together with the character before it. */
function asPrefix(validate: Validator): Validator {
  return (text, run) => validate(text.length > 1 && text.endsWith('-') ? `${text.slice(0, -2)}a` : text, run);
}

function passing(test: (text: string) => boolean, message: string): Validator {
  return (text) => (test(text) ? [] : [message]);
}

function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t', 2);
  return parseDate(date) !== undefined && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/.test(time);
}

const UUID = /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i;
const isBase64 = (text: string): boolean => text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text);

class NamedFormat extends Boxed {
  /** `patternLength` is what upstream prices a validation by. */
  constructor(
    readonly name: string,
    readonly patternLength: number,
    readonly validate: Validator,
  ) {
    super();
  }

  get typeName(): string {
    return formatType.name;
  }

  override equals(other: Value): boolean | CelError {
    return other instanceof NamedFormat ? other === this : NO_SUCH_OVERLOAD;
  }

  override describe(): string {
    return `format.${this.name}()`;
  }
}

const FORMATS = [
  new NamedFormat('dns1123Label', 30, dns1123Label),
  new NamedFormat('dns1123Subdomain', 60, dns1123Subdomain),
  new NamedFormat('dns1035Label', 30, dns1035Label),
  new NamedFormat('qualifiedName', 60, qualifiedName),
  new NamedFormat('dns1123LabelPrefix', 30, asPrefix(dns1123Label)),
  new NamedFormat('dns1123SubdomainPrefix', 60, asPrefix(dns1123Subdomain)),
  new NamedFormat('dns1035LabelPrefix', 30, asPrefix(dns1035Label)),
  new NamedFormat('labelValue', 40, labelValue),
  new NamedFormat('uri', 1103, (text, run) =>
    [requestUriProblem(text, run)].filter((problem) => problem !== undefined),
  ),
  new NamedFormat(
    'uuid',
    70,
    passing((text) => UUID.test(text), 'does not match the UUID format'),
  ),
  new NamedFormat('byte', 84, passing(isBase64, 'invalid base64')),
  new NamedFormat(
    'date',
    71,
    passing((text) => parseDate(text) !== undefined, 'invalid date'),
  ),
  new NamedFormat('datetime', 71, passing(isDateTime, 'invalid datetime')),
];

function validate(format: NamedFormat, text: string, run: Run): Optional {
  const problems = format.validate(text, run);
  return new Optional(problems.length > 0 ? problems : undefined);
}

export const formatLibrary: readonly Overload[] = [
  ...FORMATS.map((format) => func(`format.${format.name}`, [], formatType, () => format)),
  func(
    'format.named',
    [string],
    optional(formatType),
    (name: string) => new Optional(FORMATS.find((format) => format.name === name)),
  ),
  method('validate', [formatType, string], optional(list(string)), validate, {
    cost: (format: NamedFormat, text: string) => regexCost(text.length, format.patternLength),
  }),
];
