import { keepDecisionStream, retentionFlags, type RetentionOptions } from '@usher/decisions';
import { missingParameters } from '@usher/dialects/kubernetes';
import {
  controllerHashes,
  createReloadMetrics,
  ORIGINS,
  packSnapshot,
  Publisher,
  rolloutFlags,
  signingKeyFlag,
  stateDirFlag,
  verifyKeyFlag,
  type PublisherOptions,
} from '@usher/fleet';
import { formatProblem, type Problem } from '@usher/manifests';
import {
  clusterFlags,
  clusterObjectsFlag,
  CommandError,
  configurationFlags,
  registrationFlags,
  type ConfigurationOptions,
  type Service,
  moduleFlags,
  registryFlags,
  type ServiceContext,
  type ServiceDefinition,
} from '@usher/service';
import { findUnreadPolicies, refusePipes, renderProblems } from '@usher/sources';
import type { ModuleSettings } from '@usher/wasm';
import { Counter, Gauge } from 'prom-client';
import { clusterWatchFlags, openClusterWatch, type ClusterWatchOptions } from './cluster/index.ts';
import { keepingFlags } from './cluster/registration.ts';
import { doubtEmptySources } from './empty-sources.ts';
import { FileSource } from './file-source.ts';
import type { Content, Load } from './load.ts';
import { rulesBeyondLive } from './new-rules.ts';

export type WatcherOptions = ConfigurationOptions &
  ModuleSettings &
  ClusterWatchOptions &
  PublisherOptions &
  RetentionOptions;

/** A generated file can have thousands of problems. `usher lint` lists them all. */
const MAX_LOGGED_PROBLEMS = 20;

const describe = (problems: readonly Problem[]): string[] => problems.slice(0, MAX_LOGGED_PROBLEMS).map(formatProblem);

function summarise(errors: readonly Problem[]): string {
  const more = errors.length > 1 ? ` (and ${errors.length - 1} more)` : '';
  return `${describe(errors)[0]?.slice(0, 2000)}${more}`;
}

function checkOptions(options: WatcherOptions): void {
  if (
    !options.policies &&
    !options.manifests &&
    !options.admissionControlConfigFile &&
    !options.authorizationConfig &&
    !options.apiPolicies
  ) {
    throw new CommandError(
      'nothing to load: give --policies, --manifests, --admission-control-config-file, --authorization-config or --api-policies',
    );
  }
  if (options.promoteAfter !== undefined && options.rollout !== 'shadow') {
    throw new CommandError('--promote-after needs --rollout shadow');
  }
  if (options.promoteMinReviews !== undefined && options.promoteAfter === undefined) {
    throw new CommandError('--promote-min-reviews needs --promote-after');
  }
  if (options.verifyKeyFile && !options.signingKeyFile) {
    throw new CommandError('a watcher with --verify-key-file needs --signing-key-file too');
  }
}

async function createWatcher(context: ServiceContext, options: WatcherOptions): Promise<Service> {
  checkOptions(options);
  await refusePipes(options).catch((error: Error) => Promise.reject(new CommandError(error.message)));
  const { id, bus, log, embedded, registry, health } = context;
  if (embedded && options.rollout === 'shadow' && !options.stateDir) {
    log.warn('without --state-dir, a restart puts the files in force, even if they are only the candidate');
  }
  const reloads = createReloadMetrics(context);
  const failures = new Counter({
    name: 'usher_config_reload_failures_total',
    help: 'Edits that did not go live because they were invalid or a member refused them.',
    registers: [registry],
  });
  const failing = new Gauge({
    name: 'usher_config_reload_failing',
    help: "Whether the watcher's files are invalid or refused at present.",
    labelNames: ['member'],
    registers: [registry],
    collect: () => void failing.set({ member: id }, Number(publisher.problem !== undefined)),
  });

  const publisher = new Publisher(context, options, (refused, live) => {
    const before = live && controllerHashes(live.configuration);
    const changed = [...controllerHashes(refused.configuration)].filter(([name, hash]) => before?.get(name) !== hash);
    reloads.failed(changed.map(([name]) => name));
    failures.inc();
  });

  const cluster = await openClusterWatch(context, options, publisher);

  if (!options.kubeconfig && !options.inCluster && !options.staticRegistration) {
    publisher.onVersions((versions) => {
      const notes = rulesBeyondLive(versions);
      health.notice('candidate-rules', () => notes);
    });
  }

  const objectionTo = doubtEmptySources();

  function publish({ configuration, modules }: Content, empty: Load['empty']): void {
    const api = options.apiPolicies ? ({ state: 'unloaded' } as const) : undefined;
    publisher.offer(
      packSnapshot({ ...configuration, ...(api && { api }) }, modules),
      objectionTo(empty, configuration),
    );
    health.notice('empty-source', () => empty.map((source) => `${source} holds no file, so no policy comes from it`));
    const hasOnlyFiles = !options.kubeconfig && !options.inCluster && !options.clusterObjects;
    const missing = hasOnlyFiles ? missingParameters(configuration) : [];
    if (missing.length) log.warn({ problems: missing }, 'some bindings find no parameters');
  }

  let lastPositions: Load['positions'] | undefined;
  const stopAnswering = bus.serve(ORIGINS, async ({ object }) => ({
    file: object && (await lastPositions?.())?.(object),
    gaps: cluster.gaps(),
  }));

  function onLoad({ content, errors, warnings, failed, empty, positions }: Load): void {
    if (content) lastPositions = positions;
    if (warnings.length) log.warn({ problems: describe(warnings) }, 'the files have warnings');
    publisher.setProblem(content ? undefined : summarise(errors));
    if (content) return publish(content, empty);
    log.error({ problems: describe(errors) }, 'the files are invalid, so the last good configuration stays in force');
    reloads.failed(failed);
    failures.inc();
  }

  const stopKeeping = keepDecisionStream(context, options);
  const files = new FileSource({ ...options, credentialsElsewhere: !embedded }, log, {
    onLoad,
    onRevision: (revision) => publisher.setRevision(revision),
  });

  return {
    async start() {
      const [load, hasState] = await Promise.all([files.start(), publisher.restore()]);
      if (!load.content && !hasState) {
        const problems = renderProblems([...load.errors]);
        throw new CommandError(`the configuration is invalid\n${problems}`, load.unreadable ? 2 : 1);
      }
      onLoad({ ...load, warnings: [...(await findUnreadPolicies(options)), ...load.warnings] });
      await cluster.start();
      const started = publisher.start();
      // In one process, nobody else will ever publish, and nothing can be served.
      const refusal = embedded ? await started : undefined;
      if (refusal) throw new CommandError(`the ${refusal.role} refused the configuration: ${refusal.reason}`, 1);
      files.follow();
    },
    unready: () => publisher.unready(),
    async stop() {
      stopKeeping();
      await stopAnswering();
      await Promise.all([files.stop(), cluster.stop()]);
      await publisher.stop();
    },
  };
}

export const watcher: ServiceDefinition<WatcherOptions> = {
  role: 'watcher',
  keepsStores: true,
  flags: [
    configurationFlags,
    clusterFlags,
    clusterObjectsFlag,
    clusterWatchFlags,
    rolloutFlags,
    registryFlags,
    moduleFlags,
    registrationFlags,
    keepingFlags,
    stateDirFlag,
    signingKeyFlag,
    verifyKeyFlag,
    retentionFlags,
  ],
  create: createWatcher,
};
