{{- if include "usher.makesPriorityClass" . }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "usher.name" . }}
  labels: {{- include "usher.labels" (list . "") | nindent 4 }}
description: Other Pods cannot be created while Usher's are evicted or pending.
value: {{ int .Values.priorityClass.value }}
{{- end }}
