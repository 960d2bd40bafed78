image:
  repository: warpgauge
  tag: ""  # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# The dcgm-exporter whose names and labels are served, such as 4.8.2; auto lets the settings tell.
# If it is empty, a new install gets 4.9.0 and an upgrade keeps what it has. Set it if you render
# the chart with `helm template`, as Argo CD does: there every upgrade looks like a new install.
compat: ""

# auto and pm add CAP_SYS_ADMIN, which GPUs before Hopper need for profiling.
# gpm (Hopper and later) and none run with no capability.
profilingSource: auto
# Lets the container see every MIG instance, for which the NVIDIA runtime demands CAP_SYS_ADMIN.
mig: false
collectIntervalMs: 30000
# Memory and utilization for up to this many processes. Turns on hostPID.
processMetrics: 0
port: 9400

state:
  # Incidents, Xid counts, the GPUs seen before and jobs are kept on the node, in NAMESPACE/RELEASE
  # under this folder. If it is empty they end with the pod, and a failed GPU can then look well.
  hostPath: /var/lib/warpgauge-pods

# An init container that runs `warpgauge check` whenever the pod starts. A GPU that fails gets a
# health incident, which the exporter then shows.
check:
  enabled: false
  level: 2  # from 2 up, it takes all free memory of each idle GPU for a while
  blocks: false  # do not start the exporter while a GPU fails
  extraArgs: []
  resources: {}  # each GPU's test is a process with a CUDA context

# Set at most one; with none, the default fields are served.
counters:
  text: ""  # a counters file; a change is picked up without a restart
  configMap: ""  # your own ConfigMap in the release's namespace, with the key `metrics`
  fromApi: ""  # NAMESPACE:NAME of such a ConfigMap, read from the API server at start and on SIGHUP

kubernetes:
  podResourcesDir: /var/lib/kubelet/pod-resources
  resourceNames: []  # besides nvidia.com/gpu and nvidia.com/mig-*, such as nvidia.com/gpu.shared
  podLabels: false
  podLabelAllowlist: []  # patterns without commas; empty copies every label
  podUid: false
  sharedGpus: false  # a row for each pod on a time-sliced or MPS GPU. Turns on hostPID.
  dra: false

web:
  tlsSecret: ""  # a Secret with tls.crt and tls.key
  requireClientCertificates: false  # signed by ca.crt of that Secret
  basicAuthUsers: {}  # user: bcrypt hash

# Serves DCGM's protocol behind a Service that leads each pod to the engine of its own node, as the
# GPU Operator's nvidia-dcgm does. The protocol has no password: any pod can read the GPUs.
dcgmService:
  enabled: false
  name: nvidia-dcgm  # clients look for it in the Operator's namespace
  port: 5555
  # Addresses or ranges, such as 10.244.0.0/16, that get an operator's rights. They can pause
  # collection, change anyone's jobs and run diagnostics.
  trusted: []

serviceMonitor:
  enabled: false  # needs the Prometheus Operator
  labels: {}
  interval: 30s
  tlsConfig: {}
  basicAuth: {}

prometheusRule:
  enabled: false  # needs the Prometheus Operator
  labels: {}

runtimeClassName: ""  # often nvidia, where that is not the default runtime
priorityClassName: ""
nodeSelector: {}
affinity: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
podAnnotations: {}
resources:
  requests: {cpu: 10m, memory: 128Mi}
  limits: {memory: 768Mi}
securityContext: {}  # replaces the container's, for example with {privileged: true}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
