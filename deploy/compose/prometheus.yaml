global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [/etc/prometheus/alerts.yaml]

scrape_configs:
  - job_name: usher
    static_configs:
      - targets: ['evaluator:8443', 'watcher:8444', 'dispatcher:8445', 'sandbox:8446']
  - job_name: usher-aggregator
    static_configs:
      - targets: ['aggregator:8447']
    # The aggregator repeats its members' metrics, which are scraped above. Only its own are kept.
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: usher_config_drift|usher_fleet_.*|usher_tls_.*|process_.*|nodejs_.*
        action: keep
