{{- define "usher.name" -}}
{{- ternary .Release.Name (printf "%s-usher" .Release.Name) (contains "usher" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* The Deployments of this shape, with spaces between. */}}
{{- define "usher.roles" -}}
{{- if eq .Values.shape "fleet" -}}
watcher evaluator dispatcher sandbox aggregator{{ if .Values.audit.enabled }} auditor{{ end }}
{{- else -}}
serve
{{- end -}}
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
{{- with (first .).Values.commonLabels }}
{{ toYaml . }}
{{- end }}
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
{{- if and (not $settings.priorityClassName) (include "usher.makesPriorityClass" (first .)) -}}
{{- $_ := set $settings "priorityClassName" (include "usher.name" (first .)) -}}
{{- end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* Takes a role. */}}
{{- define "usher.portName" -}}
{{- get (dict "serve" "https" "evaluator" "https" "aggregator" "status") . | default "http" -}}
{{- end -}}

{{/* These three are not empty when they hold. */}}
{{- define "usher.makesPriorityClass" -}}
{{- if and .Values.priorityClass.create (not .Values.defaults.priorityClassName) }}true{{ end -}}
{{- end -}}

{{- define "usher.managesRegistration" -}}
{{- if and .Values.registration.enabled .Values.registration.managed }}true{{ end -}}
{{- end -}}

{{- define "usher.hasRepository" -}}
{{- with .Values.policies }}{{ if or .files .existingConfigMap .git.repo }}true{{ end }}{{ end -}}
{{- end -}}

{{/* Empty without a token. */}}
{{- define "usher.tokenSecret" -}}
{{- with .Values.operatorToken }}{{ .existingSecret | default (ternary (printf "%s-operator" (include "usher.name" $)) "" .enabled) }}{{ end -}}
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

{{/* Which of `manifests` and `policies` are mounted from a ConfigMap, as a JSON list. */}}
{{- define "usher.sources" -}}
{{- $sources := list -}}
{{- if or .Values.manifests.files .Values.manifests.existingConfigMap (not (include "usher.hasRepository" .)) -}}
{{- $sources = append $sources "manifests" -}}
{{- end -}}
{{- if or .Values.policies.files .Values.policies.existingConfigMap }}{{ $sources = append $sources "policies" }}{{ end -}}
{{- toJson $sources -}}
{{- end -}}
