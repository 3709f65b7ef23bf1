// A review's look-ups, in the form that Kyverno's libraries want.
import { inventoryOf, NamespaceNotFound, outsideOf, type Review } from '@usher/admission';
import type { ClusterRead, HttpQuestion, KubeObject, ObjectSelection } from '@usher/api';
import type { AuthorizerQuestion } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import type { Surroundings } from './activation.ts';
import { parseImageReference } from './cel/image.ts';

type Answer<Method extends keyof Surroundings> = Surroundings[Method] extends (...args: never[]) => infer T ? T : never;

class ReviewSurroundings implements Surroundings {
  timeoutSeconds: number | undefined;

  constructor(private readonly review: Review) {}

  kind(read: ClusterRead): Answer<'kind'> {
    return inventoryOf(this.review).kind(read);
  }

  get(read: ClusterRead, name: string, namespace: string): KubeObject | undefined {
    return inventoryOf(this.review).get(read, name, namespace);
  }

  list(read: ClusterRead, selection: ObjectSelection): readonly KubeObject[] {
    return inventoryOf(this.review).list(read, selection);
  }

  authorize(question: AuthorizerQuestion): Answer<'authorize'> {
    return this.review.lookups.authorize(question);
  }

  http(question: HttpQuestion): Answer<'http'> {
    return outsideOf(this.review, this.timeoutSeconds)({ topic: 'http', ...question });
  }

  imageData(image: string): JsonObject {
    const reference = parseImageReference(image);
    if (!reference) throw new Error(`could not parse reference: ${image}`);
    const { registry, repository, tag } = reference;
    const { index, manifest, config, ...found } = outsideOf(
      this.review,
      this.timeoutSeconds,
    )({ topic: 'image', image });
    const digest = reference.digest || found.digest;
    return {
      ...{ image, registry, repository, identifier: tag || digest, digest, manifest, config },
      resolvedImage: `${registry}/${repository}${tag && `:${tag}`}@${digest}`,
      ...(tag && { tag }),
      ...(index && { imageIndex: index }),
    };
  }

  namespace(name: string): KubeObject | undefined {
    try {
      return this.review.lookups.namespace(name);
    } catch (thrown) {
      if (thrown instanceof NamespaceNotFound) return undefined;
      throw thrown;
    }
  }

  now(): number {
    return this.review.now;
  }

  spend(cost: number): void {
    this.review.costSinceTurn += cost;
  }
}

export const surroundingsOf = (review: Review): Surroundings => new ReviewSurroundings(review);
