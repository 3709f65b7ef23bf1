import { createPause } from '@usher/admission';
import type { ObjectName } from '@usher/fleet';
import type { Loaded, Resource } from '@usher/manifests';

/** Says where an object is written, as `FILE:LINE`. */
export type Positions = (object: ObjectName) => string | undefined;

const keyOf = ({ kind, namespace = '', name }: ObjectName): string => `${kind}/${namespace}/${name}`;

/** Notes each position now, so that the parsed files need not be kept. */
export async function positionsOf(resources: readonly Resource[], locate: Loaded['locate']): Promise<Positions> {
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
