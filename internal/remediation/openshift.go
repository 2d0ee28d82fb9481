package remediation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	clusterVersionKind    = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "ClusterVersion"}
	machineConfigPoolKind = schema.GroupVersionKind{Group: "machineconfiguration.openshift.io", Version: "v1", Kind: "MachineConfigPool"}
	machineHealthChecks   = []Target{{"MachineHealthCheck", "machinehealthchecks"}}
)

// OpenShift upgrades while the newest entry of its history is not Completed. The condition Progressing would not do,
// since routine changes of configuration set it too.
var OpenShift = &Platform{
	Name: "openshift", Group: "machine.openshift.io", Versions: []string{"v1beta1"},
	Targets: machineHealthChecks,
	Sources: []schema.GroupVersionKind{clusterVersionKind, machineConfigPoolKind},
	Switch:  pausedSwitch, strategy: pauseByAnnotation{},
	upgrade: openShiftUpgrade, downMachines: openShiftDownMachines,
	// This check only deletes spot machines that the cloud is about to take away, so that they are drained first.
	exempt: []client.ObjectKey{{Namespace: "openshift-machine-api", Name: "machine-api-termination-handler"}},
}

type clusterVersion struct {
	Status struct {
		History []struct {
			State       string `json:"state"`
			Version     string `json:"version"`
			StartedTime string `json:"startedTime"`
		} `json:"history"`
	} `json:"status"`
}

type machineConfigPool struct {
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func openShiftUpgrade(ctx context.Context, s Scope) (Upgrade, error) {
	version, err := get[clusterVersion](ctx, s.client, clusterVersionKind, "", "version")
	if err != nil {
		return Upgrade{}, err
	}
	if version == nil {
		return Upgrade{}, errors.New(`ClusterVersion "version" does not exist`)
	}
	pools, err := list[machineConfigPool](ctx, s.client, machineConfigPoolKind)
	if err != nil {
		return Upgrade{}, err
	}
	updating := slices.ContainsFunc(pools, func(pool machineConfigPool) bool {
		return slices.ContainsFunc(pool.Status.Conditions, func(c condition) bool { return c.Type == "Updating" && c.Status == "True" })
	})
	// The only entry of a history is the installation.
	if history := version.Status.History; len(history) > 1 && history[0].State != "Completed" {
		// The pools come after all operators, any of which can hold the upgrade up for hours.
		return Upgrade{Name: fmt.Sprintf("OpenShift %s, started at %s", history[0].Version, history[0].StartedTime), Preparing: len(pools) > 0 && !updating}, nil
	}
	// The workers go on rebooting after the ClusterVersion has completed.
	return Upgrade{Lingers: updating}, nil
}

type openShiftMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		NodeRef corev1.ObjectReference `json:"nodeRef"`
	} `json:"status"`
}

// openShiftDownMachines reads the Nodes too, since a Machine does not show its node's health. A pool counts every
// unhealthy node against its maxUnavailable, which is 1 by default.
func openShiftDownMachines(ctx context.Context, s Scope) ([]downMachine, error) {
	machines, err := list[openShiftMachine](ctx, s.client, s.kind("Machine"), client.InNamespace(s.Namespace))
	if len(machines) == 0 {
		return nil, err
	}
	var nodes corev1.NodeList
	if err := s.client.List(ctx, &nodes); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	conditions := map[string][]corev1.NodeCondition{}
	for _, node := range nodes.Items {
		conditions[node.Name] = node.Status.Conditions
	}

	var down []downMachine
	for _, machine := range machines {
		node := machine.Status.NodeRef.Name
		reported, exists := conditions[node]
		switch since, unhealthy := unhealthySince(reported); {
		case machine.DeletionTimestamp != nil:
		case !exists:
			// Either it has yet to join, or its Node was deleted.
			down = append(down, downMachine{ObjectMeta: machine.ObjectMeta, since: machine.CreationTimestamp.Time, broken: node != ""})
		case unhealthy:
			down = append(down, downMachine{ObjectMeta: machine.ObjectMeta, since: since})
		}
	}
	return down, nil
}

// healthyNode holds the conditions by which a MachineConfigPool counts a node as available.
var healthyNode = map[corev1.NodeConditionType]corev1.ConditionStatus{
	corev1.NodeReady: corev1.ConditionTrue, corev1.NodeDiskPressure: corev1.ConditionFalse, corev1.NodeNetworkUnavailable: corev1.ConditionFalse,
}

// unhealthySince returns when a node last took a turn for the worse.
func unhealthySince(conditions []corev1.NodeCondition) (since time.Time, unhealthy bool) {
	for _, c := range conditions {
		if want, counts := healthyNode[c.Type]; counts && c.Status != want {
			since, unhealthy = later(since, c.LastTransitionTime.Time), true
		}
	}
	return since, unhealthy
}
