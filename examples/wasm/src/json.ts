// Just enough JSON for a policy. Keys and scalars stay as they were written, so whatever the policy does not touch
// goes back unchanged: unknown fields, and integers too large for a double.

// Scalars share these, and never add to them.
const NO_KEYS: string[] = [];
const NO_ITEMS: Value[] = [];

export class Value {
  /** `{`, `[`, or the whole text of a scalar. */
  text: string;
  /** With their quotes. */
  keys: string[];
  items: Value[];

  constructor(text: string) {
    this.text = text;
    this.keys = text === '{' ? [] : NO_KEYS;
    this.items = text === '{' || text === '[' ? [] : NO_ITEMS;
  }

  get isList(): bool {
    return this.text === '[';
  }

  get isString(): bool {
    return this.text.startsWith('"');
  }

  get isNull(): bool {
    return this.text === 'null';
  }

  /** An absent field reads as null. */
  field(name: string): Value {
    const index = this.keys.indexOf(`"${name}"`);
    return index < 0 ? new Value('null') : this.items[index];
  }

  /** The field, which is first made an empty `{` or `[` if it is absent or null. */
  ensure(name: string, opening: string): Value {
    assert(this.text === '{', 'only an object has fields');
    let index = this.keys.indexOf(`"${name}"`);
    if (index < 0) index = this.keys.push(`"${name}"`) - 1;
    if (index === this.items.length || this.items[index].isNull) this.items[index] = new Value(opening);
    return this.items[index];
  }

  contains(text: string): bool {
    for (let i = 0; i < this.items.length; i++) if (this.items[i].text === text) return true;
    return false;
  }

  toString(): string {
    if (this.text !== '{' && !this.isList) return this.text;
    const parts: string[] = [];
    for (let i = 0; i < this.items.length; i++) {
      parts.push(this.isList ? this.items[i].toString() : `${this.keys[i]}:${this.items[i].toString()}`);
    }
    return this.isList ? `[${parts.join(',')}]` : `{${parts.join(',')}}`;
  }
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** The host sends only valid JSON, so commas and colons are skipped like spaces. */
class Parser {
  text: string;
  offset: i32 = 0;

  constructor(text: string) {
    this.text = text;
  }

  value(): Value {
    const first = this.peek();
    if (first !== OPEN_OBJECT && first !== OPEN_LIST) return new Value(this.scalar());
    const value = new Value(first === OPEN_LIST ? '[' : '{');
    this.offset++;
    while (!isClosing(this.peek())) {
      if (first === OPEN_OBJECT) value.keys.push(this.scalar());
      value.items.push(this.value());
    }
    this.offset++;
    return value;
  }

  private peek(): i32 {
    while (this.offset < this.text.length && isSeparator(this.current)) this.offset++;
    assert(this.offset < this.text.length, 'the JSON is cut short');
    return this.current;
  }

  private scalar(): string {
    const start = this.offset;
    if (this.current === QUOTE) {
      do this.offset += this.current === BACKSLASH ? 2 : 1;
      while (this.offset < this.text.length && this.current !== QUOTE);
      this.offset++;
    } else {
      while (!isSeparator(this.current) && !isClosing(this.current)) this.offset++;
    }
    return this.text.slice(start, this.offset);
  }

  private get current(): i32 {
    return this.text.charCodeAt(this.offset);
  }
}

function isSeparator(code: i32): bool {
  return code <= 0x20 || code === COMMA || code === COLON;
}

function isClosing(code: i32): bool {
  return code === CLOSE_OBJECT || code === CLOSE_LIST;
}

export function parse(text: string): Value {
  return new Parser(text).value();
}
