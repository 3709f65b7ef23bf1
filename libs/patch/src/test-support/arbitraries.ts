import { setOwn } from '@usher/json';
import fc from 'fast-check';

const seconds = Number(process.env['FUZZ_SECONDS']);

/** Seeded and quick, unless FUZZ_SECONDS asks for a long run. */
export const RUNS = seconds
  ? { seed: 3, numRuns: Number.MAX_SAFE_INTEGER, interruptAfterTimeLimit: seconds * 1000 }
  : { seed: 3, numRuns: 1000 };
export const TIMEOUT = 60_000 + (seconds || 0) * 1000;

const PLAIN_KEYS = ['a', 'b', 'name', '', '/', '~', 'a/b', '~0', '~1', '-', '0', '-1', 'größe'];
const PLAIN_SCALARS = [null, true, false, 0, 1, 2.5, '', 'a', 'b', '1'];

function values(keys, scalars) {
  const key = fc.constantFrom(...keys);
  const { value, object } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4, depthSize: 'medium' }, fc.constantFrom(...scalars), tie('list'), tie('object')),
    list: fc.array(tie('value'), { maxLength: 6 }),
    object: fc.array(fc.tuple(key, tie('value')), { maxLength: 5 }).map(Object.fromEntries),
  }));
  const edit = fc.record({
    op: fc.constantFrom('add', 'remove', 'replace'),
    place: fc.nat(),
    at: fc.nat(),
    key,
    value,
  });
  return { object, edits: fc.array(edit, { maxLength: 8 }) };
}

/** What fast-json-patch can handle too: it refuses `__proto__` and cannot copy a bigint. */
export const plain = values(PLAIN_KEYS, PLAIN_SCALARS);
export const awkward = values(
  [...PLAIN_KEYS, '__proto__', 'constructor', 'toString'],
  [...PLAIN_SCALARS, 2n ** 63n - 1n, -(2n ** 63n), 9007199254740993n],
);

function containers(value, pointer = '') {
  if (typeof value !== 'object' || value === null) return [];
  const children = Object.entries(value).flatMap(([key, child]) => containers(child, `${pointer}/${escape(key)}`));
  return [{ container: value, pointer }, ...children];
}

const escape = (key) => key.replace(/[~/]/g, (character) => (character === '~' ? '~0' : '~1'));

/** Makes edits directly on a deep copy, without the code under test. Gives the result, and the edits as a patch. */
export function perform(original, edits) {
  const intended = structuredClone(original);
  const steps = [];
  for (const edit of edits) {
    const places = containers(intended);
    const { container, pointer } = places[edit.place % places.length];
    const existing = Object.keys(container);
    const op = existing.length === 0 ? 'add' : edit.op;
    const fresh = Array.isArray(container) ? String(edit.at % (existing.length + 1)) : edit.key;
    const key = op === 'add' ? fresh : existing[edit.at % existing.length];
    const inserted = op === 'remove' ? [] : [structuredClone(edit.value)];
    if (Array.isArray(container)) container.splice(Number(key), op === 'add' ? 0 : 1, ...inserted);
    else if (op === 'remove') delete container[key];
    else setOwn(container, key, inserted[0]);
    steps.push({ op, path: `${pointer}/${escape(key)}`, ...(op !== 'remove' && { value: edit.value }) });
  }
  return { intended, steps };
}

/** Any write to the result throws. */
export function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

const pointer = fc
  .array(fc.constantFrom('a', 'b', '0', '1', '-', '-1', '', '__proto__', 'constructor', 'length'), { maxLength: 3 })
  .map((keys) => keys.map((key) => `/${key}`).join(''));

/** Mostly invalid. */
export const anyStep = fc.record(
  {
    op: fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test', 'constructor', 7),
    path: pointer,
    from: pointer,
    value: awkward.object,
  },
  { requiredKeys: ['op'] },
);
