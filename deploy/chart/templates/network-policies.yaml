{{- if .Values.networkPolicy.enabled }}
{{- $peer := dict }}
{{- range list "api" "workers" }}
{{- $_ := set $peer . (dict "podSelector" (dict "matchLabels" (include "samekind.labels" (list $ .) | fromYaml))) }}
{{- end }}
{{- $rules := dict
  "api" (list (dict "from" .Values.networkPolicy.apiFrom "ports" (list (dict "port" .Values.api.port))))
  "redis" (list (dict "from" (list $peer.api $peer.workers) "ports" (list (dict "port" .Values.redis.port))))
  "workers" (list (dict "from" (list $peer.workers)) (dict "from" .Values.networkPolicy.operatorFrom "ports" (list (dict "port" 8265))))
}}
{{- range $part, $ingress := $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "samekind.name" $ }}-{{ $part }}
  labels: {{- include "samekind.labels" (list $ $part) | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "samekind.labels" (list $ $part) | nindent 6 }}
  policyTypes: [Ingress]
  ingress: {{- toYaml $ingress | nindent 4 }}
{{- end }}
{{- end }}
