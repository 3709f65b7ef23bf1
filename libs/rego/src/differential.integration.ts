// DIFFERENTIAL_MODULES and FUZZ_SEED make a longer or another run.
import { parseJson } from '@usher/json';
import { program, run, scratch } from '@usher/testing';
import { expect, test } from 'vitest';
import { compileRego } from './program.ts';
import { generateInput, generateModule } from './test-support/programs.ts';
import { choices } from './test-support/random.ts';

const COUNT = Number(process.env.DIFFERENTIAL_MODULES ?? 60);
/** OPA's time grows faster than the number of cases in one query. */
const BATCH = 36;

const opa = (cwd, ...args) => run(program('opa'), args, { cwd });

function ours(text, name, input) {
  const { program, errors } = compileRego([text], { version: 'v1' });
  if (errors) return { refused: errors[0].message };
  try {
    return { value: program.evaluate([name], { input, now: () => 0 }) };
  } catch (thrown) {
    return { error: thrown.code };
  }
}

test('generated programs give what `opa eval` gives', { timeout: 120_000 + COUNT * 1000 }, async () => {
  const random = choices(Number(process.env.FUZZ_SEED ?? 1));
  const modules = new Map(
    Array.from({ length: COUNT }, (_, index) => [`m${index}`, generateModule(random, `m${index}`)]),
  );
  const inputs = Array.from({ length: 6 }, () => generateInput(random));
  const files = (names) => Object.fromEntries(names.map((name) => [`${name}.rego`, modules.get(name)]));

  // OPA's type checker refuses more than Usher does. It stops at the first stage that finds something.
  for (let checked; checked?.code !== 0;) {
    checked = await opa(scratch(files([...modules.keys()])), 'check', '--max-errors', '0', '.');
    const refused = [...checked.stderr.matchAll(/(m\d+)\.rego:\d+: (\w+).*/g)];
    expect(refused.filter(([, , code]) => code !== 'rego_type_error').map(([line]) => line)).toEqual([]);
    expect(refused.length > 0).toBe(checked.code !== 0);
    for (const [, name] of refused) modules.delete(name);
  }
  expect(modules.size).toBeGreaterThan(COUNT * 0.7);

  const cases = [...modules].flatMap(([name, text]) =>
    inputs.map((input, index) => ({ name, text, index, input, found: ours(text, name, input) })),
  );
  const queryOf = ({ name, index }) =>
    `[x | x := data.${name} with input as object.get({"k": inputs[${index}]}, "k", 0)][0]`;
  const evaluate = (some) => {
    // From a data file, OPA would share each input among the cases, and let one's `with input.a` change it for all.
    const query = `package query\ninputs := ${JSON.stringify(inputs)}\nall := [${some.map(queryOf).join(',\n')}]`;
    const cwd = scratch({ ...files(some.map(({ name }) => name)), 'query.rego': query });
    return opa(cwd, 'eval', '--format', 'raw', '--data', '.', 'data.query.all');
  };

  // An error ends OPA's whole run, so each case that has one gets a run of its own.
  const erring = cases.filter(({ found }) => found.error);
  for (const each of erring.slice(0, COUNT / 30)) {
    const { stdout, stderr } = await evaluate([each]);
    expect(stdout + stderr, each.text + JSON.stringify(each.input)).toContain(each.found.error);
  }
  const rest = cases.filter(({ found }) => !found.error);
  for (let start = 0; start < rest.length; start += BATCH) {
    const batch = rest.slice(start, start + BATCH);
    const { code, stdout, stderr } = await evaluate(batch);
    expect(code, stdout.slice(0, 500) + stderr).toBe(0);
    parseJson(stdout).forEach((value, index) => {
      const { text, input, found } = batch[index];
      expect.soft(found, text + JSON.stringify(input)).toEqual({ value });
    });
  }
  expect(erring.length).toBeGreaterThan(0);
  expect(rest.length).toBeGreaterThan(COUNT * 3);
});
