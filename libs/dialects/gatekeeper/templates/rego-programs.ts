// Each distinct source is compiled once, however often it is loaded, described and swapped in.
import { compileRego, type Compilation } from '@usher/rego';
import type { RegoSource } from '../types.ts';

/** This keeps a compilation for as long as some configuration holds its source. */
const bySource = new WeakMap<RegoSource, Compilation>();
const byText = new Map<string, WeakRef<Compilation>>();
const sweeper = new FinalizationRegistry<string>((key) => {
  if (!byText.get(key)?.deref()) byText.delete(key);
});

export const textsOf = ({ rego, libs = [] }: RegoSource): string[] => [rego, ...libs];

export function compilationOf(source: RegoSource): Compilation {
  let compilation = bySource.get(source);
  if (compilation) return compilation;
  const version = source.version === 'v1' ? 'v1' : 'v0';
  const key = JSON.stringify([version, textsOf(source)]);
  compilation = byText.get(key)?.deref();
  if (!compilation) {
    compilation = compileRego(textsOf(source), { version });
    byText.set(key, new WeakRef(compilation));
    sweeper.register(compilation, key);
  }
  bySource.set(source, compilation);
  return compilation;
}
