{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "samekind.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "samekind.name" . }}
  labels: {{- include "samekind.labels" (list . "api") | nindent 4 }}
data:
  {{- range list "token" "redis-password" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
