{{/* A git-sync container, as an item of a list. Takes (list $ NAME FLAG). */}}
{{- define "usher.gitSync" -}}
{{- $git := (first .).Values.policies.git -}}
- name: {{ index . 1 }}
  image: {{ $git.image | quote }}
  args:
    - {{ printf "--repo=%s" $git.repo | quote }}
    - {{ printf "--ref=%s" $git.ref | quote }}
    - --root=/etc/usher/git
    - --link=current
    - --period={{ $git.period }}
    - {{ last . }}
    {{- range $git.extraArgs }}
    - {{ quote . }}
    {{- end }}
  {{- with $git.existingSecret }}
  env:
    - { name: GITSYNC_USERNAME, valueFrom: { secretKeyRef: { name: {{ . }}, key: username } } }
    - { name: GITSYNC_PASSWORD, valueFrom: { secretKeyRef: { name: {{ . }}, key: password } } }
  {{- end }}
  resources: {{- toYaml $git.resources | nindent 4 }}
  securityContext: {{- include "usher.containerSecurity" . | nindent 4 }}
  volumeMounts:
    - { name: git, mountPath: /etc/usher/git }
    - { name: git-home, mountPath: /tmp }
{{- end -}}
