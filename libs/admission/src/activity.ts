import type { HookDescription } from './hooks.ts';
import type { Outcome } from './outcome.ts';
import type { AdmissionOptions, HookActivity } from './ports.ts';

/** A CEL policy runs for about as long as it takes to read the clock a few times, so few runs are timed. */
const SAMPLE_EVERY = 32;

export const isSampled = (activity: HookActivity | undefined): activity is HookActivity =>
  activity !== undefined && activity.evaluated % SAMPLE_EVERY === 0;

export function addTime(activity: HookActivity, seconds: number): void {
  activity.timed++;
  activity.seconds += seconds;
}

export function countDenials({ violations }: Outcome, { observer }: AdmissionOptions): void {
  for (const hook of new Set(violations.map(({ hook, actions }) => actions.includes('Deny') && hook))) {
    const activity = hook && observer?.activity?.(hook);
    if (activity) activity.denied++;
  }
}

/** The same options, but `activity` is asked once for each hook, and the calls of backends add their time to it. */
export function withActivities(options: AdmissionOptions): AdmissionOptions {
  const { observer, observeWebhook, observeWasm } = options;
  if (!observer?.activity) return options;
  const activities = new Map<HookDescription, HookActivity>();
  const activity = (hook: HookDescription): HookActivity => {
    if (!activities.has(hook)) activities.set(hook, observer.activity?.(hook) as HookActivity);
    return activities.get(hook) as HookActivity;
  };
  const timing =
    <Sample extends { seconds: number }, More extends unknown[]>(
      observeHook?: (hook: HookDescription, ...more: More) => (sample: Sample) => void,
    ) =>
    (hook: HookDescription, ...more: More): ((sample: Sample) => void) => {
      const [counters, observe] = [activity(hook), observeHook?.(hook, ...more)];
      return (sample) => {
        addTime(counters, sample.seconds);
        observe?.(sample);
      };
    };
  return {
    ...options,
    observer: {
      policy: observer.policy?.bind(observer),
      matchConditions: observer.matchConditions?.bind(observer),
      activity,
    },
    observeWebhook: timing(observeWebhook),
    observeWasm: timing(observeWasm),
  };
}
