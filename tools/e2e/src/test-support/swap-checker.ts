import type { Span } from './nats-proxy.ts';

/** `forbidden` is denied by a CEL policy and `hook-forbidden` by the webhook, in every edition. */
export type Probe = 'good' | 'forbidden' | 'hook-forbidden';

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

const covers = (spans: readonly Span[], { sentAt, answeredAt }: Observation) =>
  spans.some(({ from, to }) => from <= sentAt && answeredAt <= to);

function wrongVerdicts(answers: readonly Observation[]): string[] {
  const isWrong = ({ allowed, probe }: Observation) => allowed !== false && probe !== 'good';
  return answers.filter(isWrong).map((each) => `wrong allow: ${JSON.stringify(each)}`);
}

/** Guarantee 3: the header, the CEL policy and the webhook all belong to one edition. */
function mixedVersions(answers: readonly Observation[]): string[] {
  const editions = new Map<string | undefined, number | undefined>();
  return answers.flatMap((each) => {
    const { version, celEdition, hookEdition = celEdition } = each;
    if (!editions.has(version)) editions.set(version, celEdition);
    const isWhole =
      version && celEdition !== undefined && hookEdition === celEdition && editions.get(version) === celEdition;
    return isWhole ? [] : [`mixed versions: ${JSON.stringify(each)}`];
  });
}

/** Guarantee 4: no request sent after an answer from one edition is answered from an earlier one. */
function stepsBack(answers: readonly Observation[]): string[] {
  const byEnd = answers.toSorted((a, b) => a.answeredAt - b.answeredAt);
  let newest: Observation | undefined;
  let ended = 0;
  return answers
    .toSorted((a, b) => a.sentAt - b.sentAt)
    .flatMap((each) => {
      for (; byEnd[ended] && byEnd[ended]!.answeredAt < each.sentAt; ended++) {
        if (byEnd[ended]!.celEdition! > (newest?.celEdition ?? -1)) newest = byEnd[ended];
      }
      const isBehind = newest && each.celEdition! < newest.celEdition!;
      return isBehind ? [`step back: ${JSON.stringify(each)} after ${JSON.stringify(newest)}`] : [];
    });
}

/**
 * Every breach in a run. `linked` has when each evaluator was connected; one without an entry always was.
 * `storeless` has when there was no live entry for any of them to read.
 */
export function findBreaches(
  observations: readonly Observation[],
  linked: Record<string, readonly Span[]> = {},
  storeless: readonly Span[] = [],
): string[] {
  const answers = observations.filter(({ status }) => status === 200);
  const connected = answers
    .filter((each) => !linked[each.evaluator] || covers(linked[each.evaluator]!, each))
    .filter(({ sentAt, answeredAt }) => !storeless.some(({ from, to }) => from <= answeredAt && sentAt <= to));
  return [...wrongVerdicts(answers), ...mixedVersions(answers), ...stepsBack(connected)];
}
