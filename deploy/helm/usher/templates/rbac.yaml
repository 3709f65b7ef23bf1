{{- range $role := splitList " " (include "usher.roles" .) }}
{{- $name := include "usher.roleName" (list $ $role) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "usher.metadata" (list $ $name $role) }}
automountServiceAccountToken: false
{{- with include "usher.rules" (list $ $role) | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" (list $ $role) | nindent 4 }}
rules: {{- toYaml . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" (list $ $role) | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }} }
{{- end }}
{{- end }}
