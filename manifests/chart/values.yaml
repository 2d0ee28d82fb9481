# What healthgate takes on, and gets the rights for. A role whose APIs the cluster lacks does nothing.
roles:
  seed: true
  garden: true
  remediation: true

# Fields of the policy's spec, such as {mode: warn}. A field is written when its value here changes, so what people
# set in the policy meanwhile stays, and so does their kill switch.
policy: {}

image:
  repository: healthgate
  # By default the chart's appVersion.
  tag: ""
  # As sha256:..., to pin the image.
  digest: ""
  pullSecrets: []

replicas: 2
resources:
  cpu: 100m
  # The request. GOMEMLIMIT is three quarters of it, which leaves room for the program itself. Below that, a
  # high GOGC spends the memory on fewer collections.
  memoryMiB: 156
  memoryLimitMiB: 1024
# Under Gardener, by default its class for extensions.
priorityClassName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
extraArgs: []

# Refuse rollouts while healthgate cannot be reached, but for those of the seed's system components.
failClosed: false
# NAMESPACE/NAME of the ManagedResource that deploys this chart, if one does. It is never judged. Keep it out of the
# namespace "garden", where it must hide the health of the pods so as not to stop the seed.
ownManagedResource: ""

service:
  port: 443
# Register by this https URL instead of by Service.
url: ""

certificates:
  # builtIn, certManager or files.
  source: builtIn
  # For files: a Secret of yours with tls.crt, tls.key and ca.crt.
  secretName: ""
  # For certManager: an issuer of yours, as {kind, name}, that fills in ca.crt. By default the chart makes a CA.
  issuerRef: {}

# Require a client certificate of the API server.
clientAuth:
  # A Secret with the CA in ca.crt.
  caSecretName: ""
  commonName: ""

# Gardener's virtual garden runs no pods. Install the part "application" there, and the part "runtime" in the cluster
# that hosts it, in a namespace of the same name.
virtualGarden:
  part: ""
  # For the part "runtime": a Secret with the key kubeconfig, and one with the key token if the first refers to
  # Gardener's usual token file.
  kubeconfigSecretName: ""
  tokenSecretName: ""

# For the role "seed": share verdicts with the garden. gardenlet fills these in by itself.
landscape:
  seedName: ""
  # A Secret with the key kubeconfig, for the garden's account healthgate in the namespace seed-NAME, and one with the
  # key token if the first refers to Gardener's usual token file.
  kubeconfigSecretName: ""
  tokenSecretName: ""

# For the role "garden": when a verdict ends, retry the Shoots that it has made fail. This takes the right to patch
# Shoots, which an admission policy narrows to the annotation gardener.cloud/operation=retry.
retryFailedShoots: false

# For the role "seed". A dry run needs the rights of a real write, so an admission policy refuses the real ones.
dryRuns:
  enabled: true
  resources:
    "": [configmaps, namespaces, persistentvolumeclaims, secrets, serviceaccounts, services]
    apps: [daemonsets, deployments, statefulsets]
    autoscaling: [horizontalpodautoscalers]
    autoscaling.k8s.io: [verticalpodautoscalers]
    batch: [cronjobs, jobs]
    networking.k8s.io: [ingresses, networkpolicies]
    policy: [poddisruptionbudgets]
    scheduling.k8s.io: [priorityclasses]

# For the role "seed": what else may be read, by API group. Add the kinds of your policy's checks and custom health.
readable:
  "": [endpoints, limitranges, persistentvolumes, resourcequotas]
  admissionregistration.k8s.io: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, mutatingwebhookconfigurations,
    validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
  apiextensions.k8s.io: [customresourcedefinitions]
  apiregistration.k8s.io: [apiservices]
  apps: [replicasets]
  cert-manager.io: [certificates, clusterissuers, issuers]
  discovery.k8s.io: [endpointslices]
  flowcontrol.apiserver.k8s.io: [flowschemas, prioritylevelconfigurations]
  networking.k8s.io: [ingressclasses]
  node.k8s.io: [runtimeclasses]
  rbac.authorization.k8s.io: [clusterrolebindings, clusterroles, rolebindings, roles]
  storage.k8s.io: [csidrivers, storageclasses, volumeattributesclasses]
  # The other custom resources that healthgate has an assessment of.
  addons.cluster.x-k8s.io: [clusterresourcesets]
  autoscaling.k8s.io: [verticalpodautoscalers]
  bootstrap.cluster.x-k8s.io: [kubeadmconfigs]
  cert.gardener.cloud: [certificates, issuers]
  cluster.x-k8s.io: [clusterclasses, clusters, machinedeployments, machinehealthchecks, machinepools, machines, machinesets]
  controlplane.cluster.x-k8s.io: [kubeadmcontrolplanes]
  druid.gardener.cloud: [etcdcopybackupstasks, etcds]
  eventing.keda.sh: [cloudeventsources, clustercloudeventsources]
  extensions.gardener.cloud: [selfhostedshootexposures]
  gateway.networking.k8s.io: [backendtlspolicies, gatewayclasses, gateways, grpcroutes, httproutes, listenersets, tcproutes, tlsroutes, udproutes]
  helm.toolkit.fluxcd.io: [helmreleases]
  image.toolkit.fluxcd.io: [imagepolicies, imagerepositories, imageupdateautomations]
  keda.sh: [scaledjobs, scaledobjects]
  kustomize.toolkit.fluxcd.io: [kustomizations]
  machine.sapcloud.io: [machinedeployments]
  monitoring.coreos.com: [alertmanagers, prometheusagents, prometheuses, thanosrulers]
  notification.toolkit.fluxcd.io: [receivers]
  source.toolkit.fluxcd.io: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]

# Grant what the policy's remediation.managed needs. It takes the namespace openshift-machine-api.
managedRemediation: false

networkPolicy:
  enabled: true
  # Where API servers listen, behind their Services.
  apiServerPorts: [443, 6443]

# Render the Namespace too, with its labels. This is for kubectl and ManagedResources, not for helm install.
createNamespace: false

# The rest counts only when gardenlet or gardener-operator installs the chart.

# How long the pods may take to clean up when healthgate is removed. A removal always lasts this long.
cleanUpSeconds: 45

monitoring:
  # A ServiceMonitor, alerts and a dashboard for Gardener's monitoring.
  enabled: true
  # With gardenlet's feature gate PrometheusHealthChecks, a target that is down stops every Shoot operation on the
  # seed. So healthgate is not scraped there unless this is set.
  despiteHealthChecks: false
