// A watcher's care of the registration: it reports what is not covered and, if asked to, keeps it in step.
import type { Origins, Publisher } from '@usher/fleet';
import type { ApiClient } from '@usher/kube';
import {
  DEFAULT_NAMESPACE,
  exemptionsFrom,
  followRegistration,
  registeredIn,
  RegistrationKeeper,
  separateAdditions,
  type Endpoint,
  type Registered,
  type Target,
} from '@usher/registration';
import {
  CommandError,
  exemptionFlags,
  ownNamespace,
  parseServiceName,
  parseWebhookUrl,
  readCaBundle,
  type ClusterOptions,
  type ExemptionOptions,
  type RegistrationOptions,
  type ServiceContext,
  type ServiceName,
} from '@usher/service';
import { Option, type Command } from 'commander';
import { Counter } from 'prom-client';
import { watchAuthorizers } from './authorizers.ts';
import { watchCoverage } from './coverage.ts';

export interface KeepingOptions extends RegistrationOptions, ExemptionOptions, ClusterOptions {
  manageRegistration?: boolean;
  registrationUrl?: string;
  registrationService?: ServiceName;
  registrationCaFile?: string;
  authorizationRegistration?: string;
  tlsCertFile?: string;
  insecureHttp?: boolean;
}

export function keepingFlags(command: Command): void {
  const url = new Option('--registration-url <url>', 'where kube-apiserver then reaches the evaluators');
  command
    .option(
      '--authorization-registration <file>',
      "kube-apiserver's AuthorizationConfiguration, to report when it is stale",
    )
    .option('--manage-registration', 'keep the two webhook configurations in step with the policies')
    .addOption(url.argParser(parseWebhookUrl).conflicts('registrationService'))
    .option('--registration-service <[namespace/]name[:port]>', 'or their Service', parseServiceName)
    .option('--registration-ca-file <file>', 'the CA of their certificate (default: the one that is registered)');
  exemptionFlags(command);
}

/** Undefined without `--manage-registration`. */
function targetFrom(options: KeepingOptions, embedded: boolean): (() => Target) | undefined {
  const { registrationName: name, registrationUrl: url, registrationService: service, registrationCaFile } = options;
  if (!options.manageRegistration) {
    const given = url ?? service ?? registrationCaFile ?? options.exemptNamespace ?? options.exemptUser;
    if (!given && options.defaultExemptions) return undefined;
    throw new CommandError(
      "the registration's address, CA and exemptions have no effect without --manage-registration",
    );
  }
  if (!options.kubeconfig && !options.inCluster)
    throw new CommandError('--manage-registration needs --kubeconfig or --in-cluster');
  if (options.staticRegistration) throw new CommandError('a static registration cannot be managed');
  if (embedded && !options.tlsCertFile && !options.insecureHttp)
    throw new CommandError(
      '--manage-registration needs --tls-cert-file: kube-apiserver would not trust a self-signed pair',
    );
  const namespace = service?.namespace ?? ownNamespace(options) ?? DEFAULT_NAMESPACE;
  const endpoint: Endpoint | undefined = url ? { url } : service && { service: { ...service, namespace } };
  if (!endpoint) throw new CommandError('--manage-registration needs --registration-url or --registration-service');
  const exemptions = exemptionsFrom(options, namespace);
  const read = (): string | undefined => registrationCaFile && readCaBundle(registrationCaFile);
  read();
  return () => ({ name, endpoint, exemptions, caBundle: read() });
}

export function watchRegistration(
  context: ServiceContext,
  client: ApiClient | undefined,
  options: KeepingOptions,
  publisher: Pick<Publisher, 'leads' | 'onVersions' | 'beforeCommit'>,
): { gaps(): Origins['gaps']; stop(): Promise<void> } {
  const { embedded, health, log, registry } = context;
  const target = targetFrom(options, embedded);
  const exempt = target?.().exemptions.namespaces;
  const registration = followRegistration(client, options, () => coverage.check());
  const separated = (): ReturnType<typeof separateAdditions> | undefined =>
    exempt && registration.objects && separateAdditions(registration.objects, exempt);
  // What a provider excludes from a managed registration cannot be mended, so it is a notice and no gap.
  const registered = (): Registered | undefined => {
    const own = separated()?.own;
    return own ? registeredIn(own) : registration.registered;
  };
  const coverage = watchCoverage(context, options.registrationName, registered);
  const authorizers = watchAuthorizers(health, options);
  health.watch(
    'registration',
    () => registration.failure && `cannot read the registration, so its coverage is unknown: ${registration.failure}`,
  );

  const keeper =
    client &&
    target &&
    new RegistrationKeeper({ client, registration, target, leads: () => publisher.leads, wrote: noteWrites() });
  if (keeper) {
    publisher.beforeCommit((snapshot) => keeper.widen(snapshot));
    health.watch('managed-registration', () => keeper.problem);
    health.notice('registration-selector', () =>
      separated()?.additions.map(
        (each) => `something else has limited the registration to the namespaces with ${each}`,
      ),
    );
  }
  publisher.onVersions(({ live, candidate }) => {
    if (!live) return;
    coverage.setVersions(live.configuration, candidate?.configuration);
    authorizers.setLive(live.configuration);
    keeper?.setVersions(live, candidate);
  });

  function noteWrites(): (kind: string, cause: string) => void {
    const writes = new Counter({
      name: 'usher_registration_writes_total',
      help: 'Writes of a managed webhook configuration, for a change or to repair an edit.',
      labelNames: ['cause'],
      registers: [registry],
    });
    for (const cause of ['change', 'repair']) writes.inc({ cause }, 0);
    return (kind, cause) => {
      writes.inc({ cause });
      log.info({ kind, cause }, 'wrote the registration');
    };
  }

  return {
    gaps: () => (registration.failure ? undefined : coverage.gaps()),
    async stop() {
      coverage.stop();
      authorizers.stop();
      await Promise.all([keeper?.stop(), registration.stop()]);
    },
  };
}
