// The macros of cel-go's bindings and protos extensions, and Kyverno's own `orValue`.
import { dottedName, func, Optional, types } from '@usher/cel';
import type { Call, Library, LibraryMacro, Node, Value } from '@usher/cel';

/** The arguments of `namespace.name(…)`, or undefined for a method of anything else. */
export function argumentsIn(namespace: string, { isMethod, args: [receiver, ...rest] }: Call): Node[] | undefined {
  return isMethod && receiver?.kind === 'identifier' && receiver.name === namespace ? rest : undefined;
}

export const spanOf = ({ start, end, at }: Node): Pick<Node, 'start' | 'end' | 'at'> => ({ start, end, at });

const bind: LibraryMacro = {
  name: 'bind',
  expand(call, report) {
    const args = argumentsIn('cel', call);
    if (args?.length !== 3) return undefined;
    const [variable, range, transform] = args as [Node, Node, Node];
    if (variable.kind !== 'identifier') return report(variable, 'cel.bind() variable names must be simple identifiers');
    return { kind: 'comprehension', macro: 'let', variables: [variable], range, transform, ...spanOf(call) };
  },
};

/** With no protobuf messages about, an extension is a field whose name has dots. */
function extensionField(name: string, mode: 'plain' | 'has'): LibraryMacro {
  return {
    name,
    expand(call, report) {
      const args = argumentsIn('proto', call);
      if (args?.length !== 2) return undefined;
      const [operand, written] = args as [Node, Node];
      const field = written.kind === 'select' ? dottedName(written) : undefined;
      if (field === undefined) return report(written, 'invalid extension field');
      return { kind: 'select', operand, field, mode, ...spanOf(call) };
    },
  };
}

/** Kyverno's takes any receiver, always evaluates the fallback, and has the type `dyn`. */
const orValue: LibraryMacro = {
  name: 'orValue',
  expand: (call) =>
    call.isMethod && call.args.length === 2 ? { ...call, name: '@orValue', isMethod: false } : undefined,
};

function contentOr(value: Value, fallback: Value): Value {
  if (!(value instanceof Optional)) return value;
  return value.value === undefined ? fallback : value.value;
}

export const macroLibrary: Library = {
  macros: [bind, extensionField('getExt', 'plain'), extensionField('hasExt', 'has'), orValue],
  functions: [func('@orValue', [types.dyn, types.dyn], types.dyn, contentOr, { unguarded: true })],
};
