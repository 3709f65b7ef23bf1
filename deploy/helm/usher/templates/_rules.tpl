{{/* A role's RBAC rules, as a JSON list. Takes (list $ ROLE). */}}
{{- define "usher.rules" -}}
{{- $ := first . -}}
{{- $role := last . -}}
{{- $rules := list -}}
{{- if has $role (list "serve" "evaluator") -}}
{{- $rules = concat $rules (include "usher.evaluatorRules" $ | fromYamlArray) $.Values.rbac.extraRules.evaluator -}}
{{- end -}}
{{- if has $role (list "serve" "watcher") -}}
{{- $rules = concat $rules (include "usher.watcherRules" $ | fromYamlArray) $.Values.rbac.extraRules.watcher -}}
{{- end -}}
{{- if has $role (list "serve" "sandbox") -}}
{{- range $.Values.rbac.extraRules.sandbox }}{{ $rules = append $rules . }}{{ end -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/* Namespace selectors, the schemas of custom resources, and CEL's authorizer. */}}
{{- define "usher.evaluatorRules" -}}
- { apiGroups: [''], resources: [namespaces], verbs: [get, list, watch] }
- { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch] }
- { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
{{- end -}}

{{/* The check that the registration covers every policy, and API-based policies. */}}
{{- define "usher.watcherRules" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [{{ include "usher.name" . }}]
  verbs: [list, watch]
{{- if .Values.apiPolicies.enabled }}
- apiGroups: [admissionregistration.k8s.io]
  resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    - mutatingadmissionpolicies
    - mutatingadmissionpolicybindings
  verbs: [list, watch]
{{- end }}
{{- end -}}
