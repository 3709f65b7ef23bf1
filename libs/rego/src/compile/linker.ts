import { guarded } from '../builtins/builtin.ts';
import { stepsOf } from '../plan/recursion.ts';
import { RuleNode, type Callee } from '../plan/steps.ts';
import type { DocumentNode } from '../runtime/context.ts';
import { Code } from './code.ts';

/** How generated code names what is outside a body. */
export class Linker {
  readonly code = new Code();
  /** The functions that some `with` replaces. Only their calls look for a replacement. */
  readonly mocked = new Set<Callee>();
  /** Whether some `with` replaces data. If none does, a reference to a rule is a plain call. */
  readonly replacesData: boolean = false;
  readonly inputReaders = new Map<string, { name: string; path: readonly string[] }>();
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

  /** A path of constant keys into the input. Most rules start with the same few, so each is followed once. */
  inputReader(path: readonly string[]): string {
    const key = JSON.stringify(path);
    if (!this.inputReaders.has(key)) this.inputReaders.set(key, { name: this.code.name('r'), path });
    return this.inputReaders.get(key)?.name as string;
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
