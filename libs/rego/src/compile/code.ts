// The text of a generated program. It is made only of this folder's own words and of numbered names: whatever a
// policy wrote, names included, reaches it as an entry of the array of constants.
import { asPropertyName } from '@usher/basics';
import { SUPPORT } from '../runtime/support.ts';

export class Code {
  private readonly lines: string[] = [];
  private readonly constants = new Map<unknown, string>();
  private names = 0;

  line(text: string): void {
    this.lines.push(text);
  }

  name(prefix: 'v' | 'L' | 'r'): string {
    return `${prefix}${this.names++}`;
  }

  constant(value: unknown): string {
    if (typeof value === 'boolean' || value === null) return String(value);
    if (!this.constants.has(value)) this.constants.set(value, `k${this.constants.size}`);
    return this.constants.get(value) as string;
  }

  /** Gives an expression's value a name. */
  hold(expression: string): string {
    const name = this.name('v');
    this.line(`const ${name} = ${expression};`);
    return name;
  }

  text(): string {
    const constants = [...this.constants.values()].map((name, index) => `const ${name} = constants[${index}];`);
    return [
      '"use strict";',
      `const { ${Object.keys(SUPPORT).join(', ')} } = support;`,
      ...constants,
      ...this.lines,
    ].join('\n');
  }

  run(): unknown {
    return new Function('support', 'constants', this.text())(
      SUPPORT,
      [...this.constants.keys()].map((value) => (typeof value === 'string' ? asPropertyName(value) : value)),
    ) as unknown;
  }
}
