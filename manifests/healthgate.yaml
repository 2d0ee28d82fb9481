# Generated from the chart by "make generate".
---
# Source: healthgate/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "healthgate-system"
  labels:
    networking.gardener.cloud/access-target-apiserver: allowed
    pod-security.kubernetes.io/enforce: restricted

---
# Source: healthgate/templates/network.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: healthgate}
  policyTypes: [Ingress, Egress]
  # No selector can name an API server, so these go by port.
  ingress:
  - ports: [{port: 9443}, {port: 8080}]
  egress:
  - ports:
    - {port: 443}
    - {port: 6443}
  # DNS, also where OpenShift and Gardener have it.
  - ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
    - {port: 5353, protocol: UDP}
    - {port: 5353, protocol: TCP}
    - {port: 8053, protocol: UDP}
    - {port: 8053, protocol: TCP}

---
# Source: healthgate/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: healthgate
      app.kubernetes.io/component: server

---
# Source: healthgate/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}

---
# Source: healthgate/templates/backup.yaml
# The server keeps a copy of the policy here, for a replica that starts while the policy is deleted.
apiVersion: v1
kind: ConfigMap
metadata:
  name: healthgate-policy
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
  # A resource manager would otherwise empty it again.
  annotations: {resources.gardener.cloud/ignore: "true"}

---
# Source: healthgate/templates/report.yaml
# The replicas count their decisions here, for "kubectl healthgate report". It names the objects of all tenants.
apiVersion: v1
kind: ConfigMap
metadata:
  name: healthgate-report
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
  # A resource manager would otherwise empty it again.
  annotations: {resources.gardener.cloud/ignore: "true"}

---
# Source: healthgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
rules:
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies], verbs: [get, list, watch, create, patch]}
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies/status], verbs: [patch]}
- {apiGroups: [healthgate.dev], resources: [releases], verbs: [get, list, watch, create, update, delete]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [healthgate]
  verbs: [get, list, watch, update, delete]
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [healthgate], verbs: [get]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
# The role "garden".
- {apiGroups: [core.gardener.cloud], resources: [cloudprofiles, namespacedcloudprofiles, seeds, shoots], verbs: [get, list, watch]}
- {apiGroups: [core.gardener.cloud], resources: [shoots/status], verbs: [patch]}
- {apiGroups: [seedmanagement.gardener.cloud], resources: [managedseeds], verbs: [get, list, watch]}
- {apiGroups: [healthgate.dev], resources: [seedreports], verbs: [get, list, watch]}
- {apiGroups: [healthgate.dev], resources: [seedreports/status], verbs: [patch]}
# The role "seed".
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [""], resources: [limitranges, resourcequotas, services], verbs: [get, list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources], verbs: [get, list, watch, patch]}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources/status], verbs: [patch]}
- apiGroups: [extensions.gardener.cloud]
  resources: [clusters, backupbuckets, backupentries, bastions, containerruntimes, controlplanes, dnsrecords, extensions, infrastructures, networks, operatingsystemconfigs, workers]
  verbs: [get, list, watch]
- apiGroups: [extensions.gardener.cloud]
  resources: [backupbuckets/status, backupentries/status, bastions/status, containerruntimes/status, controlplanes/status, dnsrecords/status, extensions/status, infrastructures/status, networks/status, operatingsystemconfigs/status, workers/status]
  verbs: [patch]
- {apiGroups: [""], resources: ["endpoints","limitranges","persistentvolumes","resourcequotas"], verbs: [get]}
- {apiGroups: ["addons.cluster.x-k8s.io"], resources: ["clusterresourcesets"], verbs: [get, list]}
- {apiGroups: ["admissionregistration.k8s.io"], resources: ["mutatingadmissionpolicies","mutatingadmissionpolicybindings","mutatingwebhookconfigurations","validatingadmissionpolicies","validatingadmissionpolicybindings","validatingwebhookconfigurations"], verbs: [get]}
- {apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"], verbs: [get]}
- {apiGroups: ["apiregistration.k8s.io"], resources: ["apiservices"], verbs: [get]}
- {apiGroups: ["apps"], resources: ["replicasets"], verbs: [get]}
- {apiGroups: ["autoscaling.k8s.io"], resources: ["verticalpodautoscalers"], verbs: [get, list]}
- {apiGroups: ["bootstrap.cluster.x-k8s.io"], resources: ["kubeadmconfigs"], verbs: [get, list]}
- {apiGroups: ["cert-manager.io"], resources: ["certificates","clusterissuers","issuers"], verbs: [get, list]}
- {apiGroups: ["cert.gardener.cloud"], resources: ["certificates","issuers"], verbs: [get, list]}
- {apiGroups: ["cluster.x-k8s.io"], resources: ["clusterclasses","clusters","machinedeployments","machinehealthchecks","machinepools","machines","machinesets"], verbs: [get, list]}
- {apiGroups: ["controlplane.cluster.x-k8s.io"], resources: ["kubeadmcontrolplanes"], verbs: [get, list]}
- {apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: [get]}
- {apiGroups: ["druid.gardener.cloud"], resources: ["etcdcopybackupstasks","etcds"], verbs: [get, list]}
- {apiGroups: ["eventing.keda.sh"], resources: ["cloudeventsources","clustercloudeventsources"], verbs: [get, list]}
- {apiGroups: ["extensions.gardener.cloud"], resources: ["selfhostedshootexposures"], verbs: [get, list]}
- {apiGroups: ["flowcontrol.apiserver.k8s.io"], resources: ["flowschemas","prioritylevelconfigurations"], verbs: [get]}
- {apiGroups: ["gateway.networking.k8s.io"], resources: ["backendtlspolicies","gatewayclasses","gateways","grpcroutes","httproutes","listenersets","tcproutes","tlsroutes","udproutes"], verbs: [get, list]}
- {apiGroups: ["helm.toolkit.fluxcd.io"], resources: ["helmreleases"], verbs: [get, list]}
- {apiGroups: ["image.toolkit.fluxcd.io"], resources: ["imagepolicies","imagerepositories","imageupdateautomations"], verbs: [get, list]}
- {apiGroups: ["keda.sh"], resources: ["scaledjobs","scaledobjects"], verbs: [get, list]}
- {apiGroups: ["kustomize.toolkit.fluxcd.io"], resources: ["kustomizations"], verbs: [get, list]}
- {apiGroups: ["machine.sapcloud.io"], resources: ["machinedeployments"], verbs: [get, list]}
- {apiGroups: ["monitoring.coreos.com"], resources: ["alertmanagers","prometheusagents","prometheuses","thanosrulers"], verbs: [get, list]}
- {apiGroups: ["networking.k8s.io"], resources: ["ingressclasses"], verbs: [get]}
- {apiGroups: ["node.k8s.io"], resources: ["runtimeclasses"], verbs: [get]}
- {apiGroups: ["notification.toolkit.fluxcd.io"], resources: ["receivers"], verbs: [get, list]}
- {apiGroups: ["rbac.authorization.k8s.io"], resources: ["clusterrolebindings","clusterroles","rolebindings","roles"], verbs: [get]}
- {apiGroups: ["source.toolkit.fluxcd.io"], resources: ["buckets","gitrepositories","helmcharts","helmrepositories","ocirepositories"], verbs: [get, list]}
- {apiGroups: ["storage.k8s.io"], resources: ["csidrivers","storageclasses","volumeattributesclasses"], verbs: [get]}
- {apiGroups: [""], resources: ["configmaps","namespaces","persistentvolumeclaims","secrets","serviceaccounts","services"], verbs: [get, create, update]}
- {apiGroups: ["apps"], resources: ["daemonsets","deployments","statefulsets"], verbs: [get, create, update]}
- {apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"], verbs: [get, create, update]}
- {apiGroups: ["autoscaling.k8s.io"], resources: ["verticalpodautoscalers"], verbs: [get, create, update]}
- {apiGroups: ["batch"], resources: ["cronjobs","jobs"], verbs: [get, create, update]}
- {apiGroups: ["networking.k8s.io"], resources: ["ingresses","networkpolicies"], verbs: [get, create, update]}
- {apiGroups: ["policy"], resources: ["poddisruptionbudgets"], verbs: [get, create, update]}
- {apiGroups: ["scheduling.k8s.io"], resources: ["priorityclasses"], verbs: [get, create, update]}
# The role "remediation".
- {apiGroups: [config.openshift.io], resources: [clusterversions], verbs: [get, list, watch]}
- {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigpools], verbs: [list, watch]}
- {apiGroups: [machine.openshift.io, machine.sapcloud.io], resources: [machines], verbs: [list]}
- {apiGroups: [""], resources: [nodes], verbs: [list]}
- {apiGroups: [monitoring.coreos.com], resources: [prometheusrules], verbs: [get, list, watch]}
- {apiGroups: [machine.openshift.io, cluster.x-k8s.io], resources: [machinehealthchecks], verbs: [get, list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters, machinedeployments, machines], verbs: [get, list, watch]}
- {apiGroups: [controlplane.cluster.x-k8s.io], resources: ["*"], verbs: [get]}
- {apiGroups: [controlplane.cluster.x-k8s.io], resources: [kubeadmcontrolplanes], verbs: [list, watch]}
- {apiGroups: [machine.sapcloud.io], resources: [machinedeployments, machinesets], verbs: [list, watch, patch]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], verbs: [get, list, watch, patch]}
- {apiGroups: [extensions.gardener.cloud], resources: [workers], verbs: [list, watch]}

---
# Source: healthgate/templates/seeds.yaml
# What each seed's healthgate may do in the garden. gardener-controller-manager binds it to the accounts with the label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: healthgate-seed
  labels:
    app.kubernetes.io/name: healthgate
    authorization.gardener.cloud/custom-extensions-permissions: "true"
  annotations:
    authorization.gardener.cloud/extensions-serviceaccount-selector: '{"matchLabels":{"healthgate.dev/seed":"true"}}'
rules:
- {apiGroups: [healthgate.dev], resources: [releases], verbs: [list, watch]}
- {apiGroups: [healthgate.dev], resources: [healthgatepolicies], verbs: [get, list, watch]}
- {apiGroups: [healthgate.dev], resources: [seedreports], verbs: [create]}
- {apiGroups: [healthgate.dev], resources: [seedreports], resourceNames: [healthgate], verbs: [get, update]}

---
# Source: healthgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: healthgate}
subjects: [{kind: ServiceAccount, name: "healthgate", namespace: "healthgate-system"}]

---
# Source: healthgate/templates/backup.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate-policy
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [healthgate-policy], verbs: [get, patch]}

---
# Source: healthgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [healthgate], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [healthgate-stamp-key], verbs: [get]}
- {apiGroups: [""], resources: [secrets], resourceNames: [healthgate-certs], verbs: [get, patch]}

---
# Source: healthgate/templates/report.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: healthgate-report
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [healthgate-report], verbs: [get, update]}

---
# Source: healthgate/templates/backup.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate-policy
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate-policy}
subjects: [{kind: ServiceAccount, name: "healthgate", namespace: "healthgate-system"}]

---
# Source: healthgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate}
subjects: [{kind: ServiceAccount, name: "healthgate", namespace: "healthgate-system"}]

---
# Source: healthgate/templates/report.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: healthgate-report
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: healthgate-report}
subjects: [{kind: ServiceAccount, name: "healthgate", namespace: "healthgate-system"}]

---
# Source: healthgate/templates/network.yaml
apiVersion: v1
kind: Service
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels: {app.kubernetes.io/name: healthgate}
  # From these, Gardener makes the policies that let API servers and Prometheus in.
  annotations:
    networking.resources.gardener.cloud/from-world-to-ports: '[{"port":9443,"protocol":"TCP"}]'
    networking.resources.gardener.cloud/from-all-seed-scrape-targets-allowed-ports: '[{"port":8080,"protocol":"TCP"}]'
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
spec:
  selector:
    app.kubernetes.io/name: healthgate
    app.kubernetes.io/component: server
  ports:
  - {name: webhook, port: 443, targetPort: 9443}
  - {name: metrics, port: 8080, targetPort: 8080}

---
# Source: healthgate/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: healthgate
  namespace: "healthgate-system"
  labels:
    app.kubernetes.io/name: healthgate
  annotations:
    resources.gardener.cloud/skip-health-check: "true"
spec:
  replicas: 2
  revisionHistoryLimit: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: healthgate
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: healthgate
        app.kubernetes.io/component: server
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.resources.gardener.cloud/to-garden-virtual-garden-kube-apiserver-tcp-443: allowed
        networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
    spec:
      serviceAccountName: healthgate
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: healthgate
            app.kubernetes.io/component: server
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: healthgate
            app.kubernetes.io/component: server
      containers:
      - name: healthgate
        image: "healthgate:v0.1.0"
        command: [/webhook]
        args:
        - --namespace=healthgate-system
        - --roles=garden,remediation,seed
        - --owner-cluster-role=healthgate
        - --shutdown-delay=5s
        - --report-spool=/var/spool/healthgate/report.json
        - --rush-memory-mib=312
        - --service-port=443
        env:
        - {name: GOGC, value: "400"}
        - {name: GOMEMLIMIT, value: 117MiB}
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          initialDelaySeconds: 15
          timeoutSeconds: 5
        resources:
          requests: {cpu: "100m", memory: 156Mi}
          limits: {memory: 1024Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: spool, mountPath: /var/spool/healthgate}
      volumes:
      # The cluster autoscaler would keep a node for a volume on its disk, but not for one in memory.
      - {name: spool, emptyDir: {medium: Memory, sizeLimit: 20Mi}}

---
# Source: healthgate/templates/guard.yaml
# RBAC cannot tell a dry run from a real write, nor an annotation from a spec. This can.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [secrets], operations: [CREATE, UPDATE]}
    - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: [CREATE]}
    - {apiGroups: [resources.gardener.cloud], apiVersions: ["*"], resources: [managedresources], operations: [CREATE, UPDATE]}
    - {apiGroups: [extensions.gardener.cloud], apiVersions: ["*"], resources: [clusters], operations: [CREATE, UPDATE]}
    - {apiGroups: [""], apiVersions: ["*"], resources: ["configmaps","namespaces","persistentvolumeclaims","secrets","serviceaccounts","services"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["apps"], apiVersions: ["*"], resources: ["daemonsets","deployments","statefulsets"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["autoscaling"], apiVersions: ["*"], resources: ["horizontalpodautoscalers"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["autoscaling.k8s.io"], apiVersions: ["*"], resources: ["verticalpodautoscalers"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["batch"], apiVersions: ["*"], resources: ["cronjobs","jobs"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["networking.k8s.io"], apiVersions: ["*"], resources: ["ingresses","networkpolicies"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["policy"], apiVersions: ["*"], resources: ["poddisruptionbudgets"], operations: [CREATE, UPDATE]}
    - {apiGroups: ["scheduling.k8s.io"], apiVersions: ["*"], resources: ["priorityclasses"], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: by-healthgate
    expression: request.userInfo.username == "system:serviceaccount:healthgate-system:healthgate"
  - name: not-a-dry-run
    expression: "!request.?dryRun.orValue(false)"
  variables:
  - name: resource
    expression: request.resource.group + "/" + request.resource.resource
  - name: own
    expression: 'request.?namespace.orValue("") == "healthgate-system" ? object.metadata.name : ""'
  validations:
  - reason: Forbidden
    message: healthgate may send this only as a dry run
    expression: >-
      variables.resource == "/secrets" && variables.own == "healthgate-certs" && object.type == "kubernetes.io/tls" ||
      variables.resource == "/secrets" && variables.own == "healthgate-stamp-key" && object.type == "Opaque" && oldObject == null ||
      variables.resource == "/configmaps" && variables.own in ["healthgate-policy", "healthgate-report"] ||
      variables.resource == "coordination.k8s.io/leases" && variables.own == "healthgate" ||
      variables.resource in ["/events", "events.k8s.io/events"] ||
      variables.resource in ["resources.gardener.cloud/managedresources", "extensions.gardener.cloud/clusters"] &&
      oldObject != null && object.metadata.generation == oldObject.metadata.generation

---
# Source: healthgate/templates/seeds.yaml
# That binding holds in all namespaces. It can take in any account of a seed's namespace, and those of self-hosted
# shoots' extensions.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate-seed-reports
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [healthgate.dev], apiVersions: ["*"], resources: [seedreports], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
  - name: by-an-account-that-gardener-may-bind
    expression: request.userInfo.username.matches("^system:serviceaccount:(seed-|[^:]+:extension-shoot--)")
  validations:
  - reason: Forbidden
    message: a SeedReport may be written only by the account healthgate of its own namespace
    expression: request.userInfo.username == "system:serviceaccount:" + request.namespace + ":healthgate"

---
# Source: healthgate/templates/seeds.yaml
# A project's members may label its accounts, and the Releases name the Shoots of other projects.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: healthgate-seed-accounts
  labels: {app.kubernetes.io/name: healthgate}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {healthgate.dev/seed: "true"}
    resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: [serviceaccounts], operations: [CREATE, UPDATE]}
  validations:
  - reason: Forbidden
    message: the label healthgate.dev/seed is only for the account healthgate in a seed's namespace
    expression: >-
      object.metadata.?labels[?"healthgate.dev/seed"].orValue("") != "true" ||
      request.namespace.startsWith("seed-") && object.metadata.name == "healthgate"

---
# Source: healthgate/templates/guard.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: healthgate
  labels: {app.kubernetes.io/name: healthgate}
spec:
  policyName: healthgate
  validationActions: [Deny]

---
# Source: healthgate/templates/seeds.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: healthgate-seed-reports
  labels: {app.kubernetes.io/name: healthgate}
spec:
  policyName: healthgate-seed-reports
  validationActions: [Deny]

---
# Source: healthgate/templates/seeds.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: healthgate-seed-accounts
  labels: {app.kubernetes.io/name: healthgate}
spec:
  policyName: healthgate-seed-accounts
  validationActions: [Deny]
