{{- $name := include "samekind.name" . }}
{{- $labels := merge (include "samekind.labels" (list . "monitoring") | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.prometheus }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  jobLabel: app.kubernetes.io/part-of
  selector:
    matchLabels: {{- include "samekind.labels" (list . "api") | nindent 6 }}
  endpoints:
    - port: http
      authorization:
        credentials: {name: {{ include "samekind.secret" . }}, key: token}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ toJson (merge (dict "grafana_dashboard" "1") $labels) }}
data:
  samekind.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
