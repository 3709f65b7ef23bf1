// Each distinct source is compiled once, however often it is loaded, described and swapped in.
import { Interned, perObject } from '@usher/basics';
import { compileRego, type Compilation } from '@usher/rego';
import type { RegoSource } from '../types.ts';

const byText = new Interned<Compilation>();

export const textsOf = ({ rego, libs = [] }: RegoSource): string[] => [rego, ...libs];

/** A compilation is kept for as long as some configuration holds its source. */
export const compilationOf = perObject((source: RegoSource): Compilation => {
  const [texts, version] = [textsOf(source), source.version === 'v1' ? 'v1' : 'v0'] as const;
  return byText.obtain(JSON.stringify([version, texts]), () => compileRego(texts, { version }));
});
