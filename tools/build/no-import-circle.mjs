// An ESLint rule. Nx sees circles between projects only; this sees those between files, through types too.
import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';
import { sourceOf } from './aliases.mjs';

function importsIn(file, text) {
  return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    const target = fileName.startsWith('.') ? resolve(dirname(file), fileName) : sourceOf(fileName);
    return target ? [{ target, pos }] : [];
  });
}

/** An editor keeps ESLint running, so an entry holds only while its file is unchanged. */
const known = new Map();

function importsOf(file) {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  if (known.get(file)?.mtimeMs !== stats.mtimeMs) {
    known.set(file, { mtimeMs: stats.mtimeMs, imports: importsIn(file, readFileSync(file, 'utf8')) });
  }
  return known.get(file).imports;
}

/** The shortest chain of imports that leads from one of `starts` to `goal`. */
function chainTo(goal, starts) {
  const chains = new Map(starts.map((start) => [start, [start]]));
  // A Map's iterator also visits what is added on the way.
  for (const [file, chain] of chains) {
    if (file === goal) return chain;
    for (const { target } of importsOf(file)) if (!chains.has(target)) chains.set(target, [...chain, target]);
  }
  return undefined;
}

export default {
  meta: { type: 'problem', schema: [], messages: { circle: 'This import closes a circle: {{chain}}.' } },
  create: (context) => ({
    Program() {
      const { filename, sourceCode } = context;
      const imports = importsIn(filename, sourceCode.text);
      const chain = chainTo(
        filename,
        imports.map(({ target }) => target),
      );
      if (!chain) return;
      context.report({
        loc: sourceCode.getLocFromIndex(imports.find(({ target }) => target === chain[0]).pos),
        messageId: 'circle',
        data: { chain: chain.map((file) => relative(dirname(filename), file)).join(' → ') },
      });
    },
  }),
};
