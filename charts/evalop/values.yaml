images:
  # Where `make push` put the images.
  registry: localhost
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace. Tenants get copies, so they must be good for pulling only.
  pullSecrets: []
  # By benchmark, a trusted image built on evalop's to run its Jobs. Default: evalop-skills for skills, else evalop.
  benchmarks: {}

# When this is off, only the release's namespace and the tenants are served, and no ClusterRole is made.
clusterWide: true

# By namespace, which must exist: who may start runs there, review them, and read them. Each gets the pull secrets too.
#   safety: {runners: [alice, "group:evals", "serviceaccount:nightly"], reviewers: [alice], viewers: ["group:staff"]}
tenants: {}

# Turn this off where an administrator applies crds/ for you. The CRDs outlive the release either way.
installCrds: true

# Turn this off if the chart is rendered with no cluster, as Argo CD does, and make the Secrets yourself.
generateSecrets: true

# Leaves Pods' user ids to OpenShift, and lets tenants' sandboxes be root. Default: whether the cluster is OpenShift.
openShift: null

network:
  # For model calls, an outside store, sources and allowed hosts, such as http://proxy.lab.example:3128.
  proxy: ""
  # Hosts and suffixes to reach directly, beside the API server and names that end in .svc or .cluster.local.
  noProxy: []
  # PEM certificates of private authorities, trusted beside the public ones for models, the store and sources.
  authorities: ""

# Where the operator, the gateway and the bundled store run.
system:
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

# Where every Job runs.
jobs:
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # A LocalQueue of Kueue, for runs that have no kueue.x-k8s.io/queue-name label. Their Jobs are created suspended.
  queue: ""
  # These ask autoscalers to spare a Job. On GKE Autopilot, set the first to null to use Spot Pods.
  podAnnotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    karpenter.sh/do-not-disrupt: "true"

# The most that one run gets. A higher parallelism or default is lowered; a run or a case that asks for more is refused.
limits:
  parallelism: 2000
  # Any of cpu, memory, disk and trialTimeout, such as {cpu: 2, memory: 4Gi}.
  sandbox: {}

operator:
  # One leads, and any others stand by.
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}

gateway:
  # How long one model call is retried through rate limits and outages before its attempt is abandoned.
  modelPatience: 15m
  # How long a trial keeps its Pod while its run's budget is spent. After that it starts afresh when the budget is raised.
  budgetPatience: 1h
  podAnnotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    karpenter.sh/do-not-disrupt: "true"
  # Who may port-forward to the gateway, as the CLI does. The gateway checks every request's token itself.
  portForwardSubjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1536Mi}

sandbox:
  # The runner firewalls its own Pod, with NET_ADMIN on the trusted container alone. When this is off, and in a
  # namespace labelled for baseline Pod Security, the cluster must enforce NetworkPolicy. Either way no command runs
  # until the isolation has been proved.
  networkLock: true
  # Namespaces in which, with no lock, trials start without that proof. Their agents may reach whatever a Pod can.
  unisolatedNamespaces: []
  # What a run's spec.egress may open, such as [{cidr: 10.4.0.0/16, ports: [443]}].
  allowedEgress: []
  # What a case's sandbox.hosts may reach through the gateway, such as ["*.lab.example", "db.example.com:5432"].
  # With no port, a host has 80 and 443. "*" is any host with a public address.
  allowedHosts: []
  # Runs sandboxes under a runtime such as Kata Containers or gVisor, which guards against kernel escapes.
  runtimeClassName: ""
  # Makes root in a sandbox an ordinary user of its node. The nodes must support user namespaces.
  userNamespaces: false
  # In place of those under jobs, for Pods that have a sandbox.
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # Default sandbox images by benchmark, in place of evalop-sandbox-workspace and evalop-sandbox-saber.
  images: {}

sources:
  # Where runs may take cases from. The last two let a researcher read any of those in their namespace.
  allowed: [dataset, git, huggingFace, url, configMap, volumeClaim]

store:
  # Your own S3 bucket, as s3://BUCKET or s3://BUCKET/PREFIX. Left empty, the bundled SeaweedFS is installed.
  url: ""
  # For a server other than AWS, such as https://s3.lab.example.
  endpoint: ""
  region: us-east-1
  # path puts the bucket's name in the URL's path, and virtual in its host. auto is virtual on AWS, and path elsewhere.
  addressingStyle: auto
  # A Secret in the release's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  credentialsSecret: ""
  # For workload identity in place of that Secret, such as eks.amazonaws.com/role-arn.
  serviceAccountAnnotations: {}
  bundled:
    persistence:
      # When this is off, all results are lost with the store's Pod.
      enabled: true
      size: 20Gi
      # Default: the cluster's default class.
      storageClassName: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}

monitoring:
  # These two need the Prometheus Operator. Give them the labels that your Prometheus selects, such as release.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar to find.
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}
    # Default: the release's.
    namespace: ""

test:
  # Where `helm test` starts its trials. Default: the first tenant, else `default`.
  # Without clusterWide and tenants, it is the release's namespace.
  namespace: ""
