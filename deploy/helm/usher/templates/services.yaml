apiVersion: v1
kind: Service
{{ include "usher.metadata" (list . (include "usher.name" .) (include "usher.reviewer" .)) }}
spec:
  selector: {{- include "usher.selector" (list . (include "usher.reviewer" .)) | nindent 4 }}
  ports:
    - { name: https, port: 443, targetPort: https }
{{- if eq .Values.shape "fleet" }}
---
apiVersion: v1
kind: Service
{{ include "usher.metadata" (list . (include "usher.roleName" (list . "aggregator")) "aggregator") }}
spec:
  selector: {{- include "usher.selector" (list . "aggregator") | nindent 4 }}
  ports:
    - { name: status, port: 80, targetPort: status }
{{- end }}
