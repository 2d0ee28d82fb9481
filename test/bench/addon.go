package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/test/fixture"
)

// addon is a ManagedResource of the benchmarks. They write for it what the resource manager would.
type addon struct {
	namespace, name string
	// Of its objects, the first are Deployments.
	objects, workloads int
	inShoot            bool
}

const deploymentManifest = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[2]s
  namespace: %[1]s
  labels: {app: %[2]s, gardener.cloud/role: controlplane, high-availability-config.resources.gardener.cloud/type: controller}
spec:
  replicas: 2
  revisionHistoryLimit: 2
  selector:
    matchLabels: {app: %[2]s}
  template:
    metadata:
      labels: {app: %[2]s, networking.gardener.cloud/to-dns: allowed, networking.gardener.cloud/to-runtime-apiserver: allowed}
    spec:
      serviceAccountName: %[2]s
      containers:
      - name: main
        image: registry.example/%[2]s:%[3]s
        args: [--config=/etc/config/config.yaml, --leader-elect=true, --v=2]
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        ports:
        - {name: metrics, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /readyz, port: 8081}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext: {allowPrivilegeEscalation: false}
        volumeMounts:
        - {name: config, mountPath: /etc/config}
      volumes:
      - name: config
        configMap: {name: %[2]s}
`

var otherKinds = []struct{ apiVersion, kind, body string }{
	{"v1", "ConfigMap", "data:\n  config.yaml: |\n" + strings.Repeat("    setting: a value of the usual length\n", 10)},
	{"v1", "ServiceAccount", "automountServiceAccountToken: false\n"},
	{"v1", "Service", "spec:\n  selector: {app: a}\n  ports:\n  - {name: metrics, port: 8080}\n"},
	{"rbac.authorization.k8s.io/v1", "Role", "rules:\n- {apiGroups: [''], resources: [configmaps, events], verbs: [get, list, watch]}\n"},
	{"policy/v1", "PodDisruptionBudget", "spec:\n  maxUnavailable: 1\n  selector:\n    matchLabels: {app: a}\n"},
}

func (a addon) objectName(i int) string { return fmt.Sprint(a.name, "-", i) }

// payload gives the first Deployment that tag. A comment on every document makes it one that nobody has seen.
func (a addon) payload(tag, comment string) (documents []string) {
	for i := range a.objects {
		document := fmt.Sprintf(deploymentManifest, a.namespace, a.objectName(i), map[bool]string{true: tag, false: "1"}[i == 0])
		if other := otherKinds[i%len(otherKinds)]; i >= a.workloads {
			document = fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %s\n  labels: {app: %s}\n%s",
				other.apiVersion, other.kind, a.objectName(i), a.namespace, a.name, other.body)
		}
		documents = append(documents, comment+document)
	}
	return documents
}

func (a addon) secret(tag, comment string) *corev1.Secret {
	return fixture.Secret(a.namespace, a.name, a.payload(tag, comment)...)
}

func (a addon) resource() *resourcesv1alpha1.ManagedResource {
	return fixture.ManagedResource(a.namespace, a.name)
}

func (a addon) deployment(i int) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: a.objectName(i)}}
}

// create makes it healthy and applied. Of its objects only the Deployments exist, in the target.
func (a addon) create(ctx context.Context, seed, target client.Client, secret *corev1.Secret) error {
	for i, document := range a.payload("1", "")[:a.workloads] {
		deployment := a.deployment(i)
		if err := yaml.Unmarshal([]byte(document), deployment); err != nil {
			return err
		}
		deployment.Labels[resourcesv1alpha1.ManagedBy] = resourcesv1alpha1.GardenerManager
		if err := errors.Join(target.Create(ctx, deployment), setAvailable(ctx, target, deployment, true)); err != nil {
			return err
		}
	}
	mr := fixture.ManagedResource(a.namespace, a.name, secret.Name)
	mr.Finalizers, mr.Labels = []string{"resources.gardener.cloud/gardener-resource-manager-seed"}, map[string]string{"origin": "gardener"}
	mr.Annotations = map[string]string{"reference.resources.gardener.cloud/secret-" + secret.Name[len(secret.Name)-8:]: secret.Name}
	// healthgate's own part comes with it, which halves the time that a seed takes to fill.
	mr.Status = a.applied()
	mr.Generation = mr.Status.ObservedGeneration
	report := managedresource.Kind.Explain(ctx, &guard.Env{Cluster: lookup.Cluster{Reader: target}, Policy: policy.InForce(nil), Now: time.Now()}, mr.DeepCopy())
	mr.Annotations[v1alpha1.AnnotationHealth] = status.Annotation(report.State)
	if a.inShoot {
		mr.Spec.Class = nil
	}
	if err := errors.Join(seed.Create(ctx, secret), seed.Create(ctx, mr)); err != nil {
		return err
	}
	patch := client.MergeFrom(mr.DeepCopy())
	mr.Status = a.applied()
	mr.Status.Conditions = append(mr.Status.Conditions, report.Conditions...)
	return seed.Status().Patch(ctx, mr, patch)
}

func (a addon) applied() resourcesv1alpha1.ManagedResourceStatus {
	applied, now := resourcesv1alpha1.ManagedResourceStatus{ObservedGeneration: 1}, metav1.Now()
	for typ, value := range map[gardencorev1beta1.ConditionType]gardencorev1beta1.ConditionStatus{"ResourcesApplied": "True", "ResourcesHealthy": "True", "ResourcesProgressing": "False"} {
		applied.Conditions = append(applied.Conditions, gardencorev1beta1.Condition{
			Type: typ, Status: value, Reason: string(typ), Message: "All resources have been looked at.", LastTransitionTime: now, LastUpdateTime: now,
		})
	}
	for i := range a.objects {
		entry := resourcesv1alpha1.ObjectReference{Labels: map[string]string{"app": a.name, "resources.gardener.cloud/managed-by": "gardener"}}
		entry.APIVersion, entry.Kind, entry.Namespace, entry.Name = "apps/v1", "Deployment", a.namespace, a.objectName(i)
		if other := otherKinds[i%len(otherKinds)]; i >= a.workloads {
			entry.APIVersion, entry.Kind = other.apiVersion, other.kind
		}
		applied.Resources = append(applied.Resources, entry)
	}
	applied.SecretsDataChecksum = new(fmt.Sprintf("%x", sha256.Sum256([]byte(a.namespace+a.name))))
	return applied
}

func setAvailable(ctx context.Context, c client.Client, deployment *appsv1.Deployment, available bool) error {
	return c.Status().Patch(ctx, deployment, patch(fmt.Sprintf(
		`{"status":{"observedGeneration":1,"replicas":2,"updatedReplicas":2,"readyReplicas":%[1]d,"availableReplicas":%[1]d,"conditions":[
		{"type":"Available","status":%[2]q,"reason":"MinimumReplicas","message":"The Deployment has been looked at.","lastTransitionTime":%[3]q,"lastUpdateTime":%[3]q},
		{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable","message":"ReplicaSet \"%[4]s-5d9c7b8f6\" has progressed.","lastTransitionTime":%[3]q,"lastUpdateTime":%[3]q}]}}`,
		map[bool]int{true: 2}[available], map[bool]string{true: "True", false: "False"}[available], time.Now().UTC().Format(time.RFC3339), deployment.Name)))
}

func pointTo(secret *corev1.Secret) client.Patch {
	return patch(fmt.Sprintf(`{"spec":{"secretRefs":[{"name":%q}]}}`, secret.Name))
}
