apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "samekind.name" . }}
  labels: {{- include "samekind.labels" (list . "api") | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
