{{- define "usher.name" -}}
{{- ternary .Release.Name (printf "%s-usher" .Release.Name) (contains "usher" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* The Deployments of this shape, with spaces between. */}}
{{- define "usher.roles" -}}
{{- ternary "watcher evaluator dispatcher sandbox aggregator" "serve" (eq .Values.shape "fleet") -}}
{{- end -}}

{{/* The role that answers reviews. */}}
{{- define "usher.reviewer" -}}
{{- ternary "evaluator" "serve" (eq .Values.shape "fleet") -}}
{{- end -}}

{{/* Takes (list $ ROLE). */}}
{{- define "usher.roleName" -}}
{{- include "usher.name" (first .) }}{{ if ne (last .) "serve" }}-{{ last . }}{{ end -}}
{{- end -}}

{{/* Takes (list $ ROLE). An empty role selects the whole release. */}}
{{- define "usher.selector" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end -}}

{{- define "usher.labels" -}}
{{ include "usher.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* The metadata of a namespaced object. Takes (list $ NAME ROLE). */}}
{{- define "usher.metadata" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels: {{- include "usher.labels" (list (first .) (last .)) | nindent 4 }}
{{- end -}}

{{/* A role's values over the defaults, as JSON. Takes (list $ ROLE). */}}
{{- define "usher.settings" -}}
{{- $settings := deepCopy (first .).Values.defaults -}}
{{- range $key, $value := get (first .).Values (last .) }}{{ $_ := set $settings $key $value }}{{ end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* Not empty when this release runs NATS. */}}
{{- define "usher.bundlesNats" -}}
{{- if and (eq .Values.shape "fleet") (not .Values.nats.url) }}true{{ end -}}
{{- end -}}

{{- define "usher.natsUrl" -}}
{{- .Values.nats.url | default (printf "tls://%s-nats.%s.svc:%d" (include "usher.name" .) .Release.Namespace (int .Values.nats.bundled.port)) -}}
{{- end -}}

{{- define "usher.natsSecret" -}}
{{- .Values.nats.existingSecret | default (printf "%s-nats" (include "usher.name" .)) -}}
{{- end -}}

{{/* Empty for an external NATS whose certificate is public, or that has none. */}}
{{- define "usher.natsTlsSecret" -}}
{{- .Values.nats.tlsSecret | default (ternary "" (printf "%s-nats-tls" (include "usher.name" .)) (ne .Values.nats.url "")) -}}
{{- end -}}

{{- define "usher.signingSecret" -}}
{{- .Values.signing.existingSecret | default (printf "%s-signing" (include "usher.name" .)) -}}
{{- end -}}

{{- define "usher.tlsSecret" -}}
{{- if eq .Values.tls.source "secret" -}}
{{- required "tls.source is secret, so set tls.existingSecret" .Values.tls.existingSecret -}}
{{- else -}}
{{- include "usher.name" . }}-{{ ternary "tls" "certificate" (eq .Values.tls.source "helm") -}}
{{- end -}}
{{- end -}}

{{- define "usher.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end -}}

{{/* Takes a role's settings. */}}
{{- define "usher.podSecurity" -}}
{{- toYaml (merge (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) .podSecurityContext) -}}
{{- end -}}

{{/* Takes a role's settings. */}}
{{- define "usher.placement" -}}
{{- range $key, $value := pick . "priorityClassName" "nodeSelector" "tolerations" "affinity" -}}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end -}}
{{- end -}}
{{- end -}}
