import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import { describe, expect, test } from 'vitest';
import { check } from './check/checker.ts';
import { plan } from './compile/plan.ts';
import { overloadsOf } from './environment.ts';
import { createEnvironment, formatValue, isError, types } from './index.ts';
import { Abandoned, IssueList } from './issues.ts';
import { CompiledProgram } from './program.ts';
import { childrenOf } from './syntax/ast.ts';
import { parse } from './syntax/parser.ts';
import { Bytes, CelError, double, int, isList, isMap, MapBuilder, mapEntries, TypeValue, Uint } from './values.ts';

/** A case is left out if a pattern matches `suite/section/name {the case as JSON}`. Where cel-go differs, it wins. */
const EXCLUDED = {
  'needs protobuf':
    /^(proto[23]|enums|dynamic|wrappers)|TestAllTypes|NestedTest|cel\.expr\.|protobuf\.(?!Duration|Timestamp)|"container"|objectValue/,
  'an extension that Kubernetes does not enable': /^(bindings|block|encoders|math)_ext|quoted_map_fields/,
  'Kubernetes has version 2 of format(), which prints these its own way':
    /^string_ext\/format\/.*(scientific|infinity|NaN support for decimal|(list|map) support|for (lists|maps))/,
  'cel-go rejects a constant index of a bad type before it runs': /map_bad_key_type_(or_true|and_false)/,
  'cel-go allows repeated keys, and doubles as keys': /map_key_float|map_value_repeat_key/,
  'cel-go finds no field on a scalar, and nothing past the end of a string, without an error':
    /map_null_entry_no_such_key|map_present_key_invalid_field|indexof_out_of_range/,
};

function toValue(json) {
  const [[kind, content]] = Object.entries(json);
  if (kind === 'int64Value') return int(BigInt(content));
  if (kind === 'uint64Value') return new Uint(BigInt(content));
  if (kind === 'doubleValue') return double(Number(content));
  if (kind === 'bytesValue') return new Bytes(Buffer.from(content, 'base64'));
  if (kind === 'typeValue') return new TypeValue(content);
  if (kind === 'nullValue') return null;
  if (kind === 'listValue') return (content.values ?? []).map(toValue);
  if (kind !== 'mapValue') return content;
  const map = new MapBuilder();
  for (const { key, value } of content.entries ?? []) map.set(toValue(key), toValue(value));
  return map.build();
}

/** Shows types exactly, and maps in any order alike. */
function canonical(value) {
  if (isError(value)) return 'error';
  if (isList(value)) return `[${value.map(canonical)}]`;
  return isMap(value) ? `{${mapEntries(value).map(canonical).sort()}}` : formatValue(value, Infinity);
}

function allowEveryOverload(node, environment) {
  if (node.kind === 'call') {
    const fits = ({ isMethod, parameters }) => isMethod === node.isMethod && parameters.length === node.args.length;
    node.candidates = overloadsOf(environment, node.name)?.filter(fits) ?? [];
  }
  for (const child of childrenOf(node)) allowEveryOverload(child, environment);
}

/** The stages of `compile`, less Kubernetes' rules for literals. Some cases ask to be run unchecked. */
function run({ expr, bindings = {}, typeEnv = [], disableCheck }) {
  const names = [...Object.keys(bindings), ...typeEnv.map(({ name }) => name)];
  const environment = createEnvironment({ variables: Object.fromEntries(names.map((name) => [name, types.dyn])) });
  const issues = new IssueList(expr);
  try {
    const root = parse(expr, issues);
    if (issues.count > 0) throw new Abandoned();
    const reads = check(root, environment, issues);
    if (disableCheck) allowEveryOverload(root, environment);
    else if (issues.count > 0) throw new Abandoned();
    plan(root, issues);
    const values = Object.entries(bindings).map(([name, { value }]) => [name, toValue(value)]);
    return new CompiledProgram(expr, root, reads).evaluate(Object.fromEntries(values));
  } catch (thrown) {
    if (thrown instanceof Abandoned) return new CelError(issues.display());
    throw thrown;
  }
}

const cases = tests.suites.flatMap((suite) =>
  (suite.suites ?? []).flatMap((section) =>
    (section.tests ?? []).map(({ original }) => ({
      ...original,
      path: `${suite.name}/${section.name}/${original.name}`,
    })),
  ),
);
const isExcludedBy = (pattern, each) => pattern.test(`${each.path} ${JSON.stringify(each)}`);
const included = cases.filter(
  (each) => !each.checkOnly && !Object.values(EXCLUDED).some((pattern) => isExcludedBy(pattern, each)),
);

describe("the CEL specification's conformance cases", () => {
  test.each([...new Set(included.map(({ path }) => path.split('/')[0]))])('%s', (suite) => {
    for (const each of included.filter(({ path }) => path.startsWith(`${suite}/`))) {
      const expected = each.evalError
        ? 'error'
        : canonical(toValue(each.value ?? each.typedResult?.result ?? { boolValue: true }));
      const result = run(each);
      expect.soft(canonical(result), `${each.path}: ${each.expr} gave ${formatValue(result)}`).toBe(expected);
    }
  });

  test('are mostly run', () => {
    expect(included.length).toBeGreaterThan(1100);
  });
});
