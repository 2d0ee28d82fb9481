package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Each namespace of a full seed has these. Half its ManagedResources have a workload in the seed. The others go to the
// shoot, and half of those have a workload there.
const addonsPerNamespace, seedWorkloads, shootWorkloads, secretsPerNamespace = 40, 20, 10, 120

func addonAt(namespace, i int) addon {
	a := addon{namespace: fmt.Sprint("shoot--bench--", namespace), name: fmt.Sprint("addon-", i), objects: 8, inShoot: i >= seedWorkloads}
	if i < seedWorkloads+shootWorkloads {
		a.workloads = 1
	}
	return a
}

// addCluster tells the seed that the namespace is that of a Shoot in the project's namespace.
func addCluster(ctx context.Context, s *cluster, namespace, project string) error {
	shoot, err := json.Marshal(fullShoot(project, "a"))
	described := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	described.Spec.Shoot.Raw = shoot
	described.Spec.CloudProfile.Raw = []byte(`{"spec":{"machineTypes":[` + strings.Repeat(`{"name":"large","cpu":"4","memory":"16Gi","usable":true},`, 1000) + `{}]}}`)
	return errors.Join(err, s.Client.Create(ctx, described))
}

// filler adds namespaces to a seed, each with a shoot.
type filler struct {
	*cluster
	kubeconfigOf func(namespace string) ([]byte, error)
	filled       int
}

// newFiller splits the one API server of the shoots. Each has its own workloads, and all show the same nodes and pods.
func newFiller(ctx context.Context, s *cluster) (*filler, error) {
	const tenant, nodes = "tenant", 6
	kubeconfigOf, err := s.Shoot.Partition(ctx, shootRoundTrip, map[string]string{"pods": tenant})
	err = errors.Join(err, addAppNamespace(ctx, s.Shoot, tenant))
	for i := range nodes {
		err = errors.Join(err, s.Shoot.Client.Create(ctx, newNode(fmt.Sprint("node-", i), fmt.Sprint("pool-", i%3), "16")))
	}
	for i := range nodes * podsPerNode / podsPerApp {
		a := app{namespace: tenant, name: fmt.Sprint("app-", i)}
		for pod := range podsPerApp {
			a.nodes = append(a.nodes, fmt.Sprint("node-", (i*podsPerApp+pod)%nodes))
		}
		err = errors.Join(err, a.create(ctx, s.Shoot.Client))
	}
	return &filler{cluster: s, kubeconfigOf: kubeconfigOf}, err
}

func (f *filler) addNamespace(ctx context.Context, number int) error {
	name := addonAt(number, 0).namespace
	kubeconfig, err := f.kubeconfigOf(name)
	// The gate is off while the namespace fills, which saves minutes.
	err = errors.Join(err, addUngated(ctx, f.cluster, name), f.Shoot.EnsureNamespace(ctx, name),
		addCluster(ctx, f.cluster, name, fmt.Sprint("garden-", number)), f.SetShootKubeconfig(ctx, name, kubeconfig))
	for i := 0; i < secretsPerNamespace && err == nil; i++ {
		err = f.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: fmt.Sprint("unrelated-", i)}, Data: map[string][]byte{"a": make([]byte, 2048)}})
	}
	for i := 0; i < addonsPerNamespace && err == nil; i++ {
		a, target := addonAt(number, i), f.Client
		if a.inShoot {
			target = f.Shoot.Client
		}
		err = a.create(ctx, f.Client, target, a.secret("1", ""))
	}
	return errors.Join(err, gate(ctx, f.cluster, name))
}

// gate undoes addUngated.
func gate(ctx context.Context, s *cluster, namespace string) error {
	return s.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, patch(`{"metadata":{"labels":{"`+v1alpha1.LabelMode+`":null}}}`))
}

// fill adds namespaces behind the servers' backs, and starts them again.
func (f *filler) fill(ctx context.Context, to int) error {
	say("Filling the seed up to %d namespaces", to)
	if err := errors.Join(f.stopReplicas(), inParallel(ctx, 8, f.filled, to, f.addNamespace)); err != nil {
		return err
	}
	f.filled = to
	_, err := f.startReplicas(ctx)
	return errors.Join(err, f.checkPartition(ctx))
}

// checkPartition fails unless a shoot lists exactly its own workloads.
func (f *filler) checkPartition(ctx context.Context) error {
	kubeconfig, kubeconfigErr := f.kubeconfigOf(addonAt(0, 0).namespace)
	shoot, err := new(warnings).clientFor(kubeconfig)
	if err := errors.Join(kubeconfigErr, err); err != nil {
		return err
	}
	var list appsv1.DeploymentList
	if err := shoot.List(ctx, &list); err != nil || len(list.Items) != shootWorkloads {
		return errors.Join(fmt.Errorf("a shoot lists %d Deployments, and has %d", len(list.Items), shootWorkloads), err)
	}
	return nil
}
