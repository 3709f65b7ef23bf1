{{/*
The data of one of the release's Secrets, as JSON: what the cluster holds, and what a template makes for keys that it lacks.
So an upgrade keeps it, and every use in one rendering gets the same. Takes (list $ NAME TEMPLATE).
*/}}
{{- define "usher.keptSecret" -}}
{{- $ := first . -}}
{{- $name := index . 1 -}}
{{- $key := printf "kept %s" $name -}}
{{- if not (hasKey $.Values $key) -}}
{{- $data := (lookup "v1" "Secret" $.Release.Namespace $name).data | default dict -}}
{{- $_ := set $.Values $key (merge $data (include (last .) $ | fromYaml)) -}}
{{- end -}}
{{- get $.Values $key | toJson -}}
{{- end -}}

{{/* The CA's key is dropped, so nobody can sign another certificate with it. localhost is for kubectl port-forward. */}}
{{- define "usher.newPair" -}}
{{- $ca := genCAWithKey (printf "CA of %s" .) 3650 (genPrivateKey "ecdsa") -}}
{{- $pair := genSignedCertWithKey "usher" (list "127.0.0.1") (list . "localhost") 3650 $ca (genPrivateKey "ecdsa") -}}
ca.crt: {{ b64enc $ca.Cert }}
tls.crt: {{ b64enc $pair.Cert }}
tls.key: {{ b64enc $pair.Key }}
{{- end -}}

{{- define "usher.newServingPair" -}}
{{- include "usher.newPair" (printf "%s.%s.svc" (include "usher.name" .) .Release.Namespace) -}}
{{- end -}}

{{- define "usher.newNatsPair" -}}
{{- include "usher.newPair" (printf "%s-nats.%s.svc" (include "usher.name" .) .Release.Namespace) -}}
{{- end -}}

{{/* NATS would read a password that begins with a digit as a number. */}}
{{- define "usher.newPasswords" -}}
{{- range list "watcher" "evaluator" "dispatcher" "sandbox" "aggregator" "auditor" "operator" }}
{{ . }}: {{ print (randAlpha 8) (randAlphaNum 32) | b64enc }}
{{- end }}
{{- end -}}

{{- define "usher.newToken" -}}
token: {{ randAlphaNum 40 | b64enc }}
{{- end -}}

{{/*
Helm has no function for a public key, but a certificate holds one: in DER, an Ed25519 key
is always these twelve bytes and thirty-two more (RFC 8410).
*/}}
{{- define "usher.newSigningKeys" -}}
{{- $private := genPrivateKey "ed25519" -}}
{{- $certificate := regexReplaceAll "-----[A-Z ]+-----|\\s" (genCAWithKey "usher" 1 $private).Cert "" | b64dec -}}
{{- $head := b64dec "MCowBQYDK2VwAyEA" -}}
{{- $public := print $head (index (splitList $head $certificate) 1 | substr 0 32) | b64enc -}}
signing.pem: {{ b64enc $private }}
verify.pem: {{ printf "-----BEGIN PUBLIC KEY-----\n%s\n-----END PUBLIC KEY-----\n" $public | b64enc }}
{{- end -}}

{{/* What kube-apiserver trusts, in base64. Empty when cert-manager fills it in. */}}
{{- define "usher.caBundle" -}}
{{- $name := include "usher.tlsSecret" . -}}
{{- if .Values.tls.caBundle -}}
{{- b64enc .Values.tls.caBundle -}}
{{- else if eq .Values.tls.source "helm" -}}
{{- get (include "usher.keptSecret" (list . $name "usher.newServingPair") | fromJson) "ca.crt" -}}
{{- else if eq .Values.tls.source "secret" -}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict -}}
{{- required (printf "cannot read ca.crt in the Secret %s, so set tls.caBundle" $name) (get $data "ca.crt") -}}
{{- end -}}
{{- end -}}
