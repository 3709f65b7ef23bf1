{{- if .Values.registration.enabled }}
{{- if eq .Release.Namespace "default" }}
{{- /* Lint and a bare `helm template` use this namespace, and neither has a cluster. */}}
{{- if lookup "v1" "Namespace" "" "default" }}
{{- fail "no policy applies in Usher's namespace, so give it one of its own: --namespace usher-system --create-namespace" }}
{{- end }}
{{- end }}
{{- $name := include "usher.name" . }}
{{- $annotations := deepCopy .Values.registration.annotations }}
{{- if not (include "usher.caBundle" .) }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) }}
{{- else if .Values.registration.managed }}
---
apiVersion: v1
kind: ConfigMap
{{ include "usher.metadata" (list . (printf "%s-registration" $name) "") }}
data:
  ca.crt: {{ include "usher.caBundle" . | b64dec | quote }}
{{- end }}
{{- range $half, $path := dict "Mutating" "mutate" "Validating" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $half }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" (list $ "") | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if $.Values.registration.managed }}
{{- /* They are the watcher's. Repeating them keeps the upgrade that hands them over from removing them. */}}
{{- with (lookup "admissionregistration.k8s.io/v1" (print $half "WebhookConfiguration") "" $name).webhooks }}
webhooks: {{- toYaml . | nindent 2 }}
{{- end }}
{{- else }}
{{- range $index, $webhook := include "usher.derivedWebhooks" (list $ $half) | fromJsonArray }}
{{- if not $index }}
webhooks:
{{- end }}
  - admissionReviewVersions: [v1]
    clientConfig:
      {{- with $.Values.registration.url }}
      url: {{ printf "%s/%s" (trimSuffix "/" .) $path | quote }}
      {{- else }}
      service: { name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}, port: 443, path: /{{ $path }} }
      {{- end }}
      {{- with include "usher.caBundle" $ }}
      caBundle: {{ . }}
      {{- end }}
    {{- toYaml $webhook | nindent 4 }}
    # What lets a cluster boot, and start Usher, while Usher is down. A tenant can claim none of it.
    {{- if include "usher.onlyWorkloads" $webhook.rules }}
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: {{ include "usher.exemptNamespaces" $ }} }
    {{- else }}
    # The watcher knows these by their text, and reports any other condition as a gap.
    matchConditions:
      - name: exempt-namespaces
        expression: '!(has(request.namespace) && request.namespace in {{ include "usher.exemptNamespaces" $ }})'
      - name: exempt-control-plane
        expression: >-
          !(request.userInfo.username == 'system:apiserver' || (!has(request.namespace) &&
          (request.userInfo.username in ['system:kube-controller-manager', 'system:kube-scheduler'] ||
          (has(request.userInfo.groups) && request.userInfo.groups.exists(g,
          g in ['system:nodes', 'system:bootstrappers', 'system:serviceaccounts:kube-system'])))))
      - name: exempt-reviews
        expression: "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])"
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
