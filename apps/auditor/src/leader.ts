import type { ClusterView } from '@usher/api';
import { Audit, describeAudit, judgeBy, type AuditPolicies, type AuditStatus, type Judge } from '@usher/audit';
import type { Json } from '@usher/json';
import { standForLease, type ApiClient, type Candidacy } from '@usher/kube';
import { auditLeaseName, exemptionsIn, followRegistration, type NamespaceExemptions } from '@usher/registration';
import { ownNamespace, type ClusterOptions, type RegistrationOptions, type ServiceContext } from '@usher/service';
import { auditMetrics } from './metrics.ts';

export interface LeaderOptions extends ClusterOptions, RegistrationOptions {
  auditInterval: number;
  auditWriteRate: number;
}

/** Runs the audit while this member has both a version and the Lease. */
export interface AuditLeader {
  setLive(policies: AuditPolicies | undefined): void;
  setCandidate(policies: AuditPolicies | undefined): void;
  details(): Json;
  stop(): Promise<void>;
}

/** Outside a Pod, Usher's own namespace may not exist. */
const FALLBACK_NAMESPACE = 'kube-system';
const MAX_LISTED = 100;

export function leadAudit(
  context: ServiceContext,
  client: ApiClient,
  view: ClusterView,
  options: LeaderOptions,
): AuditLeader {
  const { id, instance, log, health } = context;
  const lease = {
    namespace: ownNamespace(options) ?? FALLBACK_NAMESPACE,
    name: auditLeaseName(options.registrationName),
    holder: `${id}_${instance}`,
  };
  let live: AuditPolicies | undefined;
  let candidate: AuditPolicies | undefined;
  let exemptions: NamespaceExemptions | undefined;
  let candidacy: Candidacy | undefined;
  let term: AbortSignal | undefined;
  let running: { audit: Audit; ending: AbortController } | undefined;
  let ended: Promise<unknown> = Promise.resolve();
  let stopped = false;

  const registration = followRegistration(client, options, () => {
    const now = registration.registered ? exemptionsIn(registration.registered) : exemptions;
    // The first scan waits for the first answer, or each report in an exempt namespace would be written twice.
    if (running && now?.key === exemptions?.key) return;
    exemptions = now;
    update();
  });

  function status(): AuditStatus | undefined {
    if (!running || !live) return undefined;
    const { audit } = running;
    const passedOver = live.passedOver.slice(0, MAX_LISTED);
    return {
      auditor: id,
      version: live.version,
      candidate: candidate?.version,
      passedOver,
      ...audit.progress(),
      ...audit.tally(),
    };
  }

  const metrics = auditMetrics(context, status);

  function judge(policies: AuditPolicies): Judge {
    return judgeBy(policies, candidate, async (name) => exemptions?.covers(name, await view.namespace(name)) ?? false);
  }

  function update(): void {
    if (live && !stopped) candidacy ??= standForLease(client, { ...lease, lead });
    if (!live || !term || term.aborted) {
      running?.ending.abort();
      running = undefined;
    } else if (running) running.audit.rescan(judge(live));
    else if (registration.registered || registration.failure) begin(live);
  }

  function begin(policies: AuditPolicies): void {
    const ending = new AbortController();
    const audit = new Audit(
      client,
      judge(policies),
      {
        intervalMs: options.auditInterval,
        writesPerSecond: options.auditWriteRate,
        wrote: metrics.wrote,
        finished(scan) {
          metrics.finished(scan);
          log.info(scan, 'the audit has scanned the stored objects');
        },
      },
      ending.signal,
    );
    running = { audit, ending };
    ended = Promise.all([ended, audit.stopped]);
  }

  function lead(signal: AbortSignal): void {
    log.info({ lease: `${lease.namespace}/${lease.name}` }, 'leading the audit');
    term = signal;
    signal.addEventListener('abort', update);
    update();
  }

  health.watch('audit', () => [
    ...(candidacy?.failure ? [candidacy.failure] : []),
    ...(running?.audit.problems() ?? []),
  ]);
  health.notice('audit-progress', () => {
    const now = status();
    return now && describeAudit(now);
  });
  health.notice('candidate-audit', () => {
    const now = status();
    if (!now?.candidate) return undefined;
    return `${now.newlyFailing} stored objects would newly fail${now.scanning ? ', and the scan goes on' : ''}`;
  });

  return {
    setLive(policies) {
      live = policies;
      update();
    },
    setCandidate(policies) {
      if (policies === candidate) return;
      candidate = policies;
      update();
    },
    details: () => ({ audit: status() }) as unknown as Json,
    async stop() {
      stopped = true;
      await Promise.all([candidacy?.stop(), registration.stop()]);
      await ended;
    },
  };
}
