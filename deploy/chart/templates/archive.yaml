{{- if not (or .Values.archive.uri .Values.archive.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "samekind.name" . }}-archive
  labels: {{- include "samekind.labels" (list . "archive") | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteMany]
  {{- with .Values.archive.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.archive.size }}}
{{- end }}
