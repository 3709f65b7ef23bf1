/** A time span, by `performance.now()`. An open one ends at Infinity. */
export interface Span {
  from: number;
  to: number;
}

/** What each request should get in every edition, and the service whose `failurePolicy` would give the opposite. */
export const PROBES = {
  good: { allowed: true, needs: undefined },
  forbidden: { allowed: false, needs: undefined },
  'hook-good': { allowed: true, needs: 'dispatcher' },
  'hook-forbidden': { allowed: false, needs: 'dispatcher' },
  'wasm-forbidden': { allowed: false, needs: 'sandbox' },
} as const;

export type Probe = keyof typeof PROBES;

/** One request and what came of it. Times are the test's own, so they need no shared clock. */
export interface Observation {
  readonly evaluator: string;
  readonly probe: Probe;
  readonly sentAt: number;
  readonly answeredAt: number;
  /** 0 when no answer came. */
  readonly status: number;
  readonly allowed?: boolean;
  readonly version?: string;
  /** The edition of the files, as the CEL policy and the webhook each reported it. Editions only grow. */
  readonly celEdition?: number;
  readonly hookEdition?: number;
}

/** What befell one evaluator. Nothing else excuses it. */
export interface History {
  /** It was dead, paused or not yet ready, and owed no answer. */
  readonly down: Span[];
  /** It said that it could not confirm the live version. */
  readonly stale: Span[];
  /** It said that it could not load the live version. */
  readonly behind: Span[];
  /** A fault lay between it and the store. */
  readonly cutOff: Span[];
  /** A fault lay between it and a member of that role which had the version. */
  readonly dispatcher: Span[];
  readonly sandbox: Span[];
  /** It, or the test, was slow to answer even `/livez`: the machine was busy. */
  readonly starved: Span[];
  /** Less so, but enough to slow a hook, whose call passes through the test's proxies about ten times. */
  readonly lagging: Span[];
}

export const emptyHistory = (): History => ({
  down: [],
  stale: [],
  behind: [],
  cutOff: [],
  dispatcher: [],
  sandbox: [],
  starved: [],
  lagging: [],
});

/** How long an answer may take, in milliseconds. */
export interface Limits {
  readonly prompt: number;
  /** More, for an evaluator that has lost the store but not yet given up on it. */
  readonly giveUp: number;
  /** More, for a hook whose service is out of reach. */
  readonly hookTimeout: number;
}

const NO_LIMITS: Limits = { prompt: Infinity, giveUp: 0, hookTimeout: 0 };

const overlaps = (spans: readonly Span[], { sentAt, answeredAt }: Observation) =>
  spans.some(({ from, to }) => from <= answeredAt && sentAt <= to);

const breach = (kind: string, observation: Observation) => `${kind}: ${JSON.stringify(observation)}`;

function mayLackHook(observation: Observation, history: History): boolean {
  const { needs } = PROBES[observation.probe];
  return needs !== undefined && [history[needs], history.down].some((spans) => overlaps(spans, observation));
}

const hookLagged = (observation: Observation, history: History): boolean =>
  PROBES[observation.probe].needs !== undefined && overlaps(history.lagging, observation);

/** Guarantees 1, 5 and 8. */
function wrongAnswer(observation: Observation, history: History, limits: Limits): string | undefined {
  const { status, allowed, probe, hookEdition, sentAt, answeredAt } = observation;
  if (status !== 200) {
    const isExcused = overlaps(history.down, observation) || (status === 503 && overlaps(history.behind, observation));
    return isExcused ? undefined : breach('no verdict', observation);
  }
  if (allowed === PROBES[probe].allowed) return undefined;
  const timedOut = answeredAt - sentAt >= limits.hookTimeout && hookLagged(observation, history);
  if (hookEdition === undefined && (timedOut || mayLackHook(observation, history))) return undefined;
  return breach(allowed === false ? 'wrong denial' : 'wrong allow', observation);
}

/** Guarantee 5. */
function slowAnswer(observation: Observation, history: History, limits: Limits): string | undefined {
  const { sentAt, answeredAt } = observation;
  if (answeredAt - sentAt <= limits.prompt) return undefined;
  if ([history.down, history.behind, history.starved].some((spans) => overlaps(spans, observation))) return undefined;
  if (hookLagged(observation, history)) return undefined;
  const staysStale = history.stale.some(({ from, to }) => from <= sentAt && answeredAt <= to);
  const limit =
    limits.prompt +
    (overlaps(history.cutOff, observation) && !staysStale ? limits.giveUp : 0) +
    (mayLackHook(observation, history) ? limits.hookTimeout : 0);
  return answeredAt - sentAt > limit ? breach('slow answer', observation) : undefined;
}

/** Guarantee 3: the header, the CEL policy and the webhook all belong to one edition. */
function mixedVersions(answers: readonly Observation[]): string[] {
  const editions = new Map<string | undefined, number | undefined>();
  return answers.flatMap((each) => {
    const { version, celEdition, hookEdition = celEdition } = each;
    if (!editions.has(version)) editions.set(version, celEdition);
    const isWhole =
      version && celEdition !== undefined && hookEdition === celEdition && editions.get(version) === celEdition;
    return isWhole ? [] : [breach('mixed versions', each)];
  });
}

/** Guarantee 4: once any evaluator has answered from one edition, none that calls itself current goes back. */
function stepsBack(answers: readonly Observation[], isStale: (answer: Observation) => boolean): string[] {
  const byEnd = answers.toSorted((a, b) => a.answeredAt - b.answeredAt);
  let newest: Observation | undefined;
  let ended = 0;
  return answers
    .toSorted((a, b) => a.sentAt - b.sentAt)
    .flatMap((each) => {
      for (; byEnd[ended] && byEnd[ended]!.answeredAt < each.sentAt; ended++) {
        if (byEnd[ended]!.celEdition! > (newest?.celEdition ?? -1)) newest = byEnd[ended];
      }
      const isBehind = newest && each.celEdition! < newest.celEdition! && !isStale(each);
      return isBehind ? [`${breach('step back', each)} after ${JSON.stringify(newest)}`] : [];
    });
}

/** Every breach in a run. An evaluator without a history has no excuse. */
export function findBreaches(
  observations: readonly Observation[],
  histories: Record<string, History> = {},
  limits = NO_LIMITS,
): string[] {
  const uneventful = emptyHistory();
  const historyOf = ({ evaluator }: Observation) => histories[evaluator] ?? uneventful;
  const answers = observations.filter(({ status }) => status === 200);
  return [
    ...observations.flatMap(
      (each) => wrongAnswer(each, historyOf(each), limits) ?? slowAnswer(each, historyOf(each), limits) ?? [],
    ),
    ...mixedVersions(answers),
    ...stepsBack(answers, (each) => overlaps(historyOf(each).stale, each)),
  ];
}
