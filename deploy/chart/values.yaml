image:
  # Build it from the Dockerfile and push it to a registry of yours.
  repository: samekind
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the keys `token` and, for the bundled Redis, `redis-password`. If empty, one is
# generated and kept across upgrades. Tools that only render the chart need one of their own.
existingSecret: ""
logLevel: info
# For the API and the workers, such as HF_ENDPOINT.
extraEnv: []
serviceAccount:
  # Such as a cloud role that may use the bucket.
  annotations: {}

api:
  host: 0.0.0.0
  port: 8765
  # A project's limit of unscored rows, which Redis holds in memory.
  backlogMb: 256
  minReplicas: 2
  maxReplicas: 6
  targetCpuPercent: 70
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # Allow bodies of 32 MB and replies that take minutes.
  annotations: {}

workers:
  minScorers: 1
  maxScorers: 8
  # How long without a backlog before spare scorers leave.
  calmSeconds: 60
  rayVersion: 2.61.0
  # A scorer and the learner each take one of a pod's CPUs.
  cpusPerPod: 2
  memoryPerPod: 4Gi
  # The most pods, and so the ceiling for `samekind scale`.
  maxPods: 16
  nodeSelector: {}
  tolerations: []
  head:
    resources:
      requests: {cpu: 500m, memory: 2Gi}
      limits: {memory: 4Gi}

redis:
  # Either leave `external.secret` empty for one Valkey with a volume, or name a Secret whose key
  # `url` is like rediss://:PASSWORD@HOST:6379.
  external:
    secret: ""
    # A Secret with `ca.crt`, for a private certificate authority.
    caSecret: ""
    # For a Redis that forbids CONFIG: your word that it syncs every write before it replies.
    durable: false
  image: valkey/valkey:8
  bind: "* -::*"
  port: 6379
  # Keep it to half the memory limit: rewriting the append-only file forks.
  maxMemory: 2gb
  size: 16Gi
  storageClass: ""
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 4Gi}

archive:
  # Such as s3://bucket/samekind?region=eu-west-1. If empty, a ReadWriteMany volume is used.
  uri: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, unless the service account has a role.
  secret: ""
  existingClaim: ""
  size: 100Gi
  storageClass: ""

networkPolicy:
  enabled: true
  # Who may reach the API. Anyone, if empty.
  apiFrom: []
  # Who may reach Ray's dashboard, beside Ray's own pods.
  operatorFrom:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/component: kuberay-operator}

monitoring:
  # A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
  prometheus: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  labels: {}
