// The tour's own policies, and a short history of edits to them.
import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SOURCE = 'examples/tour';

/** Their dates follow today's, which a file among the examples could not. */
function exceptions(): string {
  const exception = (name: string, policy: string, match: object, days: number, reason: string): string => {
    const expires = `${new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10)}T00:00:00Z`;
    const spec = { policies: [policy], match, expires, reason };
    return `---\n${JSON.stringify({ apiVersion: 'usher/v1', kind: 'Exception', metadata: { name }, spec }, undefined, 2)}\n`;
  };
  return [
    exception(
      'node-agent',
      'pod-security.static.k8s.io',
      { namespaces: ['monitoring'], names: ['node-agent*'] },
      45,
      'Reads host processes until the new agent ships',
    ),
    exception(
      'search-reindex',
      'replica-limit',
      { namespaces: ['search'], kinds: ['Deployment'] },
      9,
      'Needs 40 replicas while the index is rebuilt',
    ),
    exception(
      'legacy-images',
      'pinned-images.static.k8s.io',
      { namespaces: ['legacy'] },
      120,
      'The vendor publishes only a latest tag',
    ),
  ].join('');
}

/** Lays the first version out in `folder`, and gives the edits that follow it. */
export function prepareEdits(folder: string): (() => void)[] {
  rmSync(folder, { recursive: true, force: true });
  cpSync(SOURCE, folder, { recursive: true });
  const write = (name: string, text: string): void => {
    writeFileSync(`${folder}.staged`, text);
    renameSync(`${folder}.staged`, join(folder, name));
  };
  const limit = readFileSync(join(SOURCE, 'replica-limit.yaml'), 'utf8');
  return [
    () => write('exceptions.yaml', exceptions()),
    () => write('replica-limit.yaml', limit.replace('most: 50', 'most: 15')),
  ];
}
