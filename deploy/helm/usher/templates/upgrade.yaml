{{- /* Helm renders in reverse order of name, so this speaks before a template trips over a missing default. */}}
{{- if not .Values.policies }}
{{- fail "--reuse-values keeps the defaults of an older chart: use --reset-then-reuse-values" }}
{{- end }}
