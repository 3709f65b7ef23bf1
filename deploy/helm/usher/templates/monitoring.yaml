{{- $name := include "usher.name" . }}
{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "usher.metadata" (list . $name "") }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "usher.selector" (list . "") | nindent 6 }}
  podMetricsEndpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ $name }}.{{ .Release.Namespace }}.svc
        ca:
          secret: { name: {{ include "usher.tlsSecret" . }}, key: ca.crt }
    {{- if eq .Values.shape "fleet" }}
    - port: http
    - port: status
      # The aggregator repeats its members' metrics, which are scraped above. Only its own are kept.
      metricRelabelings:
        - sourceLabels: [__name__]
          regex: usher_config_drift|usher_fleet_.*|usher_tls_.*|process_.*|nodejs_.*
          action: keep
    {{- end }}
{{- end }}
{{- if $monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "usher.metadata" (list . $name "") }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "usher.metadata" (list . (printf "%s-dashboard" $name) "") }}
    grafana_dashboard: '1'
data:
  usher.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
