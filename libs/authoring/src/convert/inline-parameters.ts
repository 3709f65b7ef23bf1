import { compile } from '@usher/cel';
import type { AdmissionPolicy } from '@usher/dialects/kubernetes';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { admissionEnvironment, compileVariables, type AdmissionScope } from '@usher/manifests';
import { mappingOf } from './objects.ts';

const EXPRESSION_KEYS = new Set(['expression', 'messageExpression', 'valueExpression']);
const UNDECLARED_PARAMS = /^undeclared reference to '(\.?params)'/;

/** CEL wants the items of a literal to have one type, which for anything but strings must be `dyn`. */
function itemLiterals(items: Json[]): string[] {
  return items.every((item) => typeof item === 'string') ? items.map(literal) : items.map(dynamicLiteral);
}

function literal(value: Json): string {
  if (Array.isArray(value)) return `[${itemLiterals(value).join(', ')}]`;
  if (isJsonObject(value)) {
    const values = itemLiterals(Object.values(value));
    return `{${Object.keys(value)
      .map((key, index) => `${literal(key)}: ${values[index]}`)
      .join(', ')}}`;
  }
  // A whole number this large is a double, and must not be read back as an int.
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
  return typeof value === 'string' ? JSON.stringify(value) : String(value);
}

/** CEL source for a JSON value, typed as `params` is. */
export function dynamicLiteral(value: Json): string {
  return `dyn(${literal(value)})`;
}

function mapExpressions(value: Json, rewrite: (expression: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => mapExpressions(item, rewrite));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [
      key,
      EXPRESSION_KEYS.has(key) && typeof child === 'string' ? rewrite(child) : mapExpressions(child, rewrite),
    ]),
  );
}

/**
 * With `params` undeclared, the type checker points at exactly its uses: not at a string, a field or a loop
 * variable of that name. It reports a limited number at a time.
 */
function replaceParams(expression: string, replacement: string, scope: AdmissionScope): string {
  const environment = admissionEnvironment({ ...scope, params: false, objectLiterals: true });
  for (;;) {
    const uses = (compile(environment, expression).issues ?? []).filter(({ message }) =>
      UNDECLARED_PARAMS.test(message),
    );
    const before = expression;
    for (const offset of new Set(uses.map((use) => use.offset).reverse())) {
      expression = expression.slice(0, offset) + expression.slice(offset).replace(/^\.?params/, () => replacement);
    }
    if (expression === before) return expression;
  }
}

/** Leaves out the top-level fields that no expression reads, which usually takes the metadata with it. */
function fieldsInUse(parameter: JsonObject | null, expressions: string[], scope: AdmissionScope): Json {
  if (!parameter) return null;
  const environment = admissionEnvironment({ ...scope, objectLiterals: true });
  const read = expressions.map((expression) => {
    const { program } = compile(environment, expression);
    return program?.variables.has('params') === false ? new Set<string>() : program?.fieldsRead('params');
  });
  const { managedFields, ...metadata } = mappingOf(parameter.metadata);
  const entries = Object.entries({ ...parameter, metadata });
  return Object.fromEntries(entries.filter(([key]) => read.some((fields) => fields?.has(key) ?? true)));
}

/** A validation with no message is reported by its expression, which should stay the one that its author knows. */
function keepDefaultMessage(inlined: JsonObject, original: JsonObject): JsonObject {
  const expression = String(original.expression).trim();
  if (original.message || inlined.expression === original.expression || /[\r\n]/.test(expression)) return inlined;
  return { ...inlined, message: `failed expression: ${expression}` };
}

/** The policy's written `spec` with a parameter object, or null for none, built into its expressions. */
export function inlineParameter(
  written: JsonObject,
  policy: AdmissionPolicy,
  parameter: JsonObject | null,
): JsonObject {
  const { variables: declared = [] } = policy.spec;
  let name = 'params';
  while (declared.some((variable) => variable.name === name)) name += '_';
  const { scope } = compileVariables([{ name, expression: 'params' }, ...declared], true);

  const { paramKind, matchConstraints = null, matchConditions, ...body } = written;
  const expressions: string[] = [];
  mapExpressions(
    { ...body, matchConditions: matchConditions ?? null },
    (expression) => (expressions.push(expression), expression),
  );
  const value = dynamicLiteral(fieldsInUse(parameter, expressions, scope));

  let usesVariable = false;
  const { variables, ...rest } = mappingOf(
    mapExpressions(body, (expression) => {
      const hidesVariables = /[(,]\s*variables\s*,/.test(expression);
      const inlined = replaceParams(expression, hidesVariables ? value : `variables.${name}`, scope);
      usesVariable ||= inlined !== expression;
      return inlined;
    }),
  );
  const originals = body.validations;
  if (Array.isArray(rest.validations) && Array.isArray(originals)) {
    rest.validations = rest.validations.map((each, index) =>
      keepDefaultMessage(mappingOf(each), mappingOf(originals[index])),
    );
  }
  const allVariables = [
    ...(usesVariable ? [{ name, expression: value }] : []),
    ...(Array.isArray(variables) ? variables : []),
  ];
  return {
    matchConstraints,
    // Match conditions cannot read variables, so each use gets the value itself.
    ...(matchConditions
      ? { matchConditions: mapExpressions(matchConditions, (each) => replaceParams(each, value, scope)) }
      : {}),
    ...(allVariables.length > 0 && { variables: allVariables }),
    ...rest,
  };
}
