import { createPause } from '@usher/basics';
import type { ObjectName } from '@usher/fleet';
import type { Loaded, Resource } from '@usher/manifests';

/** Says where an object is written, as `FILE:LINE`. */
export type Positions = (object: ObjectName) => string | undefined;

const keyOf = ({ kind, namespace = '', name }: ObjectName): string => `${kind}/${namespace}/${name}`;

/** By then a swap is over, and noting thousands of positions delays none. */
const DELAY_MS = 5000;

/** Notes the positions when they are first asked for, or soon, so that the parsed files need not be kept. */
export function positionsOf(resources: readonly Resource[], locate: Loaded['locate']): () => Promise<Positions> {
  return startedSoon(() => notePositions(resources, locate));
}

function startedSoon<T>(work: (() => Promise<T>) | undefined): () => Promise<T> {
  let result: Promise<T>;
  const start = (): Promise<T> => {
    if (work) [result, work] = [work(), undefined];
    return result;
  };
  setTimeout(start, DELAY_MS).unref();
  return start;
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
