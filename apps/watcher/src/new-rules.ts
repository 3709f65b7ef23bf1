import type { Versions } from '@usher/fleet';
import { DEFAULT_NAME, DEFAULT_NAMESPACE, defaultExemptions, findGaps, hooksOf } from '@usher/registration';
import { registeredIn, webhookConfigurations } from '@usher/registration';

/** Only the routes matter here. */
const TARGET = {
  name: DEFAULT_NAME,
  endpoint: { url: 'https://usher.invalid' },
  exemptions: defaultExemptions(DEFAULT_NAMESPACE),
};

/** For a watcher that cannot read the registration: what one that was printed for the live version would leave out. */
export function rulesBeyondLive({ live, candidate }: Versions): string[] {
  if (!live || !candidate) return [];
  const registered = { ...registeredIn(webhookConfigurations(live.configuration, TARGET)), isStatic: true };
  const hooks = hooksOf(candidate.configuration).map((hook) => ({ ...hook, failsClosed: false }));
  return findGaps(hooks, registered).map(
    ({ name, example }) =>
      `the candidate's ${name} matches more than the live version, such as ${example}, and sees that only if the registration covers it`,
  );
}
