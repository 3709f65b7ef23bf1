import type { Phase } from '@usher/admission';
import { messageOf } from '@usher/basics';
import { openTally, type CandidateVersion, type Findings, type Tally, type Version } from '@usher/fleet';
import type { ReviewBody, ServiceContext } from '@usher/service';
import { InvalidArgumentError, type Command } from 'commander';
import { Counter } from 'prom-client';
import type { Engines } from '../compiler.ts';
import { createBacklog } from './backlog.ts';
import { judgeAccess, judgeAdmission } from './judge.ts';
import type { QuietEngines } from './quiet.ts';

export interface ShadowOptions {
  /** In per cent. */
  shadowBudget: number;
}

function parsePercent(text: string): number {
  const percent = Number(text.replace(/%$/, ''));
  if (percent > 0 && percent <= 100) return percent;
  throw new InvalidArgumentError('Give a number above 0, at most 100.');
}

export function shadowFlags(command: Command): void {
  command.option('--shadow-budget <percent>', "the share of an evaluator's time for a candidate", parsePercent, 5);
}

/** Judges reviews by the candidate, after they have been answered. */
export interface Shadow {
  follow(candidate: CandidateVersion<Engines> | undefined): void;
  /** Returns at once, and never throws. */
  offer(route: Phase | 'authorize', body: ReviewBody, live: Version<Engines>): void;
}

interface Trial {
  readonly candidate: CandidateVersion<Engines>;
  readonly tally: Tally;
  /** Of the candidate and of the live version, for as long as the trial lasts. */
  readonly quiet: WeakMap<Engines, Promise<QuietEngines>>;
}

const SKIPPED = { skipped: 1 };
const noResults = (): Record<'same' | 'changed' | 'denied' | 'skipped', number> => ({
  same: 0,
  changed: 0,
  denied: 0,
  skipped: 0,
});

export function createShadow(context: ServiceContext, { shadowBudget }: ShadowOptions): Shadow {
  const backlog = createBacklog(shadowBudget / 100);
  const reviews = new Counter({
    name: 'usher_shadow_reviews_total',
    help: 'Reviews offered to a candidate: the same, changed, newly denied, or skipped for want of time or a sandbox.',
    labelNames: ['result'],
    registers: [context.registry],
    collect() {
      for (const [result, count] of Object.entries(uncollected)) if (count) reviews.inc({ result }, count);
      uncollected = noResults();
    },
  });
  let uncollected = noResults();
  let trial: Trial | undefined;

  function count(tally: Tally, findings: Partial<Findings>): void {
    const { skipped, newlyDenied, changed } = findings;
    uncollected[skipped ? 'skipped' : newlyDenied ? 'denied' : changed ? 'changed' : 'same']++;
    tally.add(findings);
  }

  function quietOf({ candidate, quiet }: Trial, engines: Engines): Promise<QuietEngines> {
    const compiled =
      quiet.get(engines) ?? engines.compileQuietly(engines === candidate.compiled ? 'candidate' : 'live');
    quiet.set(engines, compiled);
    return compiled;
  }

  /** Compiling is no part of the budget, or a large configuration would use up minutes of it. */
  function prepare(present: Trial, live: Engines): Promise<[QuietEngines, QuietEngines]> {
    return Promise.all([quietOf(present, live), quietOf(present, present.candidate.compiled)]);
  }

  return {
    follow(candidate) {
      const kept = trial?.tally.trial === candidate?.trial ? trial : undefined;
      if (!kept) trial?.tally.close();
      if (candidate) context.log.info({ version: candidate.version }, 'trying a candidate');
      trial = candidate && {
        candidate,
        tally: kept?.tally ?? openTally(context, candidate.trial),
        quiet: kept?.quiet ?? new WeakMap(),
      };
    },

    offer(route, body, live) {
      const present = trial;
      if (!present) return;
      const { tally, candidate } = present;
      // Access reviews far outnumber the others, and would pass for evidence about admission.
      if (route === 'authorize' && live.compiled.accessRules === candidate.compiled.accessRules) return;
      if (live.version !== candidate.beside || !backlog.hasRoom(body.size)) return count(tally, SKIPPED);
      const releases = [live.pin(), candidate.pin()];
      backlog.add(body.size, async (startClock) => {
        try {
          if (trial?.tally !== tally) return;
          const sides = await prepare(present, live.compiled);
          startClock();
          const text = body.text();
          count(tally, await (route === 'authorize' ? judgeAccess(text, sides) : judgeAdmission(text, route, sides)));
        } catch (error) {
          context.log.warn({ error: messageOf(error) }, 'could not judge a review by the candidate');
          count(tally, SKIPPED);
        } finally {
          for (const release of releases) release();
        }
      });
    },
  };
}
