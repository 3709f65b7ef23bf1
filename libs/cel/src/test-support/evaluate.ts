import { compile, createEnvironment, formatValue, types } from '../index.ts';

export const environment = createEnvironment({ variables: { object: types.dyn }, objectLiterals: true });

export function programOf(source, scope = environment) {
  const { program, message } = compile(scope, source);
  if (!program) throw new Error(message);
  return program;
}

/** The result as CEL would write it, or `error: …`. */
export function show(source, object = null) {
  return formatValue(programOf(source).evaluate({ object }), 10_000);
}

export function costOf(source, object = null) {
  const meter = { remaining: 10_000_000 };
  programOf(source).evaluate({ object }, meter);
  return 10_000_000 - meter.remaining;
}

/** Each issue as `line:column: message`. */
export function issuesOf(source, scope = environment) {
  return (compile(scope, source).issues ?? []).map(({ line, column, message }) => `${line}:${column}: ${message}`);
}
