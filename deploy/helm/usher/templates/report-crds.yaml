{{- if and .Values.audit.enabled .Values.audit.createCrds }}
{{- $definition := list "apiextensions.k8s.io/v1" "CustomResourceDefinition" }}
{{- $stored := lookup (first $definition) (last $definition) "" "policyreports.wgpolicyk8s.io" }}
{{- $isOwn := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $stored) .Release.Name }}
{{- if or $isOwn (not (or $stored (lookup (first $definition) (last $definition) "" "reports.openreports.io"))) }}
{{- range .Files.Get "files/report-crds.yaml" | splitList "---\n" }}
{{- $crd := fromYaml . }}
{{- $_ := set $crd.metadata "labels" (include "usher.labels" (list $ "") | fromYaml) }}
{{- /* Other tools may have come to write reports through them. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
