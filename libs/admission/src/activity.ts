import { perObject } from '@usher/basics';
import type { HookDescription } from './hooks.ts';
import type { Decision } from './decision.ts';
import { Pass, type ActivityOf } from './pass.ts';
import type { AdmissionObserver, HookActivity } from './ports.ts';

/** A CEL policy runs for about as long as it takes to read the clock a few times, so few runs are timed. */
const SAMPLE_EVERY = 32;

export const isSampled = (activity: HookActivity | undefined): activity is HookActivity =>
  activity !== undefined && activity.evaluated % SAMPLE_EVERY === 0;

export function addTime(activity: HookActivity, seconds: number): void {
  activity.timed++;
  activity.seconds += seconds;
}

type Count = 'denied' | 'erred' | 'warned' | 'audited' | 'mutated' | 'excepted';

const COUNTS = { deny: 'denied', warn: 'warned', audit: 'audited', mutate: 'mutated', none: undefined } as const;

const EVALUATIONS = { error: 'erred', excepted: 'excepted', passed: undefined, failed: undefined } as const;

const BITS: Record<Count | 'evaluated', number> = {
  evaluated: 1,
  denied: 2,
  erred: 4,
  warned: 8,
  audited: 16,
  mutated: 32,
  excepted: 64,
};

/** Adds one to the count, unless its bit is among those that are `counted`. */
function countOnce(activity: HookActivity, count: keyof typeof BITS | undefined, counted: number): number {
  if (!count || counted & BITS[count]) return counted;
  activity[count] = (activity[count] ?? 0) + 1;
  return counted | BITS[count];
}

/** A hook adds at most one to each count, however many failures it has. */
export function countDecision({ hooks }: Decision, activityOf: ActivityOf): void {
  let eventful: Map<HookDescription, number> | undefined;
  for (const each of hooks) {
    if (each instanceof Pass) {
      each.count(activityOf);
      continue;
    }
    const { hook, evaluation, action } = each;
    if (!hook || evaluation === 'skipped') continue;
    const activity = activityOf(hook);
    let counted = countOnce(activity, 'evaluated', eventful?.get(hook) ?? 0);
    counted = countOnce(activity, COUNTS[action], counted);
    (eventful ??= new Map()).set(hook, countOnce(activity, EVALUATIONS[evaluation], counted));
  }
}

export function countExceptions({ hooks }: Decision, count: (name: string) => void): void {
  for (const name of new Set(hooks.map(({ exception }) => exception))) if (name !== undefined) count(name);
}

/** The same observer, but `activity` is asked once for each hook. */
export function rememberingActivities(observer: AdmissionObserver | undefined): AdmissionObserver | undefined {
  if (!observer?.activity) return observer;
  return {
    policy: observer.policy?.bind(observer),
    matchConditions: observer.matchConditions?.bind(observer),
    activity: perObject(observer.activity.bind(observer)),
  };
}

/** An observer of a backend's calls that also adds each one's time to the hook's activity. */
export function timing<Sample extends { seconds: number }>(
  activity: HookActivity | undefined,
  observe: ((sample: Sample) => void) | undefined,
): ((sample: Sample) => void) | undefined {
  if (!activity) return observe;
  return (sample) => {
    addTime(activity, sample.seconds);
    observe?.(sample);
  };
}
