import type { ClusterRead } from '@usher/api';
import type { MaybePromise } from '@usher/basics';
import type { Configuration, Format, PolicyDefaults, Resource } from '@usher/manifests';
import type { ExceptionDefinition } from './exceptions/definition.ts';
import type { Compiler } from './expressions/compiler.ts';
import type { HookDefinition, HookDescription } from './hooks.ts';
import type { Hook } from './matching/hook.ts';
import type { AdmissionOptions } from './ports.ts';
import type { Reuse } from './reuse.ts';
import type { Stage } from './stage.ts';

/** What the engine lends a dialect while it compiles. */
export interface StageSetup<Options = object> {
  readonly configuration: Configuration;
  /** The host's ports. */
  readonly options: AdmissionOptions & Options;
  /** Matchers and Kubernetes' CEL. Equal parts are compiled once for all dialects. */
  readonly compiler: Compiler;
  /**
   * Compiles a hook's rules, selectors and matchConditions, with Kubernetes' meaning. Add your own fields with
   * `extended(hook, { more })`. Leave `matchConditions` out of the definition if they mean something else in your format.
   */
  hook(definition: HookDefinition & Partial<HookDescription>): Hook;
  /** Only for what holds none of the host's ports but the observer, since the others belong to one version. */
  readonly reuse: Reuse;
  /** Await this between hooks. It lets the event loop run every few milliseconds. */
  pause(): MaybePromise<void>;
}

/** A rule that is no admission hook, such as one for authorization, as the status lists it. */
export interface OtherRule {
  readonly kind: string;
  readonly name: string;
  readonly traits: readonly string[];
  readonly messages: readonly string[];
}

/** A policy format: a family of kinds. Each method gets the dialect's own resources, by tier and then by name. */
export interface Dialect<Options = object> extends Format {
  hooks(resources: readonly Resource[], defaults?: PolicyDefaults): HookDefinition[];
  /** The kinds that its hooks look up. */
  reads?(resources: readonly Resource[]): ClusterRead[];
  /** Each may name the hooks of any dialect. */
  exceptions?(resources: readonly Resource[]): ExceptionDefinition[];
  otherRules?(resources: readonly Resource[]): OtherRule[];
  /** Rejects if a hook from a file cannot run. */
  compile(resources: readonly Resource[], setup: StageSetup<Options>): Promise<Stage[]>;
}

/** A flag that bears on all of a dialect's policies. Its value is part of a version. */
export interface DialectFlag {
  /** Its key in a configuration's `defaults`: the flag's name in camel case. */
  readonly setting: string;
  readonly usage: string;
  readonly description: string;
  /** The first is the default, and is left out of `defaults`. */
  readonly choices: readonly string[];
}
