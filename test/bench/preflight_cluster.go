package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const podsPerNode, podsPerApp, appsPerNamespace = 20, 10, 20

// shootWithoutSurge has pools that cannot grow, so that the room for the pods of every node is checked.
func shootWithoutSurge(nodes int) *gardencorev1beta1.Shoot {
	shoot := fixture.Shoot("garden-bench", "a")
	for i, size := range []int{nodes, 1} {
		pool := &shoot.Spec.Provider.Workers[i]
		pool.Minimum, pool.Maximum, pool.MaxSurge = int32(size), int32(size), new(intstr.FromInt32(0))
	}
	return shoot
}

// faults are the findings on what addFaults adds.
var faults = []string{
	"drain-blocked PodDisruptionBudget/faults/tight", "pods-unplaceable Deployment/faults/pinned", "pods-unplaceable Pool/pool-b",
	"downtime-expected Deployment/faults/huddled",
}

// addFaults adds the only node of pool-b. Its pods can go nowhere else.
func addFaults(ctx context.Context, s *sandbox.Sandbox) error {
	const node = "lone"
	inPool := map[string]string{v1beta1constants.LabelWorkerPool: "pool-b"}
	return errors.Join(
		s.Client.Create(ctx, newNode(node, "pool-b", "1")), addAppNamespace(ctx, s, "faults"),
		app{namespace: "faults", name: "tight", nodes: []string{node}, selector: inPool, maxUnavailable: new(intstr.FromInt32(0))}.create(ctx, s.Client),
		app{namespace: "faults", name: "pinned", nodes: []string{node}, selector: map[string]string{corev1.LabelHostname: node}}.create(ctx, s.Client),
		app{namespace: "faults", name: "huddled", nodes: []string{node, node}, selector: inPool}.create(ctx, s.Client),
	)
}

// addNodes adds those of pool-a from one number up to another, with their pods. Only two in 25 have room for more.
func addNodes(ctx context.Context, s *sandbox.Sandbox, from, to int) error {
	err := inParallel(ctx, 8, from, to, func(ctx context.Context, i int) error {
		return s.Client.Create(ctx, newNode(fmt.Sprint("node-", i), "pool-a", map[bool]string{true: "16", false: "4"}[i%25 < 2]))
	})
	if err != nil {
		return err
	}
	return inParallel(ctx, 8, from*podsPerNode/podsPerApp, to*podsPerNode/podsPerApp, func(ctx context.Context, i int) error {
		a := app{namespace: fmt.Sprint("team-", i/appsPerNamespace), name: fmt.Sprint("app-", i)}
		for pod := range podsPerApp {
			a.nodes = append(a.nodes, fmt.Sprint("node-", from+(i*podsPerApp+pod)%(to-from)))
		}
		if i%4 > 0 {
			a.maxUnavailable = new(intstr.FromInt32(1))
		}
		if i%2 > 0 {
			a.selector = map[string]string{v1beta1constants.LabelWorkerPool: "pool-a"}
		}
		return errors.Join(addAppNamespace(ctx, s, a.namespace), a.create(ctx, s.Client))
	})
}

func addAppNamespace(ctx context.Context, s *sandbox.Sandbox, name string) error {
	return errors.Join(s.EnsureNamespace(ctx, name),
		client.IgnoreAlreadyExists(s.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}})))
}

func newNode(name, pool, cpus string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelInstanceTypeStable: "large",
		corev1.LabelTopologyRegion: "north", corev1.LabelTopologyZone: "north-a", "node.kubernetes.io/role": "node",
		v1beta1constants.LabelWorkerPool: pool, v1beta1constants.LabelWorkerPoolDeprecated: pool,
		v1beta1constants.LabelWorkerPoolSystemComponents: "true", v1beta1constants.LabelWorkerKubernetesVersion: "1.37.2",
	}}}
	node.Status.NodeInfo.KubeletVersion = "v1.37.2"
	node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse(cpus), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110")}
	for i := range 50 { // As many as a kubelet lists.
		image := fmt.Sprint("registry.example/team/image-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("%s@sha256:%064d", image, i), image + ":1.0.0"}, SizeBytes: 50 << 20})
	}
	return node
}

// app is a Deployment with a ready pod on each of some nodes, and with a budget if it has maxUnavailable.
type app struct {
	namespace, name string
	nodes           []string
	selector        map[string]string
	maxUnavailable  *intstr.IntOrString
}

func (a app) create(ctx context.Context, c client.Client) error {
	const hash = "5d9f8c7b64"
	meta, replicas, template := metav1.ObjectMeta{Namespace: a.namespace, Name: a.name}, int32(len(a.nodes)), a.template()
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": a.name}}
	err := c.Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}})
	for i := 0; i < len(a.nodes) && err == nil; i++ {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: a.namespace, GenerateName: a.name + "-" + hash + "-", Labels: maps.Clone(template.Labels), Annotations: maps.Clone(template.Annotations),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: a.name + "-" + hash, UID: hash, Controller: new(true)}},
		}, Spec: *template.Spec.DeepCopy()}
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Spec.NodeName = hash, a.nodes[i]
		if err = c.Create(ctx, pod); err == nil {
			pod.Status = runningStatus(pod)
			err = c.Status().Update(ctx, pod, client.FieldOwner("kubelet"))
		}
	}
	if err != nil || a.maxUnavailable == nil {
		return err
	}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: a.maxUnavailable}}
	if err := c.Create(ctx, budget); err != nil {
		return err
	}
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: 1, ExpectedPods: replicas, CurrentHealthy: replicas, DesiredHealthy: replicas - a.maxUnavailable.IntVal, DisruptionsAllowed: a.maxUnavailable.IntVal,
	}
	return c.Status().Update(ctx, budget)
}

func (a app) template() corev1.PodTemplateSpec {
	container := corev1.Container{
		Name: "main", Image: "registry.example/" + a.namespace + "/" + a.name + ":1.0.0", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
		Resources:      corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("195m"), "memory": resource.MustParse("512Mi")}},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString("http")}}},
		VolumeMounts:   []corev1.VolumeMount{{Name: "config", MountPath: "/config", ReadOnly: true}, {Name: "cache", MountPath: "/cache"}},
	}
	for i := range 12 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("UPSTREAM_URL_", i), Value: fmt.Sprintf("https://upstream-%d.%s.svc.cluster.local", i, a.namespace)})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{
				"app.kubernetes.io/name": a.name, "app.kubernetes.io/instance": a.name, "app.kubernetes.io/part-of": a.namespace,
				"app.kubernetes.io/version": "1.0.0", "app.kubernetes.io/managed-by": "Helm",
			},
			Annotations: map[string]string{"checksum/config": fmt.Sprintf("%064d", 0), "prometheus.io/scrape": "true"},
		},
		Spec: corev1.PodSpec{NodeSelector: a.selector, Containers: []corev1.Container{container}, Volumes: []corev1.Volume{
			{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: a.name}}}},
			{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		}},
	}
}

func runningStatus(pod *corev1.Pod) corev1.PodStatus {
	now, image := metav1.Now(), pod.Spec.Containers[0].Image
	status := corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass, StartTime: &now, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", Ready: true, Started: new(true), Image: image, ImageID: fmt.Sprintf("%s@sha256:%064d", image, 0), ContainerID: fmt.Sprintf("containerd://%064d", 0),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
	}}}
	for _, typ := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: typ, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	return status
}
