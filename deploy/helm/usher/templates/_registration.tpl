{{/* Every object in the files of "manifests" or "policies", as a JSON list. Takes (list $ SOURCE). */}}
{{- define "usher.objects" -}}
{{- $objects := list -}}
{{- $source := last . -}}
{{- range $file, $text := (get (first .).Values $source).files -}}
{{- if regexMatch "(?i)\\.(ya?ml|json)$" $file -}}
{{- range regexSplit "(?m)^\\x{FEFF}?---(\\s|$)" $text -1 -}}
{{- $document := fromYaml . -}}
{{- if $document.Error }}{{ fail (printf "%s.files: %s does not parse; run usher lint: %s" $source $file $document.Error) }}{{ end -}}
{{- range $document.items | default (list $document) }}{{ if .kind }}{{ $objects = append $objects . }}{{ end }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}

{{/* Not empty for a Wasm policy, or a group of them. */}}
{{- define "usher.isWasm" -}}
{{- if regexMatch "^(Cluster)?AdmissionPolicy(Group)?$" .kind }}true{{ end -}}
{{- end -}}

{{/*
A validating policy's rules as a JSON list, with those for the workloads whose Pod it judges: all of them if it asks to,
and those that could borrow a name from an exception. Takes (list POLICY RULES OBJECTS).
*/}}
{{- define "usher.withWorkloads" -}}
{{- $policy := first . -}}
{{- $rules := index . 1 | default list -}}
{{- $groups := dict -}}
{{- range last . -}}
{{- if and (eq .kind "Exception") (has $policy.metadata.name (dig "spec" "policies" list .)) (dig "spec" "match" "names" list .) -}}
{{- $groups = dict "apps" (list "replicasets") "batch" (list "jobs") -}}
{{- end -}}
{{- end -}}
{{- if eq (get ($policy.metadata.annotations | default dict) "usher/workloads") "true" -}}
{{- $groups = dict "" (list "replicationcontrollers") "apps" (list "deployments" "statefulsets" "daemonsets" "replicasets") "batch" (list "jobs" "cronjobs") -}}
{{- end -}}
{{- range $group, $resources := $groups -}}
{{- $rules = append $rules (dict "apiGroups" (list $group) "apiVersions" (list "v1") "operations" (list "CREATE" "UPDATE") "resources" $resources) -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/*
The hooks of one half of the chain, as a JSON list: each one's own fields, with its `rules`,
whether it `refuses` requests, and how long it `waits`. Takes (list $ "Validating") or "Mutating".
*/}}
{{- define "usher.hooks" -}}
{{- $half := last . -}}
{{- $objects := include "usher.objects" (list (first .) "manifests") | fromJsonArray -}}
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
{{- if eq $half "Validating" }}{{ $_ := set $own "rules" (include "usher.withWorkloads" (list . $own.rules $objects) | fromJsonArray) }}{{ end -}}
{{- $hooks = append $hooks (merge (dict "refuses" (get $refuses .metadata.name)) $own .spec) -}}
{{- else if eq .kind (print $half "WebhookConfiguration") -}}
{{- range .webhooks }}{{ $hooks = append $hooks (merge (dict "refuses" true "waits" (.timeoutSeconds | default 10)) .) }}{{ end -}}
{{- else if and (include "usher.isWasm" .) (eq (not (not .spec.mutating)) (eq $half "Mutating")) -}}
{{- $own := dict "refuses" (ne (toString .spec.mode) "monitor") "waits" (.spec.timeoutSeconds | default 10) "wasm" true -}}
{{- if eq $half "Validating" }}{{ $_ := set $own "rules" (include "usher.withWorkloads" (list . .spec.rules $objects) | fromJsonArray) }}{{ end -}}
{{- $hooks = append $hooks (merge $own .spec) -}}
{{- end -}}
{{- end -}}
{{- toJson $hooks -}}
{{- end -}}

{{/*
One half's webhooks, as a JSON list of the fields that `usher registration` derives. A resource goes to the lenient one
if no hook that fails closed names it in any group, so that no request matches both. Takes the same.
*/}}
{{- define "usher.derivedWebhooks" -}}
{{- $ := first . -}}
{{- $mutating := eq (last .) "Mutating" -}}
{{- $overrides := get $.Values.registration (lower (last .)) -}}
{{- $hooks := include "usher.hooks" . | fromJsonArray -}}
{{- if or $.Values.apiPolicies.enabled $.Values.manifests.existingConfigMap (include "usher.hasRepository" $) -}}
{{- $all := dict "apiGroups" (list "*") "apiVersions" (list "*") "operations" (list "*") "resources" (list "*/*") -}}
{{- $hooks = append $hooks (dict "rules" (list $all) "refuses" true) -}}
{{- end -}}
{{- $named := list -}}
{{- $open := list -}}
{{- range $hooks -}}
{{- if and .refuses (ne (toString .failurePolicy) "Ignore") -}}
{{- range .rules }}{{ range .resources }}{{ $named = append $named (first (splitList "/" .)) }}{{ end }}{{ end -}}
{{- else }}{{ $open = append $open . }}{{ end -}}
{{- end -}}
{{- $isWhole := or (not $named) (has "*" $named) (hasKey $overrides "rules") (hasKey $overrides "failurePolicy") -}}
{{- /* A wildcard would take in the others' resources too. */ -}}
{{- range $open }}{{ range .rules }}{{ range .resources }}{{ $isWhole = or $isWhole (hasPrefix "*" .) }}{{ end }}{{ end }}{{ end -}}
{{- $rules := dict "" list "lenient." list -}}
{{- range $hooks -}}
{{- range $rule := .rules -}}
{{- $parts := dict -}}
{{- range .resources -}}
{{- $prefix := ternary "" "lenient." (or $isWhole (has (first (splitList "/" .)) $named)) -}}
{{- $_ := set $parts $prefix (append (get $parts $prefix | default list) .) -}}
{{- end -}}
{{- range $prefix, $resources := $parts -}}
{{- $part := set (pick $rule "apiGroups" "apiVersions" "operations" "scope") "resources" $resources -}}
{{- $_ := set $rules $prefix (append (get $rules $prefix) $part) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- $whole := include "usher.webhookFields" (list $hooks $mutating) | fromJson -}}
{{- $lenient := set (include "usher.webhookFields" (list $open $mutating) | fromJson) "matchPolicy" $whole.matchPolicy -}}
{{- $webhooks := list -}}
{{- range $prefix, $webhook := dict "" $whole "lenient." $lenient -}}
{{- $_ := set $webhook "name" (printf "%s%s.usher.internal" $prefix (ternary "mutate" "validate" $mutating)) -}}
{{- $_ := set $webhook "rules" (uniq (get $rules $prefix)) -}}
{{- if or (not $prefix) $webhook.rules }}{{ range $key, $value := $overrides }}{{ $_ := set $webhook $key $value }}{{ end }}{{ end -}}
{{- if $webhook.rules }}{{ $webhooks = append $webhooks $webhook }}{{ end -}}
{{- end -}}
{{- toJson $webhooks -}}
{{- end -}}

{{/* What a webhook needs for these hooks, but for its name and rules, as JSON. Takes (list HOOKS MUTATING). */}}
{{- define "usher.webhookFields" -}}
{{- $hooks := first . -}}
{{- $mutating := last . -}}
{{- $webhook := dict "failurePolicy" "Ignore" "matchPolicy" "Exact" "sideEffects" "None" -}}
{{- if $mutating }}{{ $_ := set $webhook "reinvocationPolicy" "Never" }}{{ end -}}
{{- /* Mutators wait in turn. Validating Wasm policies wait together, and then the webhooks do. */ -}}
{{- $waits := dict "wasm" 0 "webhooks" 0 -}}
{{- range $hooks -}}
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
{{- toJson $webhook -}}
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
