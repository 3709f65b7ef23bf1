{{- $makers := dict }}
{{- if eq .Values.tls.source "helm" }}
{{- $_ := set $makers (include "usher.tlsSecret" .) "usher.newServingPair" }}
{{- end }}
{{- if and (eq .Values.shape "fleet") (not .Values.signing.existingSecret) }}
{{- $_ := set $makers (include "usher.signingSecret" .) "usher.newSigningKeys" }}
{{- end }}
{{- if and (eq .Values.shape "fleet") (not .Values.nats.existingSecret) }}
{{- if .Values.nats.url }}{{ fail "nats.url is set, so set nats.existingSecret to each role's credentials" }}{{ end }}
{{- $_ := set $makers (include "usher.natsSecret" .) "usher.newPasswords" }}
{{- end }}
{{- if and (include "usher.bundlesNats" .) (not .Values.nats.tlsSecret) }}
{{- $_ := set $makers (include "usher.natsTlsSecret" .) "usher.newNatsPair" }}
{{- end }}
{{- if and .Values.operatorToken.enabled (not .Values.operatorToken.existingSecret) }}
{{- $_ := set $makers (include "usher.tokenSecret" .) "usher.newToken" }}
{{- end }}
{{- range $name, $maker := $makers }}
---
apiVersion: v1
kind: Secret
{{ include "usher.metadata" (list $ $name "") }}
data: {{- include "usher.keptSecret" (list $ $name $maker) | fromJson | toYaml | nindent 2 }}
{{- end }}
