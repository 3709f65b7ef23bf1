import { guarded } from '../builtins/builtin.ts';
import { stepsOf } from '../plan/recursion.ts';
import { RuleNode, type Callee } from '../plan/steps.ts';
import type { DocumentNode } from '../runtime/context.ts';
import { Code } from './code.ts';

export interface Narrowed {
  field: string;
  name: string;
  slots: Map<string, number>;
}

/** How generated code names what is outside a body. */
export class Linker {
  readonly code = new Code();
  /** The functions that some `with` replaces. Only their calls look for a replacement. */
  readonly mocked = new Set<Callee>();
  /** Whether some `with` replaces data. If none does, a reference to a rule is a plain call. */
  readonly replacesData: boolean = false;
  readonly inputReaders = new Map<string, { name: string; path: readonly string[] }>();
  /** The set rules that are also written for one field of their members, with the name of that function. */
  readonly narrowed = new Map<RuleNode, Narrowed>();
  /** The next free entry of a `Context`'s cache. */
  slots = 0;
  private readonly names = new Map<Callee, string>();
  private readonly documents = new Map<RuleNode, DocumentNode>();

  constructor(
    readonly root: RuleNode,
    readonly strict: boolean,
  ) {
    for (const step of root.descendants().flatMap(stepsOf)) {
      for (const replacement of step.op === 'with' ? step.replacements : []) {
        if (replacement.target === 'function') this.mocked.add(replacement.replaced);
        else if (replacement.target === 'data') this.replacesData = true;
      }
    }
  }

  functionName(callee: Callee): string {
    if (!this.names.has(callee)) {
      this.names.set(
        callee,
        callee instanceof RuleNode ? this.code.name('r') : this.code.constant(guarded(callee, this.strict)),
      );
    }
    return this.names.get(callee) as string;
  }

  /** A path of constant keys into the input. Most rules start with the same few, so each is written once. */
  inputReader(path: readonly string[]): string {
    const key = JSON.stringify(path);
    if (!this.inputReaders.has(key)) this.inputReaders.set(key, { name: this.code.name('r'), path });
    return this.inputReaders.get(key)?.name as string;
  }

  /** A call that gives at least those members of a set whose field has the value. A rule is narrowed by one field only. */
  narrowedCall(node: RuleNode, context: string, field: string, value: string): string | undefined {
    if (!this.narrowed.has(node)) this.narrowed.set(node, { field, name: this.code.name('r'), slots: new Map() });
    const { field: chosen, name, slots } = this.narrowed.get(node) as Narrowed;
    if (chosen !== field) return undefined;
    if (!slots.has(value)) slots.set(value, this.slots++);
    return `(${context}.cache[${slots.get(value)}] ??= ${name}(${context}, ${this.code.constant(value)}))`;
  }

  /** A rule's `evaluate` is filled in when the generated code runs. */
  document(node: RuleNode): DocumentNode {
    if (!this.documents.has(node)) {
      const children = [...node.children].filter(([, { kind }]) => kind !== 'function');
      this.documents.set(node, {
        children: new Map(children.map(([key, child]) => [key, this.document(child)])),
        evaluate: undefined,
      });
    }
    return this.documents.get(node) as DocumentNode;
  }
}
