// Kyverno's user and transform libraries.
import { CelError, ENTRY_WORK, func, isMap, mapGet, Struct, types } from '@usher/cel';
import type { Library, List, Result, Run, Value } from '@usher/cel';
import { setOwn } from '@usher/json';

const { dyn, list, map, string } = types;
const serviceAccountType = types.object('user.ServiceAccount', { Name: string, Namespace: string });

function parseServiceAccount(user: string): Struct {
  const [, Namespace = '', Name = ''] = /^system:serviceaccount:([^:]*):(.*)$/s.exec(user) ?? [];
  return new Struct(serviceAccountType.name, { Name, Namespace });
}

function listObjToMap(keys: List, values: List, keyField: string, valueField: string, run: Run): Result {
  if (keys.length !== values.length) {
    return new CelError(`listObjToMap must take lists of equal length. list1: ${keys.length}, list2: ${values.length}`);
  }
  run.work(keys.length * ENTRY_WORK);
  const result: Record<string, Value> = {};
  for (const [index, keyed] of keys.entries()) {
    const [key, valued] = [isMap(keyed) ? mapGet(keyed, keyField) : undefined, values[index]];
    if (typeof key !== 'string')
      return new CelError('the passed key name cannot be handled as a string in the key object list');
    if (!isMap(valued)) return new CelError('object cannot be handled as a map string to any in the value object list');
    setOwn(result, key, mapGet(valued, valueField) ?? null);
  }
  return result;
}

export const recordLibrary: Library = {
  functions: [
    ...['parseServiceAccount', 'user.parseServiceAccount'].map((name) =>
      func(name, [string], serviceAccountType, parseServiceAccount),
    ),
    ...['listObjToMap', 'transform.listObjToMap'].map((name) =>
      func(name, [list(dyn), list(dyn), string, string], map(dyn, dyn), listObjToMap),
    ),
  ],
};
