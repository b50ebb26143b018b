{{- define "samekind.rayJob" -}}
{{- $labels := include "samekind.labels" (list . "workers") }}
{{- $w := .Values.workers }}
{{- $fewest := div (add $w.minScorers $w.cpusPerPod) $w.cpusPerPod }}
entrypoint: samekind serve --role workers --ray-address auto --workers {{ $w.minScorers }} --max-workers {{ $w.maxScorers }} --calm-seconds {{ $w.calmSeconds }}
submissionMode: HTTPMode
# A lost head ends the job, and each retry makes a new cluster.
backoffLimit: 1000000
rayClusterSpec:
  rayVersion: {{ quote $w.rayVersion }}
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 60
    {{- include "samekind.image" . | nindent 4 }}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  headGroupSpec:
    rayStartParams: {num-cpus: "0", object-store-memory: "100000000"}
    template:
      metadata:
        labels: {{- $labels | nindent 10 }}
      spec:
        {{- include "samekind.podDefaults" . | nindent 8 }}
        {{- include "samekind.volumes" . | nindent 8 }}
        containers:
          - name: ray-head
            {{- include "samekind.container" . | nindent 12 }}
            resources: {{ toJson $w.head.resources }}
  workerGroupSpecs:
    - groupName: actors
      replicas: {{ $fewest }}
      minReplicas: {{ $fewest }}
      maxReplicas: {{ $w.maxPods }}
      rayStartParams: {num-cpus: {{ quote $w.cpusPerPod }}, object-store-memory: "100000000"}
      template:
        metadata:
          labels: {{- $labels | nindent 12 }}
        spec:
          {{- include "samekind.podDefaults" . | nindent 10 }}
          {{- include "samekind.volumes" . | nindent 10 }}
          serviceAccountName: {{ include "samekind.name" . }}
          nodeSelector: {{ toJson $w.nodeSelector }}
          tolerations: {{ toJson $w.tolerations }}
          containers:
            - name: ray-worker
              {{- include "samekind.container" . | nindent 14 }}
              resources:
                requests: {cpu: {{ $w.cpusPerPod }}, memory: {{ $w.memoryPerPod }}}
                limits: {memory: {{ $w.memoryPerPod }}}
{{- end }}
{{- with .Values.workers }}
{{- if gt (int .minScorers) (int .maxScorers) }}
{{- fail "workers.minScorers is above workers.maxScorers" }}
{{- end }}
{{- if ge (int .maxScorers) (int (mul .maxPods .cpusPerPod)) }}
{{- fail "workers.maxPods has no room for workers.maxScorers and the learner" }}
{{- end }}
{{- end }}
{{- $spec := include "samekind.rayJob" . }}
apiVersion: ray.io/v1
kind: RayJob
metadata:
  # KubeRay does not apply changes to a running job, so a changed one takes a new name.
  name: {{ include "samekind.name" . }}-{{ sha256sum $spec | trunc 8 }}
  labels: {{- include "samekind.labels" (list . "workers") | nindent 4 }}
spec: {{- $spec | trim | nindent 2 }}
