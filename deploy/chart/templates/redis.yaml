{{- if not .Values.redis.external.secret }}
{{- $name := printf "%s-redis" (include "samekind.name" .) }}
{{- $labels := include "samekind.labels" (list . "redis") }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "samekind.podDefaults" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          {{- include "samekind.containerSecurity" . | nindent 10 }}
          command:
            - valkey-server
            - --bind
            {{- range splitList " " .Values.redis.bind }}
            - {{ quote . }}
            {{- end }}
            {{- range $setting, $value := dict "port" .Values.redis.port "dir" "/data" "requirepass" "$(REDISCLI_AUTH)" "appendonly" "yes" "appendfsync" "always" "save" "" "maxmemory" .Values.redis.maxMemory "maxmemory-policy" "noeviction" "auto-aof-rewrite-min-size" "512mb" "rdbcompression" "no" }}
            - --{{ $setting }}
            - {{ quote $value }}
            {{- end }}
          env:
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: {{ include "samekind.secret" . }}, key: redis-password}}
          ports:
            - {name: redis, containerPort: {{ .Values.redis.port }}}
          volumeMounts:
            - {name: data, mountPath: /data}
          resources: {{ toJson .Values.redis.resources }}
          readinessProbe:
            exec:
              command: [sh, -c, "valkey-cli -p {{ .Values.redis.port }} ping | grep -q PONG"]
            periodSeconds: 2
            timeoutSeconds: 5
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.redis.size }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: redis, port: {{ .Values.redis.port }}, targetPort: redis}
{{- end }}
