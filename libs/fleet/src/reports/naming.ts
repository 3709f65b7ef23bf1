import type { Activation, Entry } from '../entry.ts';

/** What an operator asked for cannot be done. `status` is what HTTP calls the cause. */
export class OperatorError extends Error {
  readonly status: 400 | 404 | 409;

  constructor(status: 400 | 404 | 409, message: string) {
    super(message);
    this.status = status;
  }
}

export function digitsOf(text: string): string {
  const digits = text
    .trim()
    .toLowerCase()
    .replace(/^sha256:/, '');
  if (!/^[0-9a-f]{4,64}$/.test(digits))
    throw new OperatorError(400, 'give a version, or at least its first four digits');
  return digits;
}

/** The one version of `candidates` that an operator's `text` stands for. */
export function resolveVersion(text: string, candidates: readonly string[]): string {
  const digits = digitsOf(text);
  const [version, ...others] = new Set(candidates.filter((each) => each.startsWith(`sha256:${digits}`)));
  if (!version) throw new OperatorError(404, `no stored version begins with ${digits}; usher status lists them`);
  if (others.length) throw new OperatorError(400, `several versions begin with ${digits}; give more digits`);
  return version;
}

export const NO_CANDIDATE = 'there is no candidate; with --rollout shadow, an edit of the files makes one';

export function storedVersions(entry: Entry | undefined): string[] {
  return [...(entry?.history ?? []), ...(entry?.candidate ? [entry.candidate] : [])].map(({ version }) => version);
}

/** The last version with other files than the live one. A change in the cluster alone cannot be rolled back. */
function previousVersion(entry: Entry | undefined): string {
  const history = entry?.history ?? [];
  const filesOf = ({ base, version }: Activation): string => base ?? version;
  const live = history.find(({ version }) => version === entry?.version);
  const previous = live && history.find((each) => filesOf(each) !== filesOf(live));
  if (!previous) throw new OperatorError(404, 'no earlier version of the files is stored');
  return previous.version;
}

/** Like `resolveVersion`, among the entry's versions and `others`. It also knows `live`, `previous` and `candidate`. */
export function versionNamed(text: string, entry: Entry | undefined, others: readonly string[] = []): string {
  if (text === 'live' && entry) return entry.version;
  if (text === 'previous') return previousVersion(entry);
  if (text !== 'candidate') return resolveVersion(text, [...storedVersions(entry), ...others]);
  if (!entry?.candidate) throw new OperatorError(404, NO_CANDIDATE);
  return entry.candidate.version;
}
