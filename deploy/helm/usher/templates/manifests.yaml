{{- include "usher.checks" . }}
{{- if and .Values.manifests.files .Values.manifests.existingConfigMap }}
{{- fail "set manifests.files or manifests.existingConfigMap, not both" }}
{{- end }}
{{- range $source := include "usher.sources" . | fromJsonArray }}
{{- $values := get $.Values $source }}
{{- if not $values.existingConfigMap }}
---
# No Pod restarts for a change here. The watcher sees the volume change and swaps the configuration.
apiVersion: v1
kind: ConfigMap
{{ include "usher.metadata" (list $ (printf "%s-%s" (include "usher.name" $) $source) "") }}
data: {{- toYaml $values.files | nindent 2 }}
{{- end }}
{{- end }}
