import { createPause } from '@usher/basics';
import type { ObjectName } from '@usher/fleet';
import type { Loaded, Resource } from '@usher/manifests';

/** Says where an object is written, as `FILE:LINE`. */
export type Positions = (object: ObjectName) => string | undefined;

const keyOf = ({ kind, namespace = '', name }: ObjectName): string => `${kind}/${namespace}/${name}`;

/** By then a swap is over, and noting thousands of positions delays none. */
const DELAY_MS = 5000;

export type NotePositions = (resources: readonly Resource[], locate: Loaded['locate']) => () => Promise<Positions>;

/**
 * Notes a load's positions when they are first asked for, or soon, so that the parsed files need not be kept. If
 * another load comes sooner, only its own are.
 */
export function createPositionNoter(): NotePositions {
  let timer: NodeJS.Timeout | undefined;
  return (resources, locate) => {
    const start = once(notePositions.bind(undefined, resources, locate));
    if (resources.length === 0) return start;
    clearTimeout(timer);
    timer = setTimeout(start, DELAY_MS).unref();
    return start;
  };
}

/** Lets go of `work` once it has started. */
function once<T>(work: (() => Promise<T>) | undefined): () => Promise<T> {
  let result: Promise<T>;
  return () => {
    if (work) [result, work] = [work(), undefined];
    return result;
  };
}

async function notePositions(resources: readonly Resource[], locate: Loaded['locate']): Promise<Positions> {
  const positions = new Map<string, string>();
  const pause = createPause();
  for (const resource of resources) {
    const position = locate(resource);
    if (position)
      positions.set(keyOf({ kind: resource.kind, ...resource.metadata }), `${position.file}:${position.line}`);
    await pause();
  }
  return lookUpIn(positions);
}

function lookUpIn(positions: ReadonlyMap<string, string>): Positions {
  return (object) => positions.get(keyOf(object));
}
