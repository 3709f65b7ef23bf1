# Prometheus rules for Usher. They sum what is scraped, so scrape each count once: see UsherCountedTwice.
# kube-apiserver has metrics of the same names as Usher's apiserver_* ones, which the joins below leave out.
groups:
  - name: usher
    rules:
      - alert: UsherDown
        expr: absent(usher_config_info{role="evaluator"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No evaluator has a configuration, or none can be scraped.
          action: >-
            The cluster may be refusing writes. Read /readyz and the log of an evaluator or of usher serve.
            Invalid files stop a start, and usher lint names them.

      # The kinds that are left out have alerts of their own, below.
      - alert: UsherUnhealthy
        expr: max by (namespace, kind) (usher_fleet_problems{kind!~"drift|stale|lost|uncovered-rule"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The fleet has a problem of the kind {{ $labels.kind }}.
          action: The console and usher status say what it is, and which member has it.

      # A ConfigMap reaches each node within about two minutes, and until then a standby watcher drifts.
      - alert: UsherDrift
        expr: max by (namespace) (usher_config_drift) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A member runs or holds other content than the live version.
          action: >-
            The console and usher status name the member and the reason. After usher activate,
            bring the files in line with the live version.

      - alert: UsherReloadFailing
        expr: max by (namespace, member) (usher_config_reload_failing) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The files of {{ $labels.member }} are not in force.
          action: >-
            The last good version still serves, but this process could not start again. Fix or revert the edit
            before it restarts. The console has the first error, and usher lint all of them.

      - alert: UsherMemberStale
        expr: max by (namespace, member) (usher_config_stale) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.member }} serves a version that it cannot confirm as live.'
          action: >-
            It misses swaps, and its webhooks and Wasm policies follow their failurePolicy. Check NATS,
            and look in the member's log for a refused password, certificate or signature.

      - alert: UsherMemberLost
        expr: max by (namespace, member) (usher_fleet_member_info{state="lost"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.member }} went silent without leaving.'
          action: >-
            See whether it was killed, as for lack of memory. If it still runs, it is cut off from NATS
            and may be answering from an old version.

      - record: usher:failed_open:total
        expr: label_replace(apiserver_admission_webhook_fail_open_count and on (job, instance) usher_config_info, "hook", "$1", "name", "(.*)")
        labels: { kind: webhook }
      - record: usher:failed_open:total
        expr: label_replace(apiserver_authorization_webhook_evaluations_fail_open_total and on (job, instance) usher_config_info, "hook", "$1", "name", "(.*)")
        labels: { kind: authorizer }
      - record: usher:failed_open:total
        expr: label_replace(apiserver_validating_admission_policy_check_total{enforcement_action="allow", error_type!="no_error"} and on (job, instance) usher_config_info, "hook", "$1", "policy", "(.*)")
        labels: { kind: policy }
      - record: usher:failed_open:total
        expr: label_replace(usher_wasm_policy_duration_seconds_count{result="failed-open"}, "hook", "$1", "policy", "(.*)")
        labels: { kind: Wasm policy }

      # A series appears with its first event, which increase() alone would miss.
      - alert: UsherFailingOpen
        expr: >-
          sum by (namespace, kind, hook) (
            increase(usher:failed_open:total[10m]) > 0
            or (usher:failed_open:total unless usher:failed_open:total offset 10m)
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.hook }} failed, and requests passed without it.
          action: >-
            Find the cause in the evaluators' log, or for a policy with usher check --explain. Then audit
            what was admitted meanwhile with usher check --kubeconfig.

      - alert: UsherSlowReviews
        expr: histogram_quantile(0.99, sum by (namespace, route, le) (rate(usher_request_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One review in a hundred on {{ $labels.route }} takes more than 250 ms.
          action: >-
            The console has each policy's and webhook's mean time. If none stands out,
            the evaluators lack CPU: add replicas, and remove any CPU limit.

      - alert: UsherRefusingReviews
        expr: >-
          sum by (namespace) (rate(usher_requests_total{code=~"429|5.."}[5m]))
          / sum by (namespace) (rate(usher_requests_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: More than one review in a hundred gets no verdict.
          action: >-
            For 429, add evaluators or find the slow webhook. For 503, read the evaluators' /readyz.
            For 500, their log has the cause.

      - alert: UsherCertificateExpiring
        expr: min by (namespace) (usher_tls_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: critical }
        annotations:
          summary: A serving certificate expires within two weeks.
          action: >-
            Once it has, kube-apiserver cannot call Usher. Run usher certs renew, or check cert-manager.
            If the files are new already, the log says why they were refused.

      - alert: UsherPolicyNotRegistered
        expr: max by (namespace) (usher_registration_uncovered_rules) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: kube-apiserver does not send Usher some requests that a policy matches.
          action: The watcher's log names the rules. Upgrade the Helm release, or apply usher registration again.

      - alert: UsherApiPoliciesOutOfSync
        expr: min by (namespace) (usher_api_policies_synced) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The watcher cannot follow the policies that are stored in the cluster.
          action: Its log names the request that fails. Most often its role lacks list and watch on a parameter kind.

      - alert: UsherExceptionExpiring
        expr: min by (namespace, exception) (usher_exception_expiry_timestamp_seconds) - time() < 7 * 86400 > 0
        labels: { severity: info }
        annotations:
          summary: The exception {{ $labels.exception }} expires within a week.
          action: Have its team mend what it excuses, or give it a later expires. usher_excepted_total shows if it is used.

      - alert: UsherCountedTwice
        expr: count by (namespace, role) (count by (namespace, role, member) (usher_config_info) > 1)
        for: 15m
        labels: { severity: info }
        annotations:
          summary: Each {{ $labels.role }} is scraped more than once, so sums are too high.
          action: >-
            The aggregator repeats its members' metrics. Keep only its own, as deploy/compose/prometheus.yaml does,
            or scrape one aggregator and no member.
