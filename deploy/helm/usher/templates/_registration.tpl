{{/* Every object in manifests.files, as a JSON list. */}}
{{- define "usher.objects" -}}
{{- $objects := list -}}
{{- range $file, $text := .Values.manifests.files -}}
{{- if regexMatch "(?i)\\.(ya?ml|json)$" $file -}}
{{- range regexSplit "(?m)^\\x{FEFF}?---(\\s|$)" $text -1 -}}
{{- $document := fromYaml . -}}
{{- if $document.Error }}{{ fail (printf "manifests.files: %s does not parse; run usher lint: %s" $file $document.Error) }}{{ end -}}
{{- range $document.items | default (list $document) }}{{ if .kind }}{{ $objects = append $objects . }}{{ end }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}

{{/*
The hooks of one half of the chain, as a JSON list: each one's own fields, with its `rules`,
whether it `refuses` requests, and how long it `waits`. Takes (list $ "Validating") or "Mutating".
*/}}
{{- define "usher.hooks" -}}
{{- $half := last . -}}
{{- $objects := include "usher.objects" (first .) | fromJsonArray -}}
{{- $refuses := dict -}}
{{- range $objects -}}
{{- if eq .kind (print $half "AdmissionPolicyBinding") -}}
{{- $denies := or (eq $half "Mutating") (has "Deny" (.spec.validationActions | default list)) -}}
{{- $_ := set $refuses .spec.policyName (or (get $refuses .spec.policyName) $denies) -}}
{{- end -}}
{{- end -}}
{{- $hooks := list -}}
{{- range $objects -}}
{{- if and (eq .kind (print $half "AdmissionPolicy")) (hasKey $refuses .metadata.name) -}}
{{- $own := dict "rules" .spec.matchConstraints.resourceRules "matchPolicy" .spec.matchConstraints.matchPolicy -}}
{{- $hooks = append $hooks (merge (dict "refuses" (get $refuses .metadata.name)) $own .spec) -}}
{{- else if eq .kind (print $half "WebhookConfiguration") -}}
{{- range .webhooks }}{{ $hooks = append $hooks (merge (dict "refuses" true "waits" (.timeoutSeconds | default 10)) .) }}{{ end -}}
{{- else if and (has .kind (list "ClusterAdmissionPolicy" "AdmissionPolicy")) (eq (not (not .spec.mutating)) (eq $half "Mutating")) -}}
{{- $own := dict "refuses" (ne (toString .spec.mode) "monitor") "waits" (.spec.timeoutSeconds | default 10) "wasm" true -}}
{{- $hooks = append $hooks (merge $own .spec) -}}
{{- end -}}
{{- end -}}
{{- toJson $hooks -}}
{{- end -}}

{{/* The fields that `usher registration` derives for one half's webhook, as JSON. Takes the same. */}}
{{- define "usher.derivedWebhook" -}}
{{- $ := first . -}}
{{- $mutating := eq (last .) "Mutating" -}}
{{- $webhook := dict "failurePolicy" "Ignore" "matchPolicy" "Exact" "sideEffects" "None" -}}
{{- $rules := list -}}
{{- if $mutating }}{{ $_ := set $webhook "reinvocationPolicy" "Never" }}{{ end -}}
{{- $hooks := include "usher.hooks" . | fromJsonArray -}}
{{- if or $.Values.apiPolicies.enabled $.Values.manifests.existingConfigMap -}}
{{- $all := dict "apiGroups" (list "*") "apiVersions" (list "*") "operations" (list "*") "resources" (list "*/*") -}}
{{- $unknown := dict "rules" (list $all) "refuses" true -}}
{{- $hooks = append $hooks $unknown -}}
{{- end -}}
{{- /* Mutators wait in turn. Validating Wasm policies wait together, and then the webhooks do. */ -}}
{{- $waits := dict "wasm" 0 "webhooks" 0 -}}
{{- range $hooks -}}
{{- range .rules }}{{ $rules = append $rules (pick . "apiGroups" "apiVersions" "operations" "resources" "scope") }}{{ end -}}
{{- if and .refuses (ne (toString .failurePolicy) "Ignore") }}{{ $_ := set $webhook "failurePolicy" "Fail" }}{{ end -}}
{{- if ne (toString .matchPolicy) "Exact" }}{{ $_ := set $webhook "matchPolicy" "Equivalent" }}{{ end -}}
{{- if eq (toString .sideEffects) "NoneOnDryRun" }}{{ $_ := set $webhook "sideEffects" "NoneOnDryRun" }}{{ end -}}
{{- $again := and $mutating (eq (toString .reinvocationPolicy) "IfNeeded") -}}
{{- if $again }}{{ $_ := set $webhook "reinvocationPolicy" "IfNeeded" }}{{ end -}}
{{- $stage := ternary "wasm" "webhooks" (hasKey . "wasm") -}}
{{- $seconds := mul (.waits | default 0) (ternary 2 1 $again) -}}
{{- $_ := set $waits $stage (ternary (add (get $waits $stage) $seconds) (max (get $waits $stage) $seconds) $mutating) -}}
{{- end -}}
{{- $_ := set $webhook "timeoutSeconds" (add $waits.wasm $waits.webhooks 2 | max 10 | min 30) -}}
{{- toJson (set $webhook "rules" (uniq $rules)) -}}
{{- end -}}

{{/* Whether these rules name only Pods and their controllers, which no control plane needs in order to boot. */}}
{{- define "usher.onlyWorkloads" -}}
{{- $others := list -}}
{{- range . -}}
{{- $others = concat $others (without .apiGroups "" "apps" "batch") -}}
{{- range .resources -}}
{{- if not (regexMatch "^(pods|podtemplates|replicationcontrollers|deployments|replicasets|statefulsets|daemonsets|jobs|cronjobs)(/|$)" .) -}}
{{- $others = append $others . -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if not $others }}true{{ end -}}
{{- end -}}

{{/* As a JSON list. */}}
{{- define "usher.exemptNamespaces" -}}
{{- $names := concat (list .Release.Namespace "kube-system" "kube-node-lease") .Values.registration.exemptNamespaces -}}
{{- if eq .Values.tls.source "certManager" }}{{ $names = append $names .Values.tls.certManager.namespace }}{{ end -}}
{{- $names | uniq | sortAlpha | toJson -}}
{{- end -}}
