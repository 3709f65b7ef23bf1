{{/* Refuses values that can have no effect. The schema refuses those that have no meaning. */}}
{{- define "usher.checks" -}}
{{- $values := .Values -}}
{{- $fleet := eq $values.shape "fleet" -}}
{{- $git := $values.policies.git -}}
{{- $registration := $values.registration -}}
{{- $reviewer := include "usher.settings" (list . (include "usher.reviewer" .)) | fromJson -}}
{{- $refusals := dict
  "set policies.files or policies.existingConfigMap, not both" (and $values.policies.files $values.policies.existingConfigMap)
  "policies.git has no effect without its repo" (and (not $git.repo) (or $git.path $git.existingSecret $git.extraArgs))
  "registration.validating and registration.mutating have no effect with registration.managed" (and $registration.managed (or $registration.validating $registration.mutating))
  "rbac.extraRules.auditor has no effect without audit.enabled" (and $values.rbac.extraRules.auditor (not $values.audit.enabled))
  "with hostNetwork, 10250 is the kubelet's: set serve.port or evaluator.port to a port that is free on the nodes" (and $values.hostNetwork (eq (int $reviewer.port) 10250))
  "networkPolicy.reviewsFrom has no effect with hostNetwork" (and $values.hostNetwork $values.networkPolicy.reviewsFrom)
-}}
{{- range $message, $holds := $refusals }}{{ if $holds }}{{ fail $message }}{{ end }}{{ end -}}

{{- range $source := list "manifests" "policies" -}}
{{- /* An upgrade is not refused for a file that the release already runs. */ -}}
{{- $running := (lookup "v1" "ConfigMap" $.Release.Namespace (printf "%s-%s" (include "usher.name" $) $source)).data | default dict -}}
{{- $changed := dict -}}
{{- range $file, $text := (get $values $source).files }}{{ if ne $text (get $running $file) }}{{ $_ := set $changed $file $text }}{{ end }}{{ end -}}
{{- range include "usher.objects" (list (dict "Values" (dict $source (dict "files" $changed))) $source) | fromJsonArray -}}
{{- include "usher.checkObject" (list $ $source .) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* Values that do nothing, but that releases have always been able to have. */}}
{{- define "usher.warnings" -}}
{{- with .Values -}}
{{- $warnings := dict
  "tls.existingSecret has no effect unless tls.source is secret" (and .tls.existingSecret (ne .tls.source "secret"))
  "tls.certManager.issuerRef has no effect unless tls.source is certManager" (and .tls.certManager.issuerRef (ne .tls.source "certManager"))
  "nats.url has no effect unless shape is fleet" (and .nats.url (ne .shape "fleet"))
-}}
{{- range $message, $holds := $warnings }}{{ if $holds }}{{ printf "WARNING: %s.\n\n" $message }}{{ end }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* Takes (list $ SOURCE OBJECT). */}}
{{- define "usher.checkObject" -}}
{{- $ := first . -}}
{{- $source := index . 1 -}}
{{- $object := last . -}}
{{- $what := printf "%s.files: %s %s" $source $object.kind (dig "metadata" "name" "" $object) -}}
{{- $fleet := eq $.Values.shape "fleet" -}}
{{- if and (eq $object.kind "AuthorizationPolicy") (not $.Values.authorization.registered) -}}
{{- fail (printf "%s decides nothing until kube-apiserver has the files of `usher registration authorization`: give it those, and set authorization.registered" $what) -}}
{{- end -}}

{{- $isWasm := include "usher.isWasm" $object -}}
{{- $role := ternary "sandbox" (ternary "dispatcher" "" (hasSuffix "WebhookConfiguration" $object.kind)) (ne $isWasm "") -}}
{{- if and $fleet $role -}}
{{- if not (include "usher.settings" (list $ $role) | fromJson).replicas }}{{ fail (printf "%s cannot run while %s.replicas is 0" $what $role) }}{{ end -}}
{{- end -}}

{{- if and $isWasm $object.spec -}}
{{- $watcher := ternary "watcher" "serve" $fleet -}}
{{- $folders := $.Values.image.moduleDirs | default list -}}
{{- range (include "usher.settings" (list $ $watcher) | fromJson).extraVolumeMounts }}{{ $folders = append $folders .mountPath }}{{ end -}}
{{- range append (values ($object.spec.policies | default dict)) $object.spec -}}
{{- if hasPrefix "file://" (toString .module) -}}
{{- $path := trimPrefix "file://" .module -}}
{{- $path = clean (ternary $path (printf "/etc/usher/%s/%s" $source $path) (isAbs $path)) -}}
{{- $mounted := false -}}
{{- range $folders }}{{ $mounted = or $mounted (hasPrefix (print (clean .) "/") (print $path "/")) }}{{ end -}}
{{- if not $mounted }}{{ fail (printf "%s needs %s, which is not mounted: add it to %s.extraVolumeMounts or image.moduleDirs, or use a registry" $what $path $watcher) }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
