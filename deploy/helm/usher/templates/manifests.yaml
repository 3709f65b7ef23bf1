{{- if not .Values.manifests.existingConfigMap }}
# No Pod restarts for a change here. The watcher sees the volume change and swaps the configuration.
apiVersion: v1
kind: ConfigMap
{{ include "usher.metadata" (list . (printf "%s-manifests" (include "usher.name" .)) "") }}
data: {{- toYaml .Values.manifests.files | nindent 2 }}
{{- else if .Values.manifests.files }}
{{- fail "set manifests.files or manifests.existingConfigMap, not both" }}
{{- end }}
