// Lets an update pass with what was wrong before it. Hooks of every format are asked, never looked into.
import { EXISTING_VIOLATIONS_ANNOTATION, type PolicyDefaults } from '@usher/manifests';
import type { JsonObject } from '@usher/json';
import type { Link } from '../chain.ts';
import type { Failure } from '../decision.ts';
import { annotationOf, fullName, type HookDescription } from '../hooks.ts';
import { denies } from '../ledger.ts';
import type { MayMatch } from '../matching/hook-index.ts';
import type { Review } from '../review.ts';
import { changesBetween, keyRemovedBy, isolate, keptItems, withOnly, type Change, type Company } from './changes.ts';

/** Each change costs up to six runs of the failing hooks. An update with more is no small repair, and is refused. */
const MAX_CHANGES = 64;

/** Likewise for the items that stay. The rest go untried, or a large object could never lose its finalizer. */
const MAX_KEPT_ITEMS = 64;

/** Who may do something is no property of the old object. */
const ASKS_WHO = /\b(?:userInfo|authorizer)\b/;

export function allowsExisting(defaults: PolicyDefaults | undefined): MayMatch {
  return (hook) => {
    const { phase, runsIn, readsRequester } = hook;
    // A webhook may have side effects, and is never asked twice.
    if (phase !== 'validate' || runsIn === 'dispatcher') return false;
    const annotation = annotationOf(hook, EXISTING_VIOLATIONS_ANNOTATION);
    // The default must not turn a rule that protects objects from some users into a warning, and a module may be one.
    const mayAskWho = readsRequester || runsIn === 'sandbox';
    return (annotation ?? (mayAskWho ? 'deny' : defaults?.existingViolations)) === 'allow';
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

type Comparison = readonly [before: readonly Failure[], after: readonly Failure[]];

/** Judges one place of the object, before and after, once for each company. */
type Compare = (company: Company) => Promise<Comparison>;

/** What a place has to do with a failure. `stays` is for one that it shows both before and after. */
type Part = 'brings' | 'stays' | 'mends' | 'none';

function partIn([before, after]: Comparison, suspect: Failure): Part {
  const [was, is] = [before, after].map((found) => found.some((each) => sameWay(each, suspect)));
  if (is) return was ? 'stays' : 'brings';
  return was ? 'mends' : 'none';
}

/** `lost` is the key that the change removes, if it removes one. */
async function partOf(compare: Compare, suspect: Failure, lost: string | undefined): Promise<Part> {
  const [alone, withLists] = [partIn(await compare('fields'), suspect), partIn(await compare('lists'), suspect)];
  if (withLists === 'brings') return withLists;
  if (alone !== 'stays') return alone === 'none' && withLists === 'mends' ? withLists : alone;
  // Something beside the change fails too, and may hide it.
  const [before, after] = await compare('nothing');
  if (!after.some((each) => sameWay(each, suspect))) return 'stays';
  // Nothing can stand in for another demand that is unmet, so a key that the rule names is taken to be demanded too.
  const isDemanded =
    lost !== undefined &&
    suspect.expression
      ?.split(/[^\w/-]+/)
      .join('.')
      .concat('.')
      .includes(`.${lost}.`);
  return isDemanded || !before.some((each) => sameRule(each, suspect)) ? 'brings' : 'stays';
}

/** A message cannot show that one more container fails, so each change is also judged alone, before and after. */
async function existingAmong(denials: readonly Failure[], review: Review, judge: Judge): Promise<Failure[]> {
  const [old, updated] = [review.request.oldObject as JsonObject, review.object as JsonObject];
  const changes: Change[] = [];
  for (const change of changesBetween(old, updated)) if (changes.push(change) > MAX_CHANGES) return [];

  function comparing(place: Change): Compare {
    const made: Partial<Record<Company, Comparison>> = {};
    return async (company) =>
      (made[company] ??= [
        await judge(isolate(old, place, 'before', company)),
        await judge(isolate(updated, place, 'after', company)),
      ]);
  }

  const known = await judge(old);
  const suspects = new Set(denials.filter((denial) => known.some((each) => sameWay(each, denial))));
  const isWordedAs = (found: readonly Failure[], suspect: Failure): boolean =>
    found.some((each) => sameWay(each, suspect) && each.message === suspect.message);
  const reworded = new Set([...suspects].filter((suspect) => !isWordedAs(known, suspect)));

  const repairs = new Set<Change>();
  for (const change of changes) {
    const compare = comparing(change);
    for (const suspect of suspects) {
      const part = await partOf(compare, suspect, keyRemovedBy(change, updated));
      if (part === 'brings' || (part === 'stays' && reworded.has(suspect))) suspects.delete(suspect);
      else if (part === 'mends') repairs.add(change);
    }
  }

  for (const item of changes.length > 0 ? [...keptItems(old, updated)].slice(0, MAX_KEPT_ITEMS) : []) {
    const compare = comparing(item);
    for (const company of ['fields', 'lists'] as const) {
      for (const suspect of suspects)
        if (partIn(await compare(company), suspect) === 'brings') suspects.delete(suspect);
    }
  }

  // Only a repair may put a failure in other words. Else they tell of a new one, which no place shows by itself.
  const repaired = reworded.size > 0 ? await judge(withOnly([...repairs], old, updated) as JsonObject) : known;
  for (const suspect of reworded) if (!isWordedAs(repaired, suspect)) suspects.delete(suspect);

  // Hooks that ran out of time have cleared nothing.
  return review.remainingMs() > 0 ? [...suspects] : [];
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
