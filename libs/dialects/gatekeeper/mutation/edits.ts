// What each kind of mutator does to the value at its location.
import { jsonEqual, type Json } from '@usher/json';
import type { Facts } from '../subject.ts';
import type { Mutator } from '../types.ts';
import { MutationError } from './location.ts';

export type Edit = (held: Json | undefined, facts: Facts) => Json | undefined;

type Parameters = Mutator['spec']['parameters'];

/** The tag starts with its `:` or `@`. */
export function splitImage(image: string): { domain: string; path: string; tag: string } {
  const first = image.slice(0, Math.max(image.indexOf('/'), 0));
  const domain = first === 'localhost' || /[.:]/.test(first) ? first : '';
  const rest = domain ? image.slice(domain.length + 1) : image;
  const [path = ''] = rest.split(/[:@]/, 1);
  return { domain, path, tag: rest.slice(path.length) };
}

function assign({ assign: { value, fromMetadata } = {} }: Parameters): Edit {
  if (!fromMetadata) return () => value;
  return (_, facts) => (fromMetadata.field === 'name' ? facts.name : facts.namespace);
}

function modifySet({ operation, values: { fromList = [] } = {} }: Parameters): Edit {
  const holds = (items: Json[], wanted: Json): boolean => items.some((item) => jsonEqual(item, wanted));
  return (held) => {
    if (held === undefined) return operation === 'prune' ? undefined : fromList;
    if (!Array.isArray(held)) throw new MutationError('the value at the location is not a list');
    if (operation === 'prune') return held.filter((item) => !holds(fromList, item));
    return fromList.reduce<Json[]>((items, item) => (holds(items, item) ? items : [...items, item]), held);
  };
}

function assignImage({ assignDomain, assignPath, assignTag }: Parameters): Edit {
  return (held = '') => {
    if (typeof held !== 'string') throw new MutationError('the value at the location is not a string');
    const { domain, path, tag } = splitImage(held);
    const host = assignDomain ?? domain;
    return `${host && `${host}/`}${assignPath ?? path}${assignTag ?? tag}`;
  };
}

export const EDITS: Record<Mutator['kind'], (parameters: Parameters) => Edit> = {
  Assign: assign,
  AssignMetadata: assign,
  ModifySet: modifySet,
  AssignImage: assignImage,
};
