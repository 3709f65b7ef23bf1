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
{{- if and $.Values.audit.enabled (has $role (list "serve" "auditor")) -}}
{{- $rules = concat $rules (include "usher.auditorRules" $ | fromYamlArray) $.Values.rbac.extraRules.evaluator $.Values.rbac.extraRules.auditor -}}
{{- end -}}
{{- if and $.Values.inventory.readSecrets (has $role (list "serve" "evaluator" "sandbox" "auditor")) -}}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get")) -}}
{{- end -}}
{{- toJson (uniq $rules) -}}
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
  verbs: [list, watch{{ if include "usher.managesRegistration" . }}, get, create, patch, update{{ end }}]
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

{{/* The kinds that policies commonly cover, never Secrets; the reports; the Lease; and which namespaces are exempt. */}}
{{- define "usher.auditorRules" -}}
- apiGroups: ['']
  resources:
    - configmaps
    - limitranges
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - podtemplates
    - replicationcontrollers
    - resourcequotas
    - serviceaccounts
    - services
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io, apps, autoscaling, batch, networking.k8s.io, policy, rbac.authorization.k8s.io, storage.k8s.io]
  resources: ['*']
  verbs: [get, list, watch]
- apiGroups: [wgpolicyk8s.io, openreports.io]
  resources: [policyreports, clusterpolicyreports, reports, clusterreports]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "usher.name" . }}-auditor]
  verbs: [get, create, update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [{{ include "usher.name" . }}]
  verbs: [list, watch]
{{- end -}}
