import { messageOf } from '@usher/basics';
import { startInformer, type ApiClient, type Informer } from '@usher/kube';
import type { Configuration } from '@usher/manifests';
import {
  describeGap,
  findGaps,
  hooksOf,
  readStaticRegistration,
  registeredIn,
  WEBHOOK_CONFIGURATIONS,
  type Registered,
} from '@usher/registration';
import type { ServiceContext } from '@usher/service';
import { Gauge } from 'prom-client';

export interface CoverageOptions {
  registrationName: string;
  staticRegistration?: string;
}

export interface Coverage {
  start(): void;
  setConfiguration(configuration: Configuration): void;
  stop(): Promise<void>;
}

/** Lets a swap go first, and both webhook configurations arrive. */
const DELAY_MS = 500;
const STATIC_POLL_MS = 10_000;
const MAX_LOGGED_GAPS = 20;

/** Reports each loaded rule that the registration does not cover, since such a policy silently never runs. */
export function watchCoverage(
  { id, log, registry, health }: ServiceContext,
  client: ApiClient | undefined,
  { registrationName: name, staticRegistration }: CoverageOptions,
): Coverage {
  const uncovered = new Gauge({
    name: 'usher_registration_uncovered_rules',
    help: 'Loaded rules whose requests kube-apiserver does not all send. Absent until the registration has been read.',
    labelNames: ['member'],
    registers: [registry],
  });
  let informers: Informer[] = [];
  let configuration: Configuration | undefined;
  let timer: NodeJS.Timeout | undefined;
  let poll: NodeJS.Timeout | undefined;
  let reported = '';
  let failing = false;

  function fail(error: unknown): void {
    if (!failing) log.warn({ cause: messageOf(error) }, 'cannot read the registration, so its coverage is unknown');
    const message = `cannot read the registration, so its coverage is unknown: ${messageOf(error)}`;
    // A watch can recover without a change, and so without a check.
    health.watch('registration', () =>
      staticRegistration || informers.some(({ failure }) => failure) ? message : undefined,
    );
    failing = true;
  }

  async function read(): Promise<Registered | undefined> {
    if (staticRegistration) return readStaticRegistration(staticRegistration, name);
    const isKnown = informers.length > 0 && informers.every(({ synced, failure }) => synced && !failure);
    return isKnown ? registeredIn(informers.flatMap((informer) => informer.list())) : undefined;
  }

  async function check(): Promise<void> {
    timer = undefined;
    const registered = await read();
    if (!registered || !configuration) return;
    failing = false;
    health.set('registration', undefined);
    const gaps = findGaps(hooksOf(configuration), registered).map(describeGap);
    uncovered.set({ member: id }, gaps.length);
    health.set(
      'uncovered-rule',
      gaps.map((gap) => `the registration "${name}" does not cover every rule: ${gap}`),
    );
    if (gaps.join() === reported) return;
    reported = gaps.join();
    const details = { registration: name, count: gaps.length, gaps: gaps.slice(0, MAX_LOGGED_GAPS) };
    if (gaps.length > 0)
      log.warn(details, 'the registration does not cover every rule; apply "usher registration" again');
    else log.info({ registration: name }, 'the registration covers every rule');
  }

  function schedule(): void {
    timer ??= setTimeout(() => void check().catch(fail), DELAY_MS).unref();
  }

  return {
    start() {
      const options = { fieldSelector: `metadata.name=${name}`, onChange: schedule, onError: fail };
      if (staticRegistration) poll = setInterval(schedule, STATIC_POLL_MS);
      else if (client) informers = WEBHOOK_CONFIGURATIONS.map((resource) => startInformer(client, resource, options));
      schedule();
    },
    setConfiguration(loaded) {
      configuration = loaded;
      schedule();
    },
    async stop() {
      clearInterval(poll);
      clearTimeout(timer);
      await Promise.all(informers.map((informer) => informer.stop()));
    },
  };
}
