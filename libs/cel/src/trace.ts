import { Run } from './runtime/run.ts';
import type { Comprehension, Node } from './syntax/ast.ts';
import { isError, type Result } from './values.ts';

export interface TraceStep {
  readonly start: number;
  readonly end: number;
  /** `source.slice(start, end)`. */
  readonly text: string;
  readonly value: Result;
}

export interface Trace {
  readonly result: Result;
  /** The last value of each sub-expression that ran, inner ones first. Literals are left out. */
  readonly steps: readonly TraceStep[];
  /** The few steps that decided the result, such as the item on which `all` failed and the operands compared. */
  readonly causes: readonly TraceStep[];
}

const MAX_CAUSES = 12;

interface Evaluated {
  readonly node: Node;
  readonly value: Result;
  /** Why it has that value, if it is a condition or an error. */
  readonly causes: readonly Evaluated[];
}

/** A run that traced code tells of every node's start and end. */
export class TracingRun extends Run {
  private readonly latest = new Map<Node, Result>();
  /** For each node that has started and not ended, the children that have. */
  private readonly open: Evaluated[][] = [[]];

  enter(): void {
    this.open.push([]);
  }

  leave(node: Node, value: Result): void {
    const children = this.open.pop() as Evaluated[];
    const self: Evaluated = { node, value, causes: [] };
    this.open.at(-1)?.push({ node, value, causes: distinct(causesOf(self, children)) });
    this.latest.delete(node);
    this.latest.set(node, value);
  }

  report(source: string, result: Result): Trace {
    const step = ({ start, end }: Node, value: Result): TraceStep => ({
      start,
      end,
      text: source.slice(start, end),
      value,
    });
    const causes = (this.open[0]?.[0]?.causes ?? []).map(({ node, value }) => step(node, value));
    return {
      result,
      steps: Array.from(this.latest, ([node, value]) => step(node, value)),
      causes: causes.filter(
        (cause, index) => index === causes.findIndex(({ text, value }) => text === cause.text && value === cause.value),
      ),
    };
  }
}

function distinct(causes: readonly Evaluated[]): Evaluated[] {
  const kept: Evaluated[] = [];
  for (const cause of causes) {
    if (kept.length === MAX_CAUSES) break;
    if (!kept.some(({ node, value }) => node === cause.node && value === cause.value)) kept.push(cause);
  }
  return kept;
}

const allCauses = (children: readonly Evaluated[]): Evaluated[] => children.flatMap(({ causes }) => causes);

function causesOf(self: Evaluated, children: readonly Evaluated[]): readonly Evaluated[] {
  const { node, value } = self;
  if (node.kind === 'comprehension') return comprehensionCauses(self, node, children);
  if (isError(value)) return children.find((child) => child.value === value)?.causes ?? [self, ...children];
  if (typeof value !== 'boolean') return [self];
  if (node.kind === 'logical') return allCauses(children.filter((child) => child.value === value));
  if (node.kind === 'conditional' || (node.kind === 'call' && node.name === '!_')) return allCauses(children);
  const isTest = node.kind === 'call' && node.name !== 'orValue' && node.name !== 'value' && children.length > 0;
  return isTest ? children : [self];
}

/** The children are the range, then for each turn its variables and what it evaluated. */
function comprehensionCauses(
  self: Evaluated,
  node: Comprehension,
  children: readonly Evaluated[],
): readonly Evaluated[] {
  const isVariable = (child: Evaluated): boolean => (node.variables as readonly Node[]).includes(child.node);
  const wasDecided =
    isError(self.value) || self.value === (node.macro === 'exists' ? true : node.macro === 'all' ? false : undefined);
  const deciding = wasDecided
    ? children.findLastIndex((child) => !isVariable(child) && child.value === self.value)
    : -1;
  if (deciding >= 0) {
    const variables = children.slice(0, deciding).filter(isVariable).slice(-node.variables.length);
    return [...variables, ...(children[deciding] as Evaluated).causes];
  }
  if (typeof self.value !== 'boolean') return [self];
  // No one item decided, so the whole range did, with whatever else the predicate looked at.
  const range = children.filter((child) => child.node === node.range);
  const others = allCauses(children.filter((child) => child.node === node.predicate));
  return [
    ...range,
    ...others.filter(
      (cause) => !(cause.node.kind === 'identifier' && node.variables.includes(cause.node.declaration as never)),
    ),
  ];
}
