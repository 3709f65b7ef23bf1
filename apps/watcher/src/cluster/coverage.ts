import type { Origins } from '@usher/fleet';
import type { Configuration } from '@usher/manifests';
import { describeGap, findGaps, hooksOf, type Hook, type Registered } from '@usher/registration';
import type { ServiceContext } from '@usher/service';
import { Gauge } from 'prom-client';

export interface Coverage {
  setVersions(live: Configuration, candidate: Configuration | undefined): void;
  /** Call it when the registration may have changed. */
  check(): void;
  /** Those of the live version, as of the last check. */
  gaps(): Origins['gaps'];
  stop(): void;
}

/** Lets a swap go first, and both webhook configurations arrive. */
const DELAY_MS = 500;
const MAX_LOGGED_GAPS = 20;

/** Reports each loaded rule that the registration does not cover, since such a policy silently never runs. */
export function watchCoverage(
  { id, log, registry, health }: ServiceContext,
  name: string,
  read: () => Registered | undefined,
): Coverage {
  const uncovered = new Gauge({
    name: 'usher_registration_uncovered_rules',
    help: 'Loaded rules whose requests kube-apiserver does not all send. Absent until the registration has been read.',
    labelNames: ['member'],
    registers: [registry],
  });
  let versions: { live: Configuration; candidate: Configuration | undefined } | undefined;
  let timer: NodeJS.Timeout | undefined;
  let reported = '';
  let found: Origins['gaps'];

  function compare(): void {
    timer = undefined;
    const registered = read();
    if (!registered || !versions) return;
    const gapsOf = (hooks: Hook[]): string[] => findGaps(hooks, registered).map(describeGap);
    const live = findGaps(hooksOf(versions.live), registered);
    found = live.map(({ kind, name, example, reason }) => ({ kind, name, text: `${example} ${reason}` }));
    const gaps = live.map(describeGap);
    // A candidate refuses nothing yet, so any webhook will do for it.
    const shadowing = versions.candidate ? hooksOf(versions.candidate) : [];
    const unseen = gapsOf(shadowing.map((hook) => ({ ...hook, failsClosed: false })))
      .filter((gap) => !gaps.includes(gap))
      .map((gap) => `the registration "${name}" does not cover every rule of the candidate: ${gap}`);
    health.notice('candidate-uncovered', () => unseen);
    uncovered.set({ member: id }, gaps.length);
    health.set(
      'uncovered-rule',
      gaps.map((gap) => `the registration "${name}" does not cover every rule: ${gap}`),
    );
    if (gaps.join() === reported) return;
    reported = gaps.join();
    const details = { registration: name, count: gaps.length, gaps: gaps.slice(0, MAX_LOGGED_GAPS) };
    if (gaps.length > 0)
      log.warn(details, 'the registration does not cover every rule; apply "usher registration" again');
    else log.info({ registration: name }, 'the registration covers every rule');
  }

  function check(): void {
    timer ??= setTimeout(compare, DELAY_MS).unref();
  }

  return {
    check,
    gaps: () => found,
    setVersions(live, candidate) {
      versions = { live, candidate };
      check();
    },
    stop: () => clearTimeout(timer),
  };
}
