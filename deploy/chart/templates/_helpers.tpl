{{- define "samekind.name" -}}
{{ (contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name)) | trunc 32 | trimSuffix "-" }}
{{- end }}

{{- define "samekind.secret" -}}
{{ .Values.existingSecret | default (include "samekind.name" .) }}
{{- end }}

{{- define "samekind.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes the root and a part's name. KubeRay overwrites the usual `name` label on its pods. */}}
{{- define "samekind.labels" -}}
app.kubernetes.io/part-of: samekind
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
samekind/part: {{ last . }}
{{- end }}

{{- define "samekind.podDefaults" -}}
# A Service named samekind would otherwise set SAMEKIND_PORT.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "samekind.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "samekind.volumes" -}}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if not .Values.archive.uri }}
  - name: archive
    persistentVolumeClaim:
      claimName: {{ .Values.archive.existingClaim | default (printf "%s-archive" (include "samekind.name" .)) }}
  {{- end }}
  {{- with .Values.redis.external.caSecret }}
  - {name: redis-ca, secret: {secretName: {{ quote . }}}}
  {{- end }}
{{- end }}

{{/* What the API and every Ray container share. It ends inside `env`, so more can follow. */}}
{{- define "samekind.container" -}}
{{ include "samekind.image" . }}
{{ include "samekind.containerSecurity" . }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if not .Values.archive.uri }}
  - {name: archive, mountPath: /archive}
  {{- end }}
  {{- if .Values.redis.external.caSecret }}
  - {name: redis-ca, mountPath: /redis-ca, readOnly: true}
  {{- end }}
{{- with .Values.archive.secret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
env:
  - {name: HOME, value: /tmp}
  - {name: XDG_CACHE_HOME, value: /tmp/cache}
  - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
  - {name: SAMEKIND_LOG_LEVEL, value: {{ .Values.logLevel }}}
  - {name: SAMEKIND_ARCHIVE, value: {{ .Values.archive.uri | default "/archive" | quote }}}
  {{- with .Values.redis.external }}
  {{- if .secret }}
  - name: REDIS_URL
    valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: url}}
  - name: SAMEKIND_REDIS_URL
    value: $(REDIS_URL){{ if .caSecret }}?ssl_ca_certs=/redis-ca/ca.crt{{ end }}
  - {name: SAMEKIND_REDIS_IS_DURABLE, value: {{ .durable | default false | quote }}}
  {{- else }}
  - name: REDIS_PASSWORD
    valueFrom: {secretKeyRef: {name: {{ include "samekind.secret" $ }}, key: redis-password}}
  - name: SAMEKIND_REDIS_URL
    value: redis://:$(REDIS_PASSWORD)@{{ include "samekind.name" $ }}-redis:{{ $.Values.redis.port }}
  {{- end }}
  {{- end }}
  {{- range .Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
