{{- if .Values.registration.enabled }}
{{- if eq .Release.Namespace "default" }}
{{- /* Lint and a bare `helm template` use this namespace, and neither has a cluster. */}}
{{- if lookup "v1" "Namespace" "" "default" }}
{{- fail "no policy applies in Usher's namespace, so give it one of its own: --namespace usher-system --create-namespace" }}
{{- end }}
{{- end }}
{{- $name := include "usher.name" . }}
{{- range $half, $path := dict "Mutating" "mutate" "Validating" "validate" }}
{{- $webhook := include "usher.derivedWebhook" (list $ $half) | fromJson }}
{{- range $key, $value := get $.Values.registration (lower $half) }}{{ $_ := set $webhook $key $value }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $half }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" (list $ "") | nindent 4 }}
  {{- if not (include "usher.caBundle" $) }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
{{- if $webhook.rules }}
webhooks:
  - name: {{ $path }}.usher.internal
    admissionReviewVersions: [v1]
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
