import type { AdmissionRequest, KubeObject } from '@usher/api';
import { CelError, EXPRESSION_COST_LIMIT, LazyFields } from '@usher/cel';
import type { Bindings, Compilation, Result, TraceStep, Value } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import { Client, CLIENT_TYPES, type Outside } from './cel/outside.ts';
import { NOW, timestampAt } from './cel/time.ts';
import type { CompiledSpec, Variable } from './compile.ts';
import type { Policy } from './types.ts';

/** What a request's expressions can reach beyond the request. */
export interface Surroundings extends Outside {
  namespace(name: string): KubeObject | undefined;
  /** The longest wait for a server or a registry, which each policy sets for itself. */
  timeoutSeconds?: number | undefined;
  /** In milliseconds since 1970. */
  now(): number;
  /** Told the cost of each evaluation. */
  spend(cost: number): void;
}

export interface Allowances {
  readonly allowedImages: readonly string[];
  readonly allowedValues: readonly string[];
}

const NO_ALLOWANCES: Allowances = { allowedImages: [], allowedValues: [] };

const CYCLE = new CelError('the variable refers to itself');

/**
 * The bindings of Kyverno's CEL for one request, and for one policy at a time. As in Kyverno, each expression has
 * kube-apiserver's cost limit, and a policy has no budget beyond that.
 */
export class Activation {
  /** A mutation replaces it. */
  object: JsonObject | null;
  readonly oldObject: JsonObject | null;
  exceptions = NO_ALLOWANCES;
  readonly surroundings: Surroundings;

  readonly source: AdmissionRequest;
  #spec: CompiledSpec | undefined;
  #policy: Policy | undefined;
  #request: JsonObject | undefined;
  #fields: LazyFields | undefined;
  #values: Map<Variable, Result> | undefined;

  constructor(source: AdmissionRequest, surroundings: Surroundings) {
    this.source = source;
    this.surroundings = surroundings;
    this.object = source.object ?? null;
    this.oldObject = source.oldObject ?? null;
  }

  begin(spec: CompiledSpec, policy: Policy): void {
    this.#spec = spec;
    this.#policy = policy;
    this.surroundings.timeoutSeconds = policy.spec.webhookConfiguration?.timeoutSeconds;
    this.#fields = undefined;
    this.exceptions = NO_ALLOWANCES;
  }

  evaluate(compilation: Compilation): Result {
    if (!compilation.program) return new CelError(`compilation failed: ${compilation.message}`);
    const meter = { remaining: EXPRESSION_COST_LIMIT };
    const result = compilation.program.evaluate(this as unknown as Bindings, meter);
    this.surroundings.spend(EXPRESSION_COST_LIMIT - meter.remaining);
    return result;
  }

  /** Runs an expression again, for the values that decided its result. */
  explain({ program }: Compilation): readonly TraceStep[] {
    return program?.trace(this as unknown as Bindings).causes ?? [];
  }

  /** The JSON that a mutation may copy from. */
  inputs(): (JsonObject | null)[] {
    return [this.object, this.request];
  }

  /** Unlike kube-apiserver's, it is the whole request. */
  get request(): JsonObject {
    const { object = null, oldObject = null, options = null, userInfo = {}, dryRun = false } = this.source;
    return (this.#request ??= {
      ...this.source,
      object,
      oldObject,
      options,
      userInfo,
      dryRun,
    } as unknown as JsonObject);
  }

  get namespaceObject(): KubeObject | null {
    const { namespace } = this.source;
    return (namespace && this.surroundings.namespace(namespace)) || null;
  }

  get variables(): LazyFields {
    return (this.#fields ??= new LazyFields('kyverno.variables', this.#spec?.variableNames ?? [], (name) =>
      this.#read(name),
    ));
  }

  get resource(): Value {
    return new Client(CLIENT_TYPES.resource.name, this.surroundings, this.#policy?.metadata.namespace);
  }

  get http(): Value {
    return new Client(CLIENT_TYPES.http.name, this.surroundings);
  }

  get image(): Value {
    return new Client(CLIENT_TYPES.image.name, this.surroundings);
  }

  get [NOW](): Value {
    return timestampAt(this.surroundings.now());
  }

  #read(name: string): Result {
    const variable = this.#spec?.variables.get(name) as Variable;
    const values = (this.#values ??= new Map<Variable, Result>());
    let value = values.get(variable);
    if (value !== undefined) return value;
    values.set(variable, CYCLE);
    try {
      return (value = this.evaluate(variable.compilation));
    } finally {
      // It has no value yet if a look-up must be waited for.
      if (value === undefined) values.delete(variable);
      else values.set(variable, value);
    }
  }
}
