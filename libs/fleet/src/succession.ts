import type { Identity } from './messages.ts';

export interface Succession {
  hear(member: Identity): void;
  /** Whether another has taken the place of a member that was last heard at `silentSince`. Ask until it says yes. */
  replaces(member: Identity, silentSince: number): boolean;
}

interface Name {
  readonly role: string;
  /** Both by `performance.now()`. */
  readonly firstHeard: number;
  lastHeard: number;
  hasReplaced: boolean;
}

/**
 * Tells a killed member that has a successor from one that is missing. A restarted process keeps its name, but a
 * Deployment's new Pod has another: so each name that is new to a role stands in for one that fell silent before it.
 */
export function trackSuccession(memoryMs: number): Succession {
  const names = new Map<string, Name>();
  const nameOf = ({ role, id }: Identity): string => `${role} ${id}`;

  return {
    hear(member) {
      const now = performance.now();
      const known = names.get(nameOf(member));
      if (known) return void (known.lastHeard = now);
      for (const [key, { lastHeard }] of names) if (now - lastHeard > memoryMs) names.delete(key);
      names.set(nameOf(member), { role: member.role, firstHeard: now, lastHeard: now, hasReplaced: false });
    },
    replaces(member, silentSince) {
      if ((names.get(nameOf(member))?.lastHeard ?? 0) > silentSince) return true;
      const successor = [...names.values()].find(
        ({ role, firstHeard, hasReplaced }) => role === member.role && firstHeard > silentSince && !hasReplaced,
      );
      if (successor) successor.hasReplaced = true;
      return successor !== undefined;
    },
  };
}
