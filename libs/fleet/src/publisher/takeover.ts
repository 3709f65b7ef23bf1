import type { Entry } from '../entry.ts';
import { shortVersion } from '../snapshot.ts';

/** Whether a watcher that takes over from the writer of `entry` should publish its own `files`. */
export function shouldPublishOnTakeover(entry: Entry, id: string, files: string, filesWereLive: boolean): boolean {
  // The last watcher died while it was committing this very version.
  if (entry.committing === files) return true;
  // This watcher was the last to publish, and its files have changed while it was down.
  if (entry.watcher.id === id && entry.watcher.files !== files) return true;
  return !filesWereLive && !entry.superseded.includes(shortVersion(files));
}

/** The one version of `candidates` that an operator's `text` stands for. */
export function resolveVersion(text: string, candidates: readonly string[]): string {
  const digits = text
    .trim()
    .toLowerCase()
    .replace(/^sha256:/, '');
  if (!/^[0-9a-f]{4,64}$/.test(digits)) throw new Error('give a version, or at least its first four digits');
  const [version, ...others] = new Set(candidates.filter((each) => each.startsWith(`sha256:${digits}`)));
  if (!version) throw new Error(`no stored version begins with ${digits}; usher status lists them`);
  if (others.length) throw new Error(`several versions begin with ${digits}; give more digits`);
  return version;
}
