// Finds the exception that excuses a hook's failure. It is asked only about failures, so a pass costs nothing.
import { compileSelector, type AdmissionRequest } from '@usher/api';
import { addToGroup } from '@usher/basics';
import { Activation, CONDITIONS_COST_BUDGET, type ActivationHost, type View } from '../expressions/activation.ts';
import type { Compiler } from '../expressions/compiler.ts';
import { namesOf, type HookDefinition } from '../hooks.ts';
import { labelsOf } from '../matching/matcher.ts';
import type { ExceptionDefinition, ExceptionMatch } from './definition.ts';
import type { Subject } from './lineage.ts';

/** From this long before it expires, an exception warns those who depend on it. */
export const EXPIRY_NOTICE_MS = 14 * 24 * 3_600_000;

/** The review, as far as an exception needs it. */
export interface Excusable extends ActivationHost {
  readonly current: AdmissionRequest;
  readonly lineage: readonly Subject[];
  readonly now: number;
}

export interface Excuse {
  readonly name: string;
  readonly expires: string;
  readonly expiresAt: number;
  covers(review: Excusable): boolean;
}

/** A failure is excused where nothing may wait, so a condition can look nothing up. */
const NO_LOOKUPS: View = { namespace: 'null', authorizer: false };

const fits = (pattern: string, name: string, isPrefix = false): boolean =>
  pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : !isPrefix && name === pattern;

function compileMatch(match: ExceptionMatch, compiler: Compiler): Excuse['covers'] {
  const { namespaces, kinds, names, objectSelector, matchConditions = [] } = match;
  const selector = objectSelector && compileSelector(objectSelector);
  const scope = compiler.scope([], false);
  const conditions = matchConditions.map(({ expression }) => scope.compile('matchCondition', expression));
  const isNamed = ({ kind, name, isPrefix }: Subject): boolean =>
    (kinds?.includes(kind) ?? true) && (names?.some((pattern) => fits(pattern, name, isPrefix)) ?? true);

  return (review) => {
    const request = review.current;
    const { namespace } = request;
    if (namespaces && !(namespace && namespaces.some((pattern) => fits(pattern, namespace)))) return false;
    if (!review.lineage.some(isNamed)) return false;
    // The options of an exec have no labels, which must not satisfy `DoesNotExist`.
    if (selector && (request.operation === 'CONNECT' || !selector(labelsOf(request.object ?? request.oldObject ?? {}))))
      return false;
    if (conditions.length === 0) return true;
    const activation = new Activation(request, review);
    activation.beginFrame(scope, NO_LOOKUPS, null, CONDITIONS_COST_BUDGET);
    // A condition that errs excuses nothing.
    return conditions.every((condition) => activation.evaluate(condition) === true && activation.remaining >= 0);
  };
}

export class Exceptions {
  /** By a hook's name. */
  readonly #excuses = new Map<string, Excuse[]>();

  constructor(definitions: readonly ExceptionDefinition[], compiler: Compiler) {
    for (const { name, policies, match, expires } of definitions) {
      if (!match || !expires) continue;
      const excuse = { name, expires, expiresAt: Date.parse(expires), covers: compileMatch(match, compiler) };
      for (const policy of policies) addToGroup(this.#excuses, policy, excuse);
    }
  }

  /** Of those that cover the request, the one that lasts longest. It may have expired. */
  find(hook: HookDefinition, review: Excusable): Excuse | undefined {
    const all = namesOf(hook).flatMap((name) => this.#excuses.get(name) ?? []);
    return all.sort(longestFirst).find((excuse) => excuse.covers(review));
  }
}

const longestFirst = (left: Excuse, right: Excuse): number => right.expiresAt - left.expiresAt;
