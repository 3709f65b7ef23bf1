// Judges one review by both versions. The live one judges it again, so that both see the same cluster and no webhook.
import { fullName, isForSecret, readReview, type Decision, type Phase } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { CHANGES, compareOutcomes, sameOutcome } from '@usher/authoring';
import { deniers, readAccessReview, type Verdict } from '@usher/authorization';
import { shortened } from '@usher/basics';
import type { ChangeExample, ChangeGroup, Findings } from '@usher/fleet';
import { parseJson } from '@usher/json';
import type { QuietEngines, TrialContext } from './quiet.ts';

export type Sides = readonly [live: QuietEngines, candidate: QuietEngines];

/** The longest that kube-apiserver waits for a webhook. */
const DEADLINE_MS = 30_000;
const MAX_TEXT_LENGTH = 250;

/** A copy, since a slice would keep the whole review in memory. */
const cut = (text: string): string => Buffer.from(shortened(text, MAX_TEXT_LENGTH)).toString();
const brief = (texts: readonly string[]): string[] => texts.slice(0, 2).map(cut);

function groupOf(
  { policy, type }: { policy: string; type: keyof typeof CHANGES },
  namespace: string | undefined,
  { uid, operation, kind, name, user, before, after }: Omit<ChangeExample, 'time'>,
): ChangeGroup {
  const example = {
    uid: uid && cut(uid),
    time: new Date().toISOString(),
    operation: cut(operation),
    kind: cut(kind),
    name: name && cut(name),
    user: user && cut(user),
    before: brief(before),
    after: brief(after),
  };
  return { policy, namespace: cut(namespace ?? ''), type, description: CHANGES[type], count: 1, examples: [example] };
}

function groupsOf(request: AdmissionRequest, before: Decision, after: Decision, sawSecret: boolean): ChangeGroup[] {
  const { uid, operation, kind, namespace, name, userInfo } = request;
  // A policy's message may quote what it was shown.
  const isConfidential = sawSecret || isForSecret(request) || kind.group === 'authentication.k8s.io';
  return compareOutcomes(request, before, after).map((change) =>
    groupOf(change, namespace, {
      ...{ uid, operation, kind: kind.kind, name, user: userInfo?.username },
      ...(isConfidential ? { before: [], after: [] } : change),
    }),
  );
}

export async function judgeAdmission(body: string, phase: Phase, [live, candidate]: Sides): Promise<Partial<Findings>> {
  const { request } = readReview(parseJson(body));
  const unreached: string[] = [];
  let sawSecret = false;
  const onSecret = (): void => void (sawSecret = true);
  async function both(trace?: 'changes'): Promise<[Decision, Decision]> {
    const context: TrialContext = {
      skipWebhooks: true,
      deadline: performance.now() + DEADLINE_MS,
      trace,
      unreached,
      onSecret,
    };
    return [
      await live.admission.review(request, phase, context),
      await candidate.admission.review(request, phase, context),
    ];
  }

  const plain = await both();
  const isSame = sameOutcome(...plain);
  // Only a trace tells whose patch it was.
  const needsTrace = !isSame && plain.some(({ object }) => object !== (request.object ?? null));
  const [before, after] = needsTrace ? await both('changes') : plain;
  if (unreached.length) return { skipped: 1, leftOut: unreached.map((name) => `${name} (no sandbox had it)`) };
  const leftOut = after.leftOut.map(fullName);
  if (isSame) return { reviews: 1, leftOut };
  return {
    reviews: 1,
    changed: 1,
    newlyDenied: Number(before.allowed && !after.allowed),
    newlyAllowed: Number(!before.allowed && after.allowed),
    leftOut,
    changes: groupsOf(request, before, after, sawSecret),
  };
}

/** A lost Allow counts as a denial, since no other authorizer may grant the same. */
const RANKS = { Deny: 0, NoOpinion: 1, Allow: 2 };

const textOf = ({ decision, reason }: Verdict): string[] => [reason ? `${decision}: ${reason}` : decision];

export async function judgeAccess(body: string, [live, candidate]: Sides): Promise<Partial<Findings>> {
  const { spec } = readAccessReview(body);
  const [before, after] = [await live.chain.authorize(spec), await candidate.chain.authorize(spec)];
  const seen = { reviews: 1, leftOut: candidate.authorizersLeftOut };
  if (before.decision === after.decision) return seen;
  const isDenied = RANKS[after.decision] < RANKS[before.decision];
  const { resourceAttributes: resource, nonResourceAttributes: path, user } = spec;
  const change = {
    policy: (deniers.get(after) ?? deniers.get(before))?.name ?? '(authorization)',
    type: isDenied ? 'denied' : 'allowed',
  } as const;
  const group = groupOf(change, resource?.namespace, {
    operation: (resource ?? path)?.verb ?? '',
    kind: resource?.resource ?? path?.path ?? '',
    name: resource?.name,
    user,
    before: textOf(before),
    after: textOf(after),
  });
  return { ...seen, changed: 1, newlyDenied: Number(isDenied), newlyAllowed: Number(!isDenied), changes: [group] };
}
