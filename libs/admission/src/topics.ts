// The one port for whatever a policy asks of the outside. Whoever needs a kind of answer defines its topic.
import type { KubeObject, SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
import type { MaybePromise } from '@usher/basics';
import type { JsonObject } from '@usher/json';
import type { ReviewContext } from './context.ts';

export interface Topic<Question, Answer> {
  readonly name: string;
  /** Equal for equal questions. The default is their canonical JSON. */
  key?(question: Question): string;
  /** Only carries the type. */
  readonly answer?: Answer;
}

export interface Answerer {
  readonly topic: string;
  answer(question: never, context: ReviewContext): unknown;
}

/** An answer from memory should be no promise. A rejection or an exception is the error of the hook that asked. */
export function answering<Question, Answer>(
  { name }: Topic<Question, Answer>,
  answer: (question: Question, context: ReviewContext) => MaybePromise<Answer>,
): Answerer {
  return { topic: name, answer };
}

export const NAMESPACE_TOPIC: Topic<string, KubeObject | undefined> = { name: 'namespace', key: (name) => name };

/** The CustomResourceDefinition that serves a resource. */
export const DEFINITION_TOPIC: Topic<{ group: string; resource: string }, KubeObject | undefined> = {
  name: 'definition',
  key: ({ group, resource }) => `${resource}.${group}`,
};

/** The schemas that the cluster publishes for one version of a group. */
export const OPEN_API_TOPIC: Topic<{ group: string; version: string }, JsonObject | undefined> = {
  name: 'schema',
  key: ({ group, version }) => `${group}/${version}`,
};

export const ACCESS_TOPIC: Topic<SubjectAccessReviewSpec, SubjectAccessReviewStatus> = { name: 'authorizer' };
