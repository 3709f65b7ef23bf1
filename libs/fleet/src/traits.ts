/**
 * What a member does in the fleet. The protocol goes by these and never by a role, so a new role needs no change here.
 * A trait that a member does not know means nothing to it.
 */
export type Trait =
  /** It loads each snapshot, and so votes on it. `joinFleet` adds this one. */
  | 'compiles'
  /** It answers reviews under a lease, so a commit waits until it holds them back. */
  | 'holds-requests'
  /** It fetches and saves a snapshot's Wasm modules. */
  | 'needs-modules'
  /** It answers calls that name a version, and so keeps the versions that callers use. */
  | 'serves-calls'
  /** It reads the sources, and writes the entry while it has the lease. */
  | 'publishes'
  /** It also loads the entry's candidate. */
  | 'tries-candidates'
  /** With `publishes`: it makes an edit the candidate, and not the live version. */
  | 'proposes'
  /** Its metrics describe the whole fleet, so they are never summed. */
  | 'observes';

/** The first release's heartbeats have no traits. It had these five roles and no others. */
const FIRST_RELEASE = new Map<string, readonly Trait[]>([
  ['watcher', ['publishes', 'needs-modules']],
  ['evaluator', ['compiles', 'holds-requests']],
  ['dispatcher', ['compiles', 'serves-calls']],
  ['sandbox', ['compiles', 'serves-calls', 'needs-modules']],
  ['aggregator', ['observes']],
]);

export function hasTrait(member: { role: string; traits?: readonly Trait[] | undefined }, trait: Trait): boolean {
  return (member.traits ?? FIRST_RELEASE.get(member.role) ?? []).includes(trait);
}
