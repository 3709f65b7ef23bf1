import { parseImageName } from '@usher/api';
import type { AskOutside, ImageName, OutsideQuestion, OutsideReply, Verification } from '@usher/api';
import { abortable } from '@usher/basics';
import { AnswerCache, type Kept } from './cache.ts';
import { Refusal } from './errors.ts';
import { hostRules, type HostRules } from './hosts.ts';
import { deadlineIn } from './http.ts';
import { readImage } from './registry/artifacts.ts';
import { checkAllowed, RegistryClient } from './registry/client.ts';
import { Repository } from './registry/repository.ts';
import { trustedRootOf, type OutsideSettings } from './settings.ts';
import type { verify } from './signatures/verify.ts';

export interface OutsideOptions extends OutsideSettings {
  /** Called for each verification that is really made, and not for an answer from the cache. */
  onVerification?(result: 'verified' | 'unverified' | 'error'): void;
}

export interface Outside {
  /** For one configuration, whose policies name `registries`. All of them share the cache and the limits. */
  askerFor(registries: readonly string[]): AskOutside;
}

interface Asker {
  rules: HostRules;
  /** Aborts when it gives up. */
  signal: AbortSignal;
}

/** How long a signature that has been deleted may still count. What a digest holds never changes. */
const KEEP_MS = 10 * 60_000;
/** Enough for the Pods of one ReplicaSet, and short enough for an image that is signed a moment later. */
const KEEP_UNVERIFIED_MS = 2000;

/** Shared work outlives an asker who gives up, so that a slow registry's answer is there for the next attempt. */
const JOB_MS = 30_000;
/** So that one registry that hangs cannot use up the sockets and the memory of all. */
const MAX_JOBS_PER_HOST = 256;

const IMAGE_TOPICS = new Set(['digest', 'manifest', 'image', 'signature']);

export function createOutside(options: OutsideOptions = {}): Outside {
  const client = new RegistryClient(options);
  const cache = new AnswerCache();
  const jobs = new Map<string, number>();

  async function counted<T>(host: string, work: () => Promise<T>): Promise<T> {
    const running = jobs.get(host) ?? 0;
    if (running >= MAX_JOBS_PER_HOST) throw new Error(`${running} look-ups are already waiting for ${host}`);
    jobs.set(host, running + 1);
    try {
      return await work();
    } finally {
      const left = (jobs.get(host) ?? 1) - 1;
      if (left > 0) jobs.set(host, left);
      else jobs.delete(host);
    }
  }

  /** The rules are checked before the cache, which other configurations have filled too. */
  function job<T>(
    name: ImageName,
    asker: Asker,
    question: unknown[],
    work: (repository: Repository) => Promise<Kept<T>>,
  ): Promise<Kept<T>> {
    const { rules, signal } = asker;
    checkAllowed({ rules }, name.registry, name.registry, 'the registry is');
    return cache.get([name.registry, name.repository, ...question], signal, () =>
      counted(name.registry, () => work(new Repository(client, name, { rules, deadline: deadlineIn(JOB_MS) }))),
    );
  }

  /** A tag's digest is never kept: a tag that has just moved must not be pinned to, or judged by, its old image. */
  async function digestOf(name: ImageName, asker: Asker): Promise<string> {
    if (name.digest) return name.digest;
    const { tag = 'latest' } = name;
    const resolve = async (from: Repository): Promise<Kept<string>> => ({ answer: await from.resolve(tag), keepMs: 0 });
    const { answer: digest } = await job(name, asker, ['tag', tag], resolve);
    return (await job(name, asker, ['manifest', digest], (from) => keep(from.manifest(digest)))).answer.digest;
  }

  async function verified(
    name: ImageName,
    digest: string,
    { signer, predicateType }: OutsideQuestion<'signature'>,
    asker: Asker,
  ): Promise<Kept<Verification>> {
    const root = await trustedRootOf(options);
    // Policies that trust the same under other names share their results.
    const claim = { digest, signer: { ...signer, name: undefined }, predicateType };
    return job(signer.repository ? nameOf(signer.repository) : name, asker, [claim, root ?? null], async (from) => {
      const answer = await verifySignature(from, claim, root).catch((error: unknown) => {
        options.onVerification?.('error');
        throw error;
      });
      options.onVerification?.(answer.verified ? 'verified' : 'unverified');
      return { answer, keepMs: answer.verified ? KEEP_MS : KEEP_UNVERIFIED_MS };
    });
  }

  async function answer(question: OutsideQuestion, asker: Asker): Promise<OutsideReply> {
    if (question.topic === 'http' || question.topic === 'dns') {
      const { callHttp, lookUpHost } = await import('./web.ts');
      const { allowHttp = [], allowDns = [] } = options;
      return counted<OutsideReply>(hostOf(question), async () =>
        question.topic === 'http'
          ? { answer: await callHttp(question, allowHttp, asker.signal) }
          : { answer: await lookUpHost(question.host, allowDns) },
      );
    }
    // A member of a later release may know more topics.
    if (!IMAGE_TOPICS.has(question.topic)) throw new Error(`this dispatcher cannot look up ${question.topic}`);
    const name = nameOf(question.image);
    const digest = await digestOf(name, asker);
    const reply = await byDigest(name, digest, question, asker);
    return name.digest ? reply : { answer: reply.answer };
  }

  async function byDigest(
    name: ImageName,
    digest: string,
    question: OutsideQuestion<'digest' | 'manifest' | 'image' | 'signature'>,
    asker: Asker,
  ): Promise<Extract<OutsideReply, { answer: unknown }>> {
    if (question.topic === 'signature') return verified(name, digest, question, asker);
    const { answer: top, keepMs } = await job(name, asker, ['manifest', digest], (from) => keep(from.manifest(digest)));
    if (question.topic === 'image') return job(name, asker, ['image', digest], (from) => keep(readImage(from, top)));
    return { answer: question.topic === 'digest' ? digest : top.document, keepMs };
  }

  return {
    askerFor(registries) {
      const rules = hostRules(options.allowRegistry ?? [], registries);
      const ask = async (question: OutsideQuestion, timeoutMs: number): Promise<OutsideReply> => {
        const signal = AbortSignal.timeout(Math.max(0, Math.floor(timeoutMs)));
        try {
          return await abortable(answer(question, { rules, signal }), signal);
        } catch (error) {
          if (error instanceof Refusal) return { refused: error.message };
          throw signal.aborted ? new Error(`${hostOf(question)} did not answer within ${timeoutMs} ms`) : error;
        }
      };
      return ask as AskOutside;
    },
  };
}

/** Sigstore's libraries are loaded with the first signature. */
export const verifySignature: typeof verify = async (...args) =>
  (await import('./signatures/verify.ts')).verify(...args);

const keep = async <T>(answer: Promise<T>): Promise<Kept<T>> => ({ answer: await answer, keepMs: KEEP_MS });

function nameOf(image: string): ImageName {
  const name = parseImageName(image);
  if (!name || !URL.canParse(`https://${name.registry}`)) throw new Refusal('that is not a valid name of an image');
  return name;
}

function hostOf(question: OutsideQuestion): string {
  if (question.topic === 'dns') return 'the resolver';
  if (question.topic === 'http') return URL.canParse(question.url) ? new URL(question.url).host : '';
  return nameOf(question.image).registry;
}
