# promtool test rules deploy/alerts.test.yaml
# Each check lists every alert that fires, so a case also shows that the others stay quiet.
rule_files: [helm/usher/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: No evaluator has a configuration
    interval: 1m
    input_series:
      - { series: 'usher_config_info{instance="a", member="e1", role="evaluator"}', values: 1x9 stale }
    promql_expr_test:
      - expr: &firing count by (alertname, member, role, route, kind, hook) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - { labels: '{alertname="UsherDown", role="evaluator"}', value: 1 }

  - name: Drift that outlasts the spread of a ConfigMap
    interval: 1m
    input_series:
      - &evaluator { series: 'usher_config_info{instance="a", member="e1", role="evaluator"}', values: 1x60 }
      - { series: 'usher_config_drift', values: 1x3 0x5 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="UsherDrift"}', value: 1 }

  - name: Files that stay invalid
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_config_reload_failing{member="w1"}', values: 0x4 1x9 0x9 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="UsherReloadFailing", member="w1"}', value: 1 }
      - { expr: *firing, eval_time: 16m, exp_samples: [] }

  - name: A member cut off from NATS
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_config_stale{member="e1"}', values: 0 1 0x2 1x9 }
      - { series: 'usher_config_stale{member="e2"}', values: 0x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="UsherMemberStale", member="e1"}', value: 1 }

  - name: A member that went silent
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_fleet_member_info{member="e1", state="current"}', values: 1x9 }
      - { series: 'usher_fleet_member_info{member="e2", state="lost"}', values: _x5 1 1 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="UsherMemberLost", member="e2"}', value: 1 }

  - name: A hook's first failure and a later one, but not kube-apiserver's own or a denial
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'apiserver_admission_webhook_fail_open_count{instance="a", name="w"}', values: _x5 1x19 2x20 }
      - { series: 'apiserver_admission_webhook_fail_open_count{instance="kube-apiserver", name="other"}', values: 0+1x60 }
      - { series: 'apiserver_authorization_webhook_evaluations_fail_open_total{instance="a", name="z"}', values: _x5 1x60 }
      - { series: 'apiserver_validating_admission_policy_check_total{instance="a", policy="p", enforcement_action="allow", error_type="invalid_error"}', values: _x5 1x60 }
      - { series: 'apiserver_validating_admission_policy_check_total{instance="a", policy="q", enforcement_action="deny", error_type="no_error"}', values: 0+1x60 }
      - { series: 'usher_wasm_policy_duration_seconds_count{instance="a", policy="m", result="failed-open"}', values: _x5 1x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="UsherFailingOpen", kind="webhook", hook="w"}', value: 1 }
          - { labels: '{alertname="UsherFailingOpen", kind="authorizer", hook="z"}', value: 1 }
          - { labels: '{alertname="UsherFailingOpen", kind="policy", hook="p"}', value: 1 }
          - { labels: '{alertname="UsherFailingOpen", kind="Wasm policy", hook="m"}', value: 1 }
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - { labels: '{alertname="UsherFailingOpen", kind="webhook", hook="w"}', value: 1 }

  - name: Two slow reviews in a hundred, but not one in a thousand
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_request_duration_seconds_bucket{route="/validate", le="0.25"}', values: 0+980x20 }
      - { series: 'usher_request_duration_seconds_bucket{route="/validate", le="1"}', values: 0+1000x20 }
      - { series: 'usher_request_duration_seconds_bucket{route="/validate", le="+Inf"}', values: 0+1000x20 }
      - { series: 'usher_request_duration_seconds_bucket{route="/mutate", le="0.25"}', values: 0+999x20 }
      - { series: 'usher_request_duration_seconds_bucket{route="/mutate", le="1"}', values: 0+1000x20 }
      - { series: 'usher_request_duration_seconds_bucket{route="/mutate", le="+Inf"}', values: 0+1000x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="UsherSlowReviews", route="/validate"}', value: 1 }

  - name: Reviews without a verdict
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_requests_total{code="200"}', values: 0+1000x30 }
      - { series: 'usher_requests_total{code="503"}', values: 0+1x10 110+100x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="UsherRefusingReviews"}', value: 1 }

  - name: A certificate that has two weeks and ten minutes left at first
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_tls_certificate_expiry_timestamp_seconds', values: 1210200x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="UsherCertificateExpiring"}', value: 1 }

  - name: A policy that the registration leaves out
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_registration_uncovered_rules', values: 0x4 2x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="UsherPolicyNotRegistered"}', value: 1 }

  - name: The cluster's policies cannot be followed
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_api_policies_synced', values: 1x9 0x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="UsherApiPoliciesOutOfSync"}', value: 1 }

  - name: A member and the aggregator that repeats it are both scraped
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_config_info{instance="aggregator", member="e1", role="evaluator"}', values: 1x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="UsherCountedTwice", role="evaluator"}', value: 1 }

  - name: A role that stays missing, beside a problem that has an alert of its own
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_fleet_problems{kind="missing-role"}', values: 0 1 0x2 1x5 0x9 }
      - { series: 'usher_fleet_problems{kind="drift"}', values: 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="UsherUnhealthy", kind="missing-role"}', value: 1 }
      - { expr: *firing, eval_time: 12m, exp_samples: [] }

  - name: An exception's last week
    interval: 1m
    input_series:
      - *evaluator
      - { series: 'usher_exception_expiry_timestamp_seconds{exception="far"}', values: 999999x20 }
      - { series: 'usher_exception_expiry_timestamp_seconds{exception="near"}', values: 605100x20 }
      - { series: 'usher_exception_expiry_timestamp_seconds{exception="past"}', values: 60x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="UsherExceptionExpiring"}', value: 1 }
