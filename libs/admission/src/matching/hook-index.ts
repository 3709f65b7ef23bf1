import type { AdmissionRequest, Operation } from '@usher/api';
import { Interned, perObject } from '@usher/basics';
import type { HookDescription } from '../hooks.ts';
import { compileRule, lists, type CompiledRule } from './rules.ts';

const OPERATIONS: readonly Operation[] = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'];

/** Most hooks of a large repository have the same few rules. */
const ruleLists = new Interned<readonly CompiledRule[]>();

const rulesOf = perObject(({ match: { resourceRules = [] } }: HookDescription) =>
  ruleLists.obtain(JSON.stringify(resourceRules), () => resourceRules.map(compileRule)),
);

export type MayMatch = (hook: HookDescription) => boolean;

/**
 * Remembers a plan for each resource, operation and presence of a subresource, so that a request pays only for
 * hooks that may match it. Resources that no rule names share one entry: callers cannot make the index grow.
 */
export class HookIndex<Plan> {
  readonly #named = new Map<string, Plan[]>();
  readonly #unnamed: Plan[] = [];
  readonly #plan: (mayMatch: MayMatch) => Plan;

  constructor(hooks: readonly HookDescription[], plan: (mayMatch: MayMatch) => Plan) {
    this.#plan = plan;
    for (const rules of new Set(hooks.map(rulesOf))) {
      for (const rule of rules) for (const { resource } of rule.resources) this.#named.set(resource, []);
    }
  }

  planFor({ resource: { resource }, subResource, operation }: AdmissionRequest): Plan {
    const plans = this.#named.get(resource) ?? this.#unnamed;
    const slot = (OPERATIONS.indexOf(operation) + 1) * 2 + (subResource ? 1 : 0);
    return (plans[slot] ??= this.#plan(this.#filter(resource, Boolean(subResource), operation)));
  }

  #filter(name: string, hasSubresource: boolean, operation: Operation): MayMatch {
    const mayCover = (rule: CompiledRule): boolean =>
      lists(rule.operations, operation) &&
      rule.resources.some(
        ({ resource, subresource }) =>
          (resource === name || resource === '*') && (subresource === '*' || Boolean(subresource) === hasSubresource),
      );
    return (hook) => rulesOf(hook).some(mayCover);
  }
}
