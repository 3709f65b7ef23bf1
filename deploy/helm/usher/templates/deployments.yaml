{{- range $role := splitList " " (include "usher.roles" .) }}
{{- $name := include "usher.roleName" (list $ $role) }}
{{- $selector := include "usher.selector" (list $ $role) }}
{{- $settings := include "usher.settings" (list $ $role) | fromJson }}
{{- $reviews := has $role (list "serve" "evaluator") }}
{{- $watches := has $role (list "serve" "watcher") }}
{{- $audits := and $.Values.audit.enabled (has $role (list "serve" "auditor")) }}
{{- $manages := and $watches (include "usher.managesRegistration" $) }}
{{- $needsCa := and $manages (include "usher.caBundle" $) }}
{{- $sources := ternary (include "usher.sources" $ | fromJsonArray) list $watches }}
{{- $syncs := and $watches $.Values.policies.git.repo }}
{{- $token := and (has $role (list "serve" "aggregator")) (include "usher.tokenSecret" $) }}
{{- $onHost := and $reviews $.Values.hostNetwork }}
{{- $keepsState := has $role (list "evaluator" "dispatcher" "sandbox") }}
{{- $inCluster := ne "[]" (include "usher.rules" (list $ $role)) }}
{{- $port := include "usher.portName" $role }}
{{- $scheme := ternary "HTTPS" "HTTP" $reviews }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "usher.metadata" (list $ $name $role) }}
spec:
  {{- if not $settings.autoscaling }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  strategy:
    {{- if $onHost }}
    # An old Pod holds the port on its node, and there may be no other node.
    rollingUpdate: { maxUnavailable: 1, maxSurge: 1 }
    {{- else }}
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $settings.podLabels (include "usher.labels" (list $ $role) | fromYaml) | toYaml | nindent 8 }}
      {{- with $settings.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ $inCluster }}
      {{- if $onHost }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      # Usher reads USHER_* as flags, and a Service named usher would set USHER_PORT and more.
      enableServiceLinks: false
      # The grace period, then up to 30 s for the last request.
      terminationGracePeriodSeconds: {{ add $settings.shutdownGraceSeconds 35 }}
      securityContext: {{- include "usher.podSecurity" $settings | nindent 8 }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- include "usher.placement" $settings | indent 6 }}
      topologySpreadConstraints:
        {{- with $settings.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- if $syncs }}
      initContainers:
        {{- include "usher.gitSync" (list $ "git-clone" "--one-time") | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $role }}
          {{- $repository := required "set image.repository: no image is published, so build deploy/Dockerfile and push it" $.Values.image.repository }}
          image: {{ printf "%s:%s" $repository (coalesce $settings.imageTag $.Values.image.tag $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - {{ $role }}
            - --id=$(POD_NAME)
            - --listen={{ $settings.listenHost }}:{{ $settings.port }}
            - --log-level={{ $settings.logLevel }}
            - --shutdown-grace={{ $settings.shutdownGraceSeconds }}s
            {{- if $reviews }}
            - --tls-cert-file=/etc/usher/tls/tls.crt
            - --tls-private-key-file=/etc/usher/tls/tls.key
            {{- else }}
            - --insecure-http
            {{- end }}
            {{- if $inCluster }}
            - --in-cluster
            {{- end }}
            {{- range $sources }}
            - --{{ . }}=/etc/usher/{{ . }}
            {{- end }}
            {{- if $syncs }}
            - {{ printf "--policies=%s" (printf "/etc/usher/git/current/%s" $.Values.policies.git.path | clean) | quote }}
            {{- end }}
            {{- if or $watches $audits }}
            - --registration-name={{ include "usher.name" $ }}
            {{- end }}
            {{- if and $watches $.Values.apiPolicies.enabled }}
            - --api-policies
            {{- end }}
            {{- if or $manages $audits }}
            - --namespace={{ $.Release.Namespace }}
            {{- end }}
            {{- if $manages }}
            - --manage-registration
            {{- with $.Values.registration.url }}
            - {{ printf "--registration-url=%s" . | quote }}
            {{- else }}
            - --registration-service={{ include "usher.name" $ }}
            {{- end }}
            {{- range include "usher.exemptNamespaces" $ | fromJsonArray }}
            - --exempt-namespace={{ . }}
            {{- end }}
            {{- end }}
            {{- if $needsCa }}
            - --registration-ca-file=/etc/usher/registration/ca.crt
            {{- end }}
            {{- if $audits }}
            {{- if eq $role "serve" }}
            - --audit
            {{- end }}
            - --audit-interval={{ $.Values.audit.interval }}
            - --audit-write-rate={{ $.Values.audit.writeRate }}
            {{- end }}
            {{- if has $role (list "serve" "evaluator" "sandbox" "auditor") }}
            {{- with $.Values.inventory.maxBytes }}
            - --inventory-max-bytes={{ . }}
            {{- end }}
            {{- if $.Values.inventory.readSecrets }}
            - --read-secrets
            {{- end }}
            {{- end }}
            {{- if $token }}
            - --operator-token-file=/etc/usher/operator/token
            {{- end }}
            {{- if $keepsState }}
            - --state-dir=/var/lib/usher
            {{- end }}
            {{- if ne $role "serve" }}
            - {{ printf "--nats-url=%s" (include "usher.natsUrl" $) | quote }}
            {{- if and $.Values.nats.url (eq $.Values.nats.credentials "creds") }}
            - --nats-creds-file=/etc/usher/fleet/nats-credentials
            {{- else }}
            - --nats-user={{ $role }}
            - --nats-password-file=/etc/usher/fleet/nats-credentials
            {{- end }}
            {{- if include "usher.natsTlsSecret" $ }}
            - --nats-ca-file=/etc/usher/fleet/nats-ca.crt
            {{- end }}
            - --verify-key-file=/etc/usher/fleet/verify.pem
            {{- end }}
            {{- if eq $role "watcher" }}
            - --signing-key-file=/etc/usher/fleet/signing.pem
            - --nats-replicas={{ $.Values.nats.storeReplicas }}
            {{- end }}
            {{- range $settings.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            {{- with $settings.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: {{ $port }}, containerPort: {{ $settings.port }} }
          startupProbe:
            httpGet: { path: /livez, port: {{ $port }}, scheme: {{ $scheme }} }
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: {{ $port }}, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 5
          # Slow to give up: a restart under load would only move the load to the others.
          livenessProbe:
            httpGet: { path: /livez, port: {{ $port }}, scheme: {{ $scheme }} }
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{- toYaml $settings.resources | nindent 12 }}
          securityContext: {{- include "usher.containerSecurity" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            {{- if $reviews }}
            - { name: tls, mountPath: /etc/usher/tls, readOnly: true }
            {{- end }}
            {{- range $sources }}
            - { name: {{ . }}, mountPath: /etc/usher/{{ . }}, readOnly: true }
            {{- end }}
            {{- if $syncs }}
            - { name: git, mountPath: /etc/usher/git, readOnly: true }
            {{- end }}
            {{- if $needsCa }}
            - { name: registration, mountPath: /etc/usher/registration, readOnly: true }
            {{- end }}
            {{- if $token }}
            - { name: operator, mountPath: /etc/usher/operator, readOnly: true }
            {{- end }}
            {{- if $keepsState }}
            - { name: state, mountPath: /var/lib/usher }
            {{- end }}
            {{- if ne $role "serve" }}
            - { name: fleet, mountPath: /etc/usher/fleet, readOnly: true }
            {{- end }}
            {{- with $settings.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- if $syncs }}
        {{- include "usher.gitSync" (list $ "git-sync" "--max-failures=-1") | nindent 8 }}
        {{- end }}
      volumes:
        {{- if $reviews }}
        - name: tls
          secret:
            secretName: {{ include "usher.tlsSecret" $ }}
            items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
        {{- end }}
        {{- range $sources }}
        - name: {{ . }}
          configMap:
            name: {{ (get $.Values .).existingConfigMap | default (printf "%s-%s" (include "usher.name" $) .) }}
        {{- end }}
        {{- if $syncs }}
        - { name: git, emptyDir: {} }
        - { name: git-home, emptyDir: {} }
        {{- end }}
        {{- if $needsCa }}
        - name: registration
          configMap: { name: {{ include "usher.name" $ }}-registration }
        {{- end }}
        {{- with $token }}
        - name: operator
          secret: { secretName: {{ . }}, items: [{ key: token, path: token }] }
        {{- end }}
        {{- if $keepsState }}
        - name: state
          emptyDir: {}
        {{- end }}
        {{- if ne $role "serve" }}
        # A service sees only its own password, and only the watcher the signing key.
        - name: fleet
          projected:
            sources:
              - secret:
                  name: {{ include "usher.natsSecret" $ }}
                  items: [{ key: {{ $role }}, path: nats-credentials }]
              {{- with include "usher.natsTlsSecret" $ }}
              - secret:
                  name: {{ . }}
                  items: [{ key: ca.crt, path: nats-ca.crt }]
              {{- end }}
              - secret:
                  name: {{ include "usher.signingSecret" $ }}
                  items:
                    - { key: verify.pem, path: verify.pem }
                    {{- if eq $role "watcher" }}
                    - { key: signing.pem, path: signing.pem }
                    {{- end }}
        {{- end }}
        {{- with $settings.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "usher.metadata" (list $ $name $role) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- with $settings.autoscaling }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "usher.metadata" (list $ $name $role) }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ $settings.replicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .targetCPUUtilization | default 70 }} }
{{- end }}
{{- end }}
