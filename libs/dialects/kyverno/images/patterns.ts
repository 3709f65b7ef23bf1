// `matchImageReferences`: which images a policy is about, and which registries that lets Usher contact.
import { DOCKER_HUB, parseImageName } from '@usher/api';
import { isError, types, type CelError, type Compilation } from '@usher/cel';
import { LRUCache } from 'lru-cache';
import { imageLibrary } from '../cel/image.ts';
import { compileIn, type Language } from '../cel/language.ts';
import { macroLibrary } from '../cel/macros.ts';
import type { ImageFields } from './types.ts';

const MAX_ALTERNATIVES = 256;

/** The globs that one with `{a,b}` stands for. */
function alternativesOf(glob: string): string[] {
  const [done, pending]: [string[], string[]] = [[], [glob]];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const [, before, inner, rest] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(next) ?? [];
    if (inner !== undefined)
      pending.push(...inner.split(',', MAX_ALTERNATIVES + 1).map((each) => `${before}${each}${rest}`));
    else if (/[{}]/.test(next)) throw new Error('its braces do not pair');
    else done.push(next);
    if (done.length + pending.length > MAX_ALTERNATIVES)
      throw new Error(`it has over ${MAX_ALTERNATIVES} alternatives`);
  }
  return done;
}

const GLOB_PART = /\[[^\]]*\]?|\\?./gsu;

/** `*`, or the test of one character. In Kyverno's globs, `*` and `?` match a slash too. */
type Part = '*' | ((character: string) => boolean);

function partOf(text: string): Part {
  if (text === '*') return text;
  if (text === '?') return () => true;
  if (!text.startsWith('[')) return (character) => character === text.at(-1);
  const [, not, listed] = /^\[(!?)(.+)\]$/s.exec(text) ?? [];
  if (!listed) throw new Error('a character class is empty or not closed');
  const [, low = '', high = ''] = /^(.)-(.)$/s.exec(listed) ?? [];
  return (character) => (low ? low <= character && character <= high : listed.includes(character)) === !not;
}

/** Only the last `*` ever needs to take more, so this takes no longer than the two lengths' product. */
function matchesParts(parts: readonly Part[], text: string): boolean {
  let [next, star, resume] = [0, -1, 0];
  for (let at = 0; at < text.length;) {
    const part = parts[next];
    if (part === '*') [star, resume] = [next++, at];
    else if (part?.(text[at] as string)) [next, at] = [next + 1, at + 1];
    else if (star < 0) return false;
    else [next, at] = [star + 1, ++resume];
  }
  return parts.slice(next).every((part) => part === '*');
}

/** Throws what is wrong with it. */
export function compileGlob(glob: string): (text: string) => boolean {
  const alternatives = alternativesOf(glob).map((each) => (each.match(GLOB_PART) ?? []).map(partOf));
  return (text) => alternatives.some((parts) => matchesParts(parts, text));
}

/** The hosts that a glob's first part can stand for, as `--allow-registry` would give them. */
export function registriesIn(glob: string): string[] {
  return alternativesOf(glob).flatMap((each) => {
    const host = (each.split('/', 1)[0] as string).replace(/(?:\*|\?|\[[^\]]*\])+/g, '*');
    if (host === '*') return [host];
    if (!/[.:]|^localhost/.test(each.includes('/') ? host : host.replace(/:.*/, ''))) return [DOCKER_HUB];
    return host.endsWith('*') && !host.includes(':') ? [host, `${host}:*`] : [host];
  });
}

/** Other ways to write the same image, so that none of them, and no pin, gets it past a glob. */
function spellingsOf(image: string): string[] {
  const name = parseImageName(image);
  if (!name) return [image];
  const { registry, repository, tag = 'latest', digest } = name;
  const [hosts, paths] =
    registry === DOCKER_HUB
      ? [['docker.io/', `${DOCKER_HUB}/`, ''], new Set([repository, repository.replace(/^library\//, '')])]
      : [[`${registry}/`], [repository]];
  const ends = [`:${tag}`, ...(tag === 'latest' ? [''] : []), ...(digest ? [`@${digest}`, `:${tag}@${digest}`] : [])];
  const all = hosts.flatMap((host) => [...paths].flatMap((path) => ends.map((end) => host + path + end)));
  return [image, image.split('@', 1)[0] as string, ...all];
}

const MATCH_LANGUAGE: Language = {
  libraries: [macroLibrary, imageLibrary],
  variables: { ref: types.string },
  objectLiterals: false,
};

export const compileReferenceExpression = (source: string): Compilation =>
  compileIn(MATCH_LANGUAGE, source, {}, ['bool']);

export type ImageMatcher = (image: string) => boolean | CelError;

/** Without patterns, every image matches. */
export function compileImageMatcher(patterns: ImageFields['matchImageReferences']): ImageMatcher {
  if (!patterns) return () => true;
  const tests = patterns.map(({ glob, expression = '' }): ImageMatcher => {
    if (glob) {
      const matches = compileGlob(glob);
      return (image) => spellingsOf(image).some(matches);
    }
    const compilation = compileReferenceExpression(expression);
    if (!compilation.program) throw new Error(compilation.message);
    return (ref) => {
      const result = compilation.program.evaluate({ ref });
      return isError(result) ? result : result === true;
    };
  });
  const known = new LRUCache<string, boolean>({ maxSize: 100_000, sizeCalculation: (_, image) => image.length + 50 });
  return (image) => {
    let result: boolean | CelError | undefined = known.get(image);
    if (result !== undefined) return result;
    result = false;
    for (const test of tests) if ((result = test(image))) break;
    if (!isError(result)) known.set(image, result);
    return result;
  };
}
