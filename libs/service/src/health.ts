import type { Role } from './role.ts';

/** Something that an operator must mend. */
export interface ServiceProblem {
  /** A constant in kebab case, such as `state-dir`. It becomes a metric's label. */
  readonly kind: string;
  /** One line. Whoever can see the status can read it, so it never quotes an object or a credential. */
  readonly message: string;
}

/** A role that must be running for this service to do all its work. */
export interface Need {
  readonly role: Role;
  /** What depends on it, such as the name of a webhook. */
  readonly by: string;
}

type Messages = string | readonly string[] | undefined;

/** What a service tells the fleet's status about itself, with each heartbeat. */
export interface Health {
  /** Stands until the next call for that kind. Undefined, or an empty list, means that all is well again. */
  set(kind: string, messages: Messages): void;
  /** Likewise, but `read` is asked about once a second, and so must be cheap. */
  watch(kind: string, read: () => Messages): void;
  /** Like `watch`, for what is worth knowing but leaves the fleet healthy. */
  notice(kind: string, read: () => Messages): void;
  /** Replaces the needs that were set before. */
  setNeeds(needs: readonly Need[]): void;
  read(): { problems: ServiceProblem[]; notices: ServiceProblem[]; needs: readonly Need[] };
}

/** These keep a heartbeat within a few kilobytes, however many policies are broken. */
const MAX_MESSAGES_OF_A_KIND = 5;
const MAX_MESSAGE_LENGTH = 500;

function problemsOf(kind: string, messages: Messages = []): ServiceProblem[] {
  const all = typeof messages === 'string' ? [messages] : messages;
  const shown = all.slice(0, MAX_MESSAGES_OF_A_KIND).map((message) => message.slice(0, MAX_MESSAGE_LENGTH));
  if (all.length > shown.length) shown.push(`and ${all.length - shown.length} more of this kind`);
  return shown.map((message) => ({ kind, message }));
}

export function createHealth(): Health {
  type Readers = Map<string, () => Messages>;
  const [problems, notices]: [Readers, Readers] = [new Map(), new Map()];
  const readAll = (readers: Readers): ServiceProblem[] =>
    [...readers].flatMap(([kind, read]) => problemsOf(kind, read()));
  let needs: readonly Need[] = [];
  return {
    set: (kind, messages) => void problems.set(kind, () => messages),
    watch: (kind, read) => void problems.set(kind, read),
    notice: (kind, read) => void notices.set(kind, read),
    setNeeds(all) {
      needs = all.filter((need, index) => all.findIndex(({ role }) => role === need.role) === index);
    },
    read: () => ({ problems: readAll(problems), notices: readAll(notices), needs }),
  };
}
