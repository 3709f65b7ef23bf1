import { perObject } from '@usher/basics';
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
  return pieces.length === 0 ? js`` : pieces.reduce((list, piece) => js`${list},${piece}`);
}

/** What a `Writer` has written: the body of a function of `k`, the constants, which gives the program's function. */
export interface Written {
  readonly source: string;
  readonly constants: unknown[];
  /** Equal for programs that read the same fields and call the same functions, whatever their other constants. */
  readonly shape: string;
}

/** V8 finds a property faster by a string that has been a property name than by an equal one. */
const propertyNames = new Map<string, string>();
const MAX_PROPERTY_NAMES = 10_000;

function asPropertyName(text: string): string {
  const name = propertyNames.get(text) ?? (Object.keys({ [text]: true })[0] as string);
  if (propertyNames.size < MAX_PROPERTY_NAMES) propertyNames.set(name, name);
  return name;
}

let lastFunctionId = 0;
const idOf = perObject<object, number>(() => ++lastFunctionId);

/**
 * Writes the body of `(b, r) => result`, where `b` is the bindings, `r` the run and `c` the cost not yet charged.
 * Errors are values: `fail` stores one and breaks out to the nearest `attempt`.
 */
export class Writer {
  private readonly constants = new Map<unknown, Code>();
  private readonly properties = new Set<string>();
  private readonly body: Code[] = [];
  private names = 0;
  private handler = { result: js`t`, label: js`L` };

  /** The name of an entry in the table of constants. */
  constant(value: unknown): Code {
    if (value === null) return js`null`;
    if (typeof value === 'boolean') return value ? js`true` : js`false`;
    let name = this.constants.get(value);
    if (!name) this.constants.set(value, (name = js`k${this.constants.size}`));
    return name;
  }

  /** Says that generated code reads a property by this constant. */
  readsProperty(name: string): void {
    this.properties.add(name);
  }

  /** A call of one of the compiler's own functions. */
  call(callee: (...args: never[]) => unknown, ...args: readonly Code[]): Code {
    return js`${this.constant(callee)}(${commaSeparated(args)})`;
  }

  write(statement: Code): void {
    this.body.push(statement);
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
    const constants = [...this.constants.keys()];
    let table = '';
    const roles = constants.map((value, index) => {
      table += `const k${index}=k[${index}];`;
      if (typeof value === 'function') return idOf(value);
      if (typeof value !== 'string' || !this.properties.has(value)) return 0;
      return (constants[index] = asPropertyName(value));
    });
    const body = `${this.body.join('\n')}\nr.charge(c);return ${result.toString()}`;
    const source = `'use strict';${table}\nreturn(function(b,r){let c=0;\n${body}})`;
    return { source, constants, shape: JSON.stringify(roles) + source };
  }
}
