{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $role := splitList " " (include "usher.roles" .) }}
{{- if not (and $.Values.hostNetwork (eq $role (include "usher.reviewer" $))) }}
{{- /* By name, so that old Pods can still be reached while an upgrade changes the number. */}}
{{- $port := include "usher.portName" $role }}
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
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- if $.Values.nats.url }}
    - ports:
        {{- range splitList "," $.Values.nats.url }}
        - port: {{ regexFind ":\\d+$" (trim . | trimSuffix "/") | trimPrefix ":" | default 4222 }}
        {{- end }}
    {{- else if ne $role "serve" }}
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
    {{- if and $.Values.policies.git.repo (has $role (list "serve" "watcher")) }}
    - ports: [{ port: {{ regexFind ":\\d+$" (urlParse $.Values.policies.git.repo).host | trimPrefix ":" | default 443 }} }]
    {{- end }}
    {{- with concat $policy.extraEgress (ternary $policy.outsideEgress list (has $role (list "serve" "dispatcher"))) }}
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
      {{- /* No selector matches a Pod on its node's network. */}}
      {{- if not .Values.hostNetwork }}
      from:
        - podSelector:
            matchLabels: {{- include "usher.selector" (list . "") | nindent 14 }}
      {{- end }}
{{- end }}
{{- end }}
