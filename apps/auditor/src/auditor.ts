import { compileAudit, type AuditPolicies } from '@usher/audit';
import { readsOf } from '@usher/dialects';
import { fleetFlags, joinFleet, outsidePort, wasmPort, type FleetOptions } from '@usher/fleet';
import {
  accessCluster,
  clusterFlags,
  clusterObjectsFlag,
  CommandError,
  inventoryFlags,
  parseCount,
  parseDuration,
  registrationFlags,
  type ClusterAccessOptions,
  type Service,
  type ServiceContext,
  type ServiceDefinition,
} from '@usher/service';
import { Option, type Command } from 'commander';
import { leadAudit, type LeaderOptions } from './leader.ts';

export interface AuditorOptions extends FleetOptions, ClusterAccessOptions, LeaderOptions {
  audit?: boolean;
}

interface Loaded {
  /** Undefined while the cluster's own policies are unknown: a scan would remove their results. */
  readonly policies: AuditPolicies | undefined;
  /** Lets go of the kinds that they look up. */
  release(): void;
}

/** A longer timer would fire at once. */
const LONGEST_INTERVAL_MS = 24 * 24 * 3_600_000;

function auditFlags(command: Command): void {
  command
    .addOption(
      new Option('--audit-interval <duration>', 'the time between scans of all stored objects')
        .argParser(parseDuration)
        .default(3_600_000, '1h'),
    )
    .option('--audit-write-rate <count>', 'the most reports that are written in a second', parseCount, 20);
}

export const auditor: ServiceDefinition<AuditorOptions> = {
  role: 'auditor',
  flags: [fleetFlags, clusterFlags, clusterObjectsFlag, inventoryFlags, registrationFlags, auditFlags],
  create,
};

/** For a command that runs several services. */
export const optionalAuditor: ServiceDefinition<AuditorOptions> = {
  ...auditor,
  flags: [...auditor.flags, (command) => void command.option('--audit', 'keep a PolicyReport for each stored object')],
  isWanted: ({ audit }) => audit === true,
};

async function create(context: ServiceContext, options: AuditorOptions): Promise<Service> {
  if (!options.kubeconfig && !options.inCluster) throw new CommandError('an audit needs --kubeconfig or --in-cluster');
  if (options.auditInterval < 1000 || options.auditInterval > LONGEST_INTERVAL_MS)
    throw new CommandError('--audit-interval must be from 1s to 24d');
  const { bus, health } = context;
  const cluster = await accessCluster(context, options);
  const view = cluster.view();
  const leader = leadAudit(context, cluster.client as NonNullable<typeof cluster.client>, view, options);

  const member = joinFleet<Loaded>(context, options, ['tries-candidates'], {
    async compile({ configuration, version }) {
      if (configuration.api?.state === 'unloaded') return { policies: undefined, release() {} };
      const policies = await compileAudit(configuration, version, {
        cluster: view,
        inventory: cluster.inventory,
        clock: Date.now,
        callWasm: wasmPort(bus, version),
        outside: outsidePort(bus, version),
      });
      return { policies, release: await cluster.hold(readsOf(configuration, 'evaluator')) };
    },
    dispose: ({ release }) => release(),
    activated({ policies }) {
      leader.setLive(policies);
      health.notice('audit-passes-over', () =>
        policies?.passedOver.map(({ name, reason }) => `${name} is not audited: ${reason}`),
      );
    },
    candidateChanged: (candidate) => leader.setCandidate(candidate?.compiled.policies),
    details: leader.details,
  });

  return {
    start: () => member.start(),
    unready: () => member.unready(),
    async stop() {
      await leader.stop();
      await member.stop();
      await cluster.close();
    },
  };
}
