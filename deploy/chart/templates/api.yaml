{{- $name := include "samekind.name" . }}
{{- $labels := include "samekind.labels" (list . "api") }}
{{- if gt (int .Values.api.minReplicas) (int .Values.api.maxReplicas) }}
{{- fail "api.minReplicas is above api.maxReplicas" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-api
  labels: {{- $labels | nindent 4 }}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "samekind.podDefaults" . | nindent 6 }}
      {{- include "samekind.volumes" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: api
          command: [samekind, serve, --role, api]
          {{- include "samekind.container" . | nindent 10 }}
            - {name: SAMEKIND_HOST, value: {{ quote .Values.api.host }}}
            - {name: SAMEKIND_PORT, value: {{ quote .Values.api.port }}}
            - {name: SAMEKIND_BACKLOG_MB, value: {{ quote .Values.api.backlogMb }}}
            - name: SAMEKIND_TOKEN
              valueFrom: {secretKeyRef: {name: {{ include "samekind.secret" . }}, key: token}}
          ports:
            - {name: http, containerPort: {{ .Values.api.port }}}
          resources: {{ toJson .Values.api.resources }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop: {sleep: {seconds: 5}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.api.port }}, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}-api
  labels: {{- $labels | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-api}
  minReplicas: {{ .Values.api.minReplicas }}
  maxReplicas: {{ .Values.api.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .Values.api.targetCpuPercent }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-api
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
