import type { RunSuite, TestBench, TestOutcome } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import { messageOf } from '@usher/basics';
import { isJsonObject } from '@usher/json';
import { isError, type Document, type Problem } from '@usher/manifests';
import { catalogOf } from '../catalog.ts';
import { startGator, type Verify } from './gator.ts';
import { breachOf, readSuite, type Case, type Test } from './suite.ts';

const SKIPPED = { failures: [], notRun: 'the suite skips it' };

async function objectsIn(path: string, bench: TestBench): Promise<KubeObject[]> {
  const values = (await bench.read(path)).map(({ value }) => value);
  if (values.length > 0 && values.every((value) => isJsonObject(value) && typeof value.kind === 'string')) {
    return values.map((value) => ({ metadata: {}, ...(value as object) }) as KubeObject);
  }
  throw new Error(`${path} must hold Kubernetes objects, each with its kind`);
}

/** Undefined after saying what is wrong with the case itself. */
async function runCase(each: Case, place: Document, verify: Verify, bench: TestBench): Promise<string[] | undefined> {
  try {
    const [object, ...more] = await objectsIn(each.object, bench);
    if (!object || more.length > 0) throw new Error(`${each.object} must hold one object`);
    const inventory = await Promise.all((each.inventory ?? []).map((path) => objectsIn(path, bench)));
    return await verify(object, inventory.flat()).then(
      (messages) => each.assertions.flatMap((assertion) => breachOf(assertion, messages)),
      (error: unknown) => [messageOf(error)],
    );
  } catch (error) {
    return void bench.report(place.problemAt([], messageOf(error)));
  }
}

const isOfSchema = ({ field }: Problem): boolean => /^spec\.(?:parameters|match)\b/.test(field);

async function* runTest(test: Test, place: Document, bench: TestBench): AsyncIterable<TestOutcome> {
  const own = { name: test.name, position: place.locate() };
  const { configuration, problems } = await bench.load([test.template, test.constraint, test.expansion ?? []].flat());
  const errors = problems.filter(isError);
  if (test.invalid && errors.every(isOfSchema)) {
    return yield {
      ...own,
      failures: errors.length > 0 ? [] : ['expected the constraint to break its schema, but it is valid'],
    };
  }
  if (!configuration) return errors.forEach((problem) => bench.report(problem));
  if (catalogOf(configuration.resources).constraints.length === 0) {
    return bench.report(place.problemAt(['constraint'], `${test.constraint} holds no constraint`));
  }

  const verify = await startGator(configuration, bench.clock);
  for (const [index, each] of (test.cases ?? []).entries()) {
    const at = place.child(['cases', index]);
    const named = { name: `${test.name}/${each.name}`, position: at.locate() };
    if (each.skip) {
      yield { ...named, ...SKIPPED };
      continue;
    }
    const failures = await runCase(each, at, verify, bench);
    if (failures) yield { ...named, failures };
  }
}

export const runSuite: RunSuite = async function* (document, bench) {
  const { suite, problems } = readSuite(document);
  if (problems.length > 0) return problems.forEach((problem) => bench.report(problem));
  for (const [index, test] of (suite.tests ?? []).entries()) {
    const place = document.child(['tests', index]);
    if (suite.skip || test.skip) yield { name: test.name, position: place.locate(), ...SKIPPED };
    else yield* runTest(test, place, bench);
  }
};
