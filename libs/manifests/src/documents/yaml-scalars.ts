// Scalars as Kubernetes' YAML library reads them: YAML 1.1's words, Go's numbers, and dates left as text.
import { PLAIN } from './yaml-tree.ts';

export type Scalar = null | boolean | number | bigint | string;

const CORE_TAG = 'tag:yaml.org,2002:';

const words = (text: string, value: Scalar): [string, Scalar][] => text.split(' ').map((word) => [word, value]);

const WORDS = new Map([
  ...words('y Y yes Yes YES true True TRUE on On ON', true),
  ...words('n N no No NO false False FALSE off Off OFF', false),
  ...words(' ~ null Null NULL', null),
  ...words('.nan .NaN .NAN', NaN),
  ...words('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...words('-.inf -.Inf -.INF', -Infinity),
]);

const LONGEST_WORD = Math.max(...[...WORDS.keys()].map(({ length }) => length));

const SMALL_INTEGER = /^[1-9]\d{0,14}$/;
const INTEGER = /^([-+]?)(?:(0x[\da-f]+|0o[0-7]+|0b[01]+|[1-9]\d*|0)|0([0-7]+))$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

/** Longer than any 64-bit integer in binary. It also keeps BigInt's quadratic parsing away from huge tokens. */
const MAX_INTEGER_LENGTH = 80;

function parseInteger(text: string): number | bigint | undefined {
  const match = text.length <= MAX_INTEGER_LENGTH && INTEGER.exec(text);
  if (!match) return undefined;
  const [, sign, digits, octal] = match;
  const magnitude = BigInt(digits ?? `0o${octal}`);
  const exact = sign === '-' ? -magnitude : magnitude;
  if (BigInt.asIntN(64, exact) === exact) return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
  return BigInt.asUintN(64, exact) === exact ? Number(exact) : undefined;
}

export function resolvePlain(text: string): Scalar {
  const word = text.length > LONGEST_WORD ? undefined : WORDS.get(text);
  if (word !== undefined) return word;
  // Signs, the point and the digits all come before the colon.
  if (text.charCodeAt(0) >= 0x3a || !/^(?:[-+\d]|\.\d)/.test(text)) return text;
  if (SMALL_INTEGER.test(text)) return Number(text);
  const bare = text.replaceAll('_', '');
  return parseInteger(bare) ?? (FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : text);
}

/** Go's standard base64: padded, and blind to line breaks. */
export function isBase64(text: string): boolean {
  const bare = text.replace(/[\r\n]/g, '');
  return bare.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(bare);
}

/** Undefined when the text does not fit its tag. A tag that Kubernetes does not know leaves the text as it is. */
export function resolveScalar(text: string, tag: string | null): Scalar | undefined {
  if (tag === PLAIN) return resolvePlain(text);
  const name = tag?.startsWith(CORE_TAG) ? tag.slice(CORE_TAG.length) : undefined;
  if (name === 'binary') return isBase64(text) ? Buffer.from(text, 'base64').toString() : undefined;
  if (name !== 'null' && name !== 'bool' && name !== 'int' && name !== 'float') return text;

  const value = resolvePlain(text);
  const fits = {
    null: value === null,
    bool: typeof value === 'boolean',
    int: parseInteger(text.replaceAll('_', '')) !== undefined,
    float: typeof value === 'number' || typeof value === 'bigint',
  };
  return fits[name] ? value : undefined;
}
