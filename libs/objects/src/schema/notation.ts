// How generated/types.json writes a struct: its fields, with spaces between them.
//
//   ports:[]core.v1.ContainerPort   a list; `{}` is a map, and `?` a struct or anything else
//   privileged:*bool                an empty value is kept
//   protocol:string="TCP"           the value when it is absent, as JSON
import type { Json } from '@usher/json';
import type { Field, ScalarName, Struct, Type } from './types.ts';

const PREFIXES = { list: '[]', map: '{}', either: '?' } as const;
const FIELD = /^([^:]+):(\*?)([^=]+)(?:=(.+))?$/;

function parseType(text: string, structNamed: (name: string) => Struct): Type {
  if (text.startsWith(PREFIXES.either)) return { form: 'either', items: structNamed(text.slice(1)) };
  const form = (['list', 'map'] as const).find((each) => text.startsWith(PREFIXES[each]));
  if (form) return { form, items: parseType(text.slice(2), structNamed) };
  return text.includes('.') ? structNamed(text) : { form: text as ScalarName };
}

export function parseFields(text: string, structNamed: (name: string) => Struct): [string, Field][] {
  return (text.match(/\S+/g) ?? []).map((word) => {
    const [, key = '', star, type = '', absent] = FIELD.exec(word) ?? [];
    const value = absent === undefined ? undefined : (JSON.parse(absent) as Json);
    return [key, { type: parseType(type, structNamed), keepsEmpty: star === '*', absent: value }];
  });
}

function formatType(type: Type): string {
  return type.form === 'struct' ? type.name : 'items' in type ? PREFIXES[type.form] + formatType(type.items) : type.form;
}

export function formatFields(fields: Iterable<readonly [string, Field]>): string {
  return Array.from(fields, ([key, { type, keepsEmpty, absent }]) => {
    const value = absent === undefined ? '' : `=${JSON.stringify(absent).replaceAll(' ', '\\u0020')}`;
    return `${key}:${keepsEmpty ? '*' : ''}${formatType(type)}${value}`;
  }).join(' ');
}
