{{- if eq .Values.tls.source "certManager" }}
{{- $name := include "usher.name" . }}
{{- if not .Values.tls.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "usher.metadata" (list . (printf "%s-self-signed" $name) "") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "usher.metadata" (list . (printf "%s-ca" $name) "") }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  # A renewed CA keeps its key, so the bundle and the serving pair need not change at the same moment.
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: {{ $name }}-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "usher.metadata" (list . (printf "%s-ca" $name) "") }}
spec:
  ca: { secretName: {{ $name }}-ca }
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "usher.metadata" (list . $name "") }}
spec:
  secretName: {{ include "usher.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: { algorithm: ECDSA, size: 256 }
  issuerRef: {{ .Values.tls.certManager.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) | toJson }}
{{- end }}
