import { CelError } from '../values.ts';

/**
 * A piece of generated JavaScript. It can be made only by the `js` tag, from the compiler's own template text, from
 * numbers and from other pieces. A string has no way in, so policy text cannot become source.
 */
export class Code {
  private constructor(private readonly source: string) {}

  static tag(this: void, template: TemplateStringsArray, ...parts: readonly (Code | number)[]): Code {
    let source = template[0] as string;
    for (let index = 0; index < parts.length; index++) {
      const part = parts[index];
      source += (part instanceof Code ? part.source : Number(part)) + (template[index + 1] as string);
    }
    return new Code(source);
  }

  toString(): string {
    return this.source;
  }
}

export const js = Code.tag;

export function commaSeparated(pieces: readonly Code[]): Code {
  let list = pieces[0] ?? js``;
  for (let index = 1; index < pieces.length; index++) list = js`${list},${pieces[index] as Code}`;
  return list;
}

/** A constant is one of the compiler's own functions, the name of a field that is read, or any other value. */
export type Role = 'function' | 'field' | 'value';

/** What a `Writer` has written: the body of a function, in which `k0`, `k1` and so on stand for the constants. */
export interface Written {
  readonly source: string;
  readonly constants: unknown[];
  readonly roles: readonly Role[];
}

/** One for each index, so that equal names are one object. */
const CONSTANT_NAMES: Code[] = [];

/**
 * Writes the body of `(b, r) => result`, where `b` is the bindings, `r` the run and `c` the cost not yet charged.
 * Errors are values: `fail` stores one and breaks out to the nearest `attempt`.
 */
export class Writer {
  private readonly constants = new Map<unknown, number>();
  private readonly roles: Role[] = [];
  private body = '';
  private names = 0;
  private handler = { result: js`t`, label: js`L` };

  /** The name of an entry in the table of constants. A function that is made for one program is a `value`. */
  constant(value: unknown, role: Role = typeof value === 'function' ? 'function' : 'value'): Code {
    if (value === null) return js`null`;
    if (typeof value === 'boolean') return value ? js`true` : js`false`;
    let index = this.constants.get(value);
    if (index === undefined) this.constants.set(value, (index = this.constants.size));
    if (this.roles[index] !== 'field') this.roles[index] = role;
    return (CONSTANT_NAMES[index] ??= js`k${index}`);
  }

  /** A call of one of the compiler's own functions. */
  call(callee: (...args: never[]) => unknown, ...args: readonly Code[]): Code {
    return js`${this.constant(callee)}(${commaSeparated(args)})`;
  }

  write(statement: Code): void {
    this.body += `\n${statement.toString()}`;
  }

  block(header: Code, writeBody: () => void): void {
    this.write(js`${header}{`);
    writeBody();
    this.write(js`}`);
  }

  variable(initial: Code = js`undefined`): Code {
    const name = js`t${this.names++}`;
    this.write(js`let ${name}=${initial};`);
    return name;
  }

  label(): Code {
    return js`L${this.names++}`;
  }

  charge(cost: Code | number): void {
    if (cost !== 0) this.write(js`c+=${cost};`);
  }

  isError(value: Code): Code {
    return js`(${value} instanceof ${this.constant(CelError)})`;
  }

  fail(error: Code): Code {
    return js`{${this.handler.result}=${error};break ${this.handler.label}}`;
  }

  failIfError(value: Code): Code {
    this.write(js`if${this.isError(value)}${this.fail(value)}`);
    return value;
  }

  /** A variable that holds the value of `expression`, which has failed if that is an error. */
  checked(expression: Code): Code {
    return this.failIfError(this.variable(expression));
  }

  /** A variable that holds what `writeValue` gives, or the error with which it failed. */
  attempt(writeValue: () => Code): Code {
    const outer = this.handler;
    const [result, label] = [this.variable(), this.label()];
    this.handler = { result, label };
    this.block(js`${label}:`, () => this.write(js`${result}=${writeValue()};`));
    this.handler = outer;
    return result;
  }

  finish(result: Code): Written {
    return {
      source: `let c=0;${this.body}\nr.charge(c);return ${result.toString()}`,
      constants: [...this.constants.keys()],
      roles: this.roles,
    };
  }
}
