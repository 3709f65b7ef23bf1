import { resolve } from 'node:path';
import type { HookDescription, TraceStep } from '@usher/admission';
import type { Position } from '@usher/manifests';
import type { Policies } from '../policies.ts';

export interface Validation {
  policy: string;
  index: number;
  expression: string;
  source: Position | undefined;
}

/** Which validations no case has made fail. Suites that load the same file share its record. */
export class Coverage {
  /** By where each is written. Null once it has failed. */
  readonly #validations = new Map<string, Validation | null>();
  readonly #keys = new WeakMap<HookDescription, string[]>();

  add({ engine, locate }: Policies): void {
    // A hook without rules judges no request, so no trace can tell of it.
    for (const hook of engine.hooks.filter(({ match }) => match.resourceRules?.length)) {
      const keys = (hook.validations ?? []).map((expression, index) => {
        const source = locate(hook, `spec.validations[${index}].expression`);
        const key = JSON.stringify([source && resolve(source.file), hook.plugin, hook.name, index]);
        if (!this.#validations.has(key)) this.#validations.set(key, { policy: hook.name, index, expression, source });
        return key;
      });
      this.#keys.set(hook, keys);
    }
  }

  observe(trace: readonly TraceStep[]): void {
    for (const step of trace) {
      const key = step.type === 'validation' && step.result === 'failed' && this.#keys.get(step.hook)?.[step.index];
      if (key) this.#validations.set(key, null);
    }
  }

  neverFailed(): Validation[] {
    return [...this.#validations.values()].filter((each) => each !== null);
  }
}
