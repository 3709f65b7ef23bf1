{{- define "usher.natsConfig" -}}
server.conf: |
  listen: "{{ .Values.defaults.listenHost }}:{{ .Values.nats.bundled.port }}"
  http: "{{ .Values.defaults.listenHost }}:{{ .Values.nats.bundled.monitorPort }}"
  jetstream { store_dir: "/var/lib/nats" }
  # Reviews cross the bus, Secrets among them.
  tls { cert_file: "/etc/nats/tls/tls.crt", key_file: "/etc/nats/tls/tls.key" }
  include "permissions.conf"
{{- $permissions := .Files.Get "files/permissions.conf" }}
{{- if not .Values.audit.enabled }}
{{- /* A Secret of the operator's then needs no password for it. */}}
{{- $permissions = regexReplaceAll "(?s)    \\{\n      user: auditor\n.*?\n    \\}\n" $permissions "" }}
{{- end }}
permissions.conf: | {{- $permissions | nindent 2 }}
{{- end }}
{{- if include "usher.bundlesNats" . }}
{{- $name := include "usher.roleName" (list . "nats") }}
{{- $nats := .Values.nats.bundled }}
apiVersion: v1
kind: ConfigMap
{{ include "usher.metadata" (list . (printf "%s-config" $name) "nats") }}
data: {{- include "usher.natsConfig" . | nindent 2 }}
---
apiVersion: v1
kind: Service
{{ include "usher.metadata" (list . $name "nats") }}
spec:
  selector: {{- include "usher.selector" (list . "nats") | nindent 4 }}
  ports:
    - { name: nats, port: {{ $nats.port }}, targetPort: nats }
---
# A StatefulSet, because two servers that are not a cluster must never run at once: each would have its own truth.
apiVersion: apps/v1
kind: StatefulSet
{{ include "usher.metadata" (list . $name "nats") }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "usher.selector" (list . "nats") | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "usher.selector" (list . "nats") | fromYaml) .Values.defaults.podLabels .Values.commonLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "usher.natsConfig" . | sha256sum }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- include "usher.podSecurity" .Values.defaults | nindent 8 }}
        {{- with .Values.defaults.podSecurityContext }}
        {{- if and .runAsGroup (not .fsGroup) }}
        fsGroup: {{ int .runAsGroup }}
        {{- end }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- include "usher.placement" (include "usher.settings" (list . "defaults") | fromJson) | indent 6 }}
      containers:
        - name: nats
          image: {{ $nats.image | quote }}
          command: [nats-server]
          args: [--config=/etc/nats/config/server.conf]
          env:
            {{- range append (splitList " " (include "usher.roles" .)) "operator" }}
            - name: NATS_{{ upper . }}_PASSWORD
              valueFrom: { secretKeyRef: { name: {{ include "usher.natsSecret" $ }}, key: {{ . }} } }
            {{- end }}
          ports:
            - { name: nats, containerPort: {{ $nats.port }} }
            - { name: monitor, containerPort: {{ $nats.monitorPort }} }
          readinessProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: monitor }
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{- toYaml $nats.resources | nindent 12 }}
          securityContext: {{- include "usher.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - { name: config, mountPath: /etc/nats/config, readOnly: true }
            - { name: tls, mountPath: /etc/nats/tls, readOnly: true }
            - { name: store, mountPath: /var/lib/nats }
      volumes:
        - name: config
          configMap: { name: {{ $name }}-config }
        - name: tls
          secret: { secretName: {{ include "usher.natsTlsSecret" . }} }
        {{- if not $nats.persistence }}
        - name: store
          emptyDir: {}
        {{- end }}
  {{- with $nats.persistence }}
  volumeClaimTemplates:
    - metadata: { name: store }
      spec: {{- toYaml . | nindent 8 }}
  {{- end }}
{{- end }}
