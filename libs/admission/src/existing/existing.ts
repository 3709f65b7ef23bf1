// Lets an update pass with what was wrong before it. Hooks of every format are asked, never looked into.
import { EXISTING_VIOLATIONS_ANNOTATION, type PolicyDefaults } from '@usher/manifests';
import type { JsonObject } from '@usher/json';
import type { Link } from '../chain.ts';
import type { Failure } from '../decision.ts';
import { fullName, type HookDescription } from '../hooks.ts';
import { denies } from '../ledger.ts';
import type { MayMatch } from '../matching/hook-index.ts';
import type { Review } from '../review.ts';
import { changesBetween, isolate, type Change } from './changes.ts';

/** Each change costs up to four runs of the failing hooks. An update with more is no small repair, and is refused. */
const MAX_CHANGES = 64;

/** Who may do something is no property of the old object. */
const ASKS_WHO = /\b(?:userInfo|authorizer)\b/;

export function allowsExisting(defaults: PolicyDefaults | undefined): MayMatch {
  return ({ phase, runsIn, source, readsRequester }) => {
    // A webhook may have side effects, and is never asked twice.
    if (phase !== 'validate' || runsIn === 'dispatcher') return false;
    const annotation = source.metadata.annotations?.[EXISTING_VIOLATIONS_ANNOTATION];
    // The default must not turn a rule that protects objects from some users into a warning.
    return (annotation ?? (readsRequester ? 'deny' : defaults?.existingViolations)) === 'allow';
  };
}

/** A look-up that is down fails for the old object too, and must not excuse the new one. */
function isOfObject({ hook, cause, expression }: Failure): boolean {
  if (!hook || ASKS_WHO.test(expression ?? '')) return false;
  return cause === 'verdict' || (expression !== undefined && !hook.looksUp && !hook.usesAuthorizer);
}

const sameRule = (left: Failure, right: Failure): boolean =>
  left.hook === right.hook &&
  left.binding === right.binding &&
  left.field === right.field &&
  left.ofPod === right.ofPod;

const sameWay = (left: Failure, right: Failure): boolean => sameRule(left, right) && left.cause === right.cause;

type Judge = (object: JsonObject) => Promise<readonly Failure[]>;

/** An object is judged as if it were created, so that a rule against updates is never one that it broke before. */
function judgeOf(review: Review, link: Link | undefined): Judge {
  return async (object) => {
    const options = { kind: 'CreateOptions', apiVersion: 'meta.k8s.io/v1' };
    const trial = review.derive({ ...review.current, operation: 'CREATE', object, oldObject: null, options });
    trial.lineage = review.lineage;
    await link?.(trial);
    review.costSinceTurn = trial.costSinceTurn;
    return trial.ledger.failures;
  };
}

/** The suspects that one change has no part in. `reworded` are those whose message the old object did not get. */
async function notCausedBy(
  change: Change,
  suspects: readonly Failure[],
  reworded: ReadonlySet<Failure>,
  compare: (change: Change, isBare: boolean) => Promise<(readonly Failure[])[]>,
): Promise<Failure[]> {
  const [before = [], after = []] = await compare(change, false);
  let bare: (readonly Failure[])[] | undefined;
  const cleared: Failure[] = [];
  for (const suspect of suspects) {
    const isIn = (found: readonly Failure[] = []): boolean => found.some((each) => sameWay(each, suspect));
    if (isIn(after)) {
      if (!isIn(before) || reworded.has(suspect)) continue;
      // Something beside the change fails too, and may hide it.
      bare ??= await compare(change, true);
      if (isIn(bare[1]) && !bare[0]?.some((each) => sameRule(each, suspect))) continue;
    }
    cleared.push(suspect);
  }
  return cleared;
}

/** A message cannot show that one more container fails, so each change is also judged alone, before and after. */
async function existingAmong(denials: readonly Failure[], review: Review, judge: Judge): Promise<Failure[]> {
  const [old, updated] = [review.request.oldObject as JsonObject, review.object as JsonObject];
  const changes: Change[] = [];
  for (const change of changesBetween(old, updated)) if (changes.push(change) > MAX_CHANGES) return [];

  const known = await judge(old);
  let suspects = denials.filter((denial) => known.some((each) => sameWay(each, denial)));
  const reworded = new Set(
    suspects.filter((denial) => !known.some((each) => sameWay(each, denial) && each.message === denial.message)),
  );
  const compare = async (change: Change, isBare: boolean): Promise<(readonly Failure[])[]> => [
    await judge(isolate(old, change, 'before', isBare)),
    await judge(isolate(updated, change, 'after', isBare)),
  ];
  for (const change of changes) {
    if (suspects.length === 0) break;
    suspects = await notCausedBy(change, suspects, reworded, compare);
  }
  // Hooks that ran out of time have cleared nothing.
  return review.remainingMs() > 0 ? suspects : [];
}

function asWarning({ status: _, ...failure }: Failure): Failure {
  const { hook, actions, message, ofPod } = failure;
  const pods = ofPod ? ', and its new Pods will be refused' : '';
  return {
    ...failure,
    actions: [...new Set(actions.map((action) => (action === 'Deny' ? 'Warn' : action)))],
    existing: true,
    warning: `${fullName(hook)} lets this update pass only because the object failed it before${pods}: ${message}`,
  };
}

/** Run it after the hooks of one place. `linkFor` makes the link that runs only some of them. */
export function sparingExisting(allows: MayMatch, linkFor: (wanted: MayMatch) => Link | undefined): Link {
  return (review) => {
    if (!review.denied || review.request.operation !== 'UPDATE' || !review.request.oldObject || !review.object) return;
    const denials = review.ledger.failures.filter(
      (failure) => denies(failure) && isOfObject(failure) && allows(failure.hook as HookDescription),
    );
    if (denials.length === 0) return;
    const failing = new Set(denials.map(({ hook }) => hook));
    const judge = judgeOf(
      review,
      linkFor((hook) => failing.has(hook)),
    );
    return existingAmong(denials, review, judge).then((existing) => review.ledger.replace(existing, asWarning));
  };
}
