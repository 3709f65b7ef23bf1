{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $role := splitList " " (include "usher.roles" .) }}
{{- $port := (include "usher.settings" (list $ $role) | fromJson).port }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "usher.metadata" (list $ (include "usher.roleName" (list $ $role)) $role) }}
spec:
  podSelector:
    matchLabels: {{- include "usher.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- if has $role (list "serve" "evaluator") }}
    - ports: [{ port: {{ $port }} }]
      {{- with $policy.reviewsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- with $policy.monitoringFrom }}
    - ports: [{ port: {{ $port }} }]
      from: {{ toJson . }}
    {{- end }}
  egress:
    {{- if has $role (list "serve" "dispatcher") }}
    # It calls whatever webhooks the manifests name.
    - {}
    {{- else }}
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- if $.Values.nats.url }}
    - ports:
        {{- range splitList "," $.Values.nats.url }}
        - port: {{ regexFind ":\\d+$" (trim . | trimSuffix "/") | trimPrefix ":" | default 4222 }}
        {{- end }}
    {{- else }}
    - ports: [{ port: {{ $.Values.nats.bundled.port }} }]
      to:
        - podSelector:
            matchLabels: {{- include "usher.selector" (list $ "nats") | nindent 14 }}
    {{- end }}
    {{- if ne "[]" (include "usher.rules" (list $ $role)) }}
    - ports:
        {{- range $policy.apiServerPorts }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
    {{- with $policy.extraEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- if include "usher.bundlesNats" . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "usher.metadata" (list . (include "usher.roleName" (list . "nats")) "nats") }}
spec:
  podSelector:
    matchLabels: {{- include "usher.selector" (list . "nats") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: {{ .Values.nats.bundled.port }} }]
      from:
        - podSelector:
            matchLabels: {{- include "usher.selector" (list . "") | nindent 14 }}
{{- end }}
{{- end }}
