package remediation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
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
	upgrade: openShiftUpgrade,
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
	// The only entry of a history is the installation.
	if history := version.Status.History; len(history) > 1 && history[0].State != "Completed" {
		return Upgrade{Name: fmt.Sprintf("OpenShift %s, started at %s", history[0].Version, history[0].StartedTime)}, nil
	}

	// The workers go on rebooting after the ClusterVersion has completed.
	pools, err := list[machineConfigPool](ctx, s.client, machineConfigPoolKind)
	return Upgrade{Lingers: slices.ContainsFunc(pools, func(pool machineConfigPool) bool {
		return slices.ContainsFunc(pool.Status.Conditions, func(c condition) bool { return c.Type == "Updating" && c.Status == "True" })
	})}, err
}
