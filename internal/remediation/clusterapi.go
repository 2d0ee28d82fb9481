package remediation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	capiGroup = "cluster.x-k8s.io"
	// ClusterNameLabel is on the objects of a Cluster API cluster.
	ClusterNameLabel = "cluster.x-k8s.io/cluster-name"
)

// ClusterAPI upgrades while a Cluster's topology says so, or while its control plane or a MachineDeployment has not
// reached the version that is wanted of it.
var ClusterAPI = &Platform{
	Name: "cluster-api", Group: capiGroup, Versions: []string{"v1beta2", "v1beta1"},
	Targets: machineHealthChecks,
	Sources: []schema.GroupVersionKind{
		{Group: capiGroup, Kind: "Cluster"}, {Group: capiGroup, Kind: "MachineDeployment"}, {Group: capiGroup, Kind: "Machine"},
		// Other kinds of control plane are not watched, so a change in one is seen only at the next resync.
		{Group: "controlplane.cluster.x-k8s.io", Kind: "KubeadmControlPlane"},
	},
	Switch: pausedSwitch, strategy: pauseByAnnotation{},
	cluster: func(target *unstructured.Unstructured) string {
		name, _, _ := unstructured.NestedString(target.Object, "spec", "clusterName")
		return name
	},
	upgrade: clusterAPIUpgrade,
}

// The types below read both API versions.

type capiCluster struct {
	Spec struct {
		Topology struct {
			Version string `json:"version"`
		} `json:"topology"`
		ControlPlaneRef struct {
			APIGroup   string `json:"apiGroup"`
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Name       string `json:"name"`
		} `json:"controlPlaneRef"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
		V1Beta2    struct {
			Conditions []condition `json:"conditions"`
		} `json:"v1beta2"`
	} `json:"status"`
}

// capiMachines is a control plane, a MachineDeployment or a Machine.
type capiMachines struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterName string               `json:"clusterName"`
		Version     string               `json:"version"`
		Selector    metav1.LabelSelector `json:"selector"`
		Template    struct {
			Spec versioned `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Version  string      `json:"version"`
		Versions []versioned `json:"versions"`
	} `json:"status"`
}

type versioned struct {
	Version string `json:"version"`
}

// running returns the versions that its status reports.
func (m *capiMachines) running() []string {
	versions := []string{m.Status.Version}
	for _, v := range m.Status.Versions {
		versions = append(versions, v.Version)
	}
	return versions
}

// Reasons of the condition TopologyReconciled. Older releases of Cluster API report the Pending reasons instead of
// ClusterUpgrading. A deferred upgrade does not count, because nothing rolls until someone lets it go on.
var (
	upgradingReasons = []string{"ClusterUpgrading", "ControlPlaneUpgradePending", "MachineDeploymentsUpgradePending", "MachinePoolsUpgradePending"}
	deferredReasons  = []string{"MachineDeploymentsUpgradeDeferred", "MachinePoolsUpgradeDeferred"}
)

func clusterAPIUpgrade(ctx context.Context, s Scope) (Upgrade, error) {
	cluster, err := get[capiCluster](ctx, s.client, s.capiKind("Cluster"), s.Namespace, s.Cluster)
	if cluster == nil {
		return Upgrade{}, err
	}
	topology := cluster.Spec.Topology.Version
	reports := func(reasons []string) bool {
		return slices.ContainsFunc(slices.Concat(cluster.Status.Conditions, cluster.Status.V1Beta2.Conditions), func(c condition) bool {
			return c.Type == "TopologyReconciled" && c.Status != "True" && slices.Contains(reasons, c.Reason)
		})
	}

	goal := topology
	if !reports(upgradingReasons) {
		if goal, err = s.controlPlaneGoal(ctx, cluster); goal == "" && err == nil {
			if reports(deferredReasons) {
				topology = ""
			}
			goal, err = s.workersGoal(ctx, topology)
		}
		if goal == "" {
			return Upgrade{}, err
		}
	}
	return Upgrade{Name: fmt.Sprintf("Cluster %q to %s", s.Cluster, cmp.Or(cluster.Spec.Topology.Version, goal))}, nil
}

func (s Scope) capiKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: capiGroup, Version: s.version, Kind: kind}
}

// controlPlaneGoal returns the version that the control plane has yet to reach, if any.
func (s Scope) controlPlaneGoal(ctx context.Context, cluster *capiCluster) (string, error) {
	ref := cluster.Spec.ControlPlaneRef
	if ref.Name == "" {
		return "", nil
	}
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	if ref.APIVersion == "" {
		mapping, err := s.client.RESTMapper().RESTMapping(schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind})
		if err != nil {
			return "", fmt.Errorf("the control plane of Cluster %q: %w", s.Cluster, err)
		}
		gvk = mapping.GroupVersionKind
	}
	controlPlane, err := get[capiMachines](ctx, s.client, gvk, s.Namespace, ref.Name)
	if controlPlane == nil {
		return "", err
	}
	return unreached(controlPlane.running(), cluster.Spec.Topology.Version, controlPlane.Spec.Version), nil
}

// workersGoal returns a version that a MachineDeployment has yet to reach, if any. topology may be empty.
func (s Scope) workersGoal(ctx context.Context, topology string) (string, error) {
	deployments, err := list[capiMachines](ctx, s.client, s.capiKind("MachineDeployment"), client.InNamespace(s.Namespace))
	if err != nil {
		return "", err
	}
	for _, deployment := range deployments {
		if deployment.Spec.ClusterName != s.Cluster {
			continue
		}
		running := deployment.running()
		// Older releases of Cluster API have no status.versions, so read the versions from the Machines.
		if selector, err := metav1.LabelSelectorAsSelector(&deployment.Spec.Selector); err == nil && len(deployment.Status.Versions) == 0 {
			machines, err := list[capiMachines](ctx, s.client, s.capiKind("Machine"), client.InNamespace(s.Namespace), client.MatchingLabelsSelector{Selector: selector})
			if err != nil {
				return "", err
			}
			for _, machine := range machines {
				if machine.Spec.ClusterName == s.Cluster {
					running = append(running, machine.Spec.Version)
				}
			}
		}
		wanted := []string{deployment.Spec.Template.Spec.Version}
		if labels.Set(deployment.Labels).Has("topology.cluster.x-k8s.io/owned") {
			wanted = append(wanted, topology)
		}
		if goal := unreached(running, wanted...); goal != "" {
			return goal, nil
		}
	}
	return "", nil
}

// unreached returns the first wanted version that is newer than a running one, or "". An object that reports no running
// version is being created, which is no upgrade.
func unreached(running []string, wanted ...string) string {
	for _, goal := range wanted {
		if slices.ContainsFunc(running, func(version string) bool { return isOlder(version, goal) }) {
			return goal
		}
	}
	return ""
}

// isOlder also takes another build of the same version as older, since distributions upgrade from one to the next.
func isOlder(version, goal string) bool {
	have, haveErr := semver.NewVersion(version)
	want, wantErr := semver.NewVersion(goal)
	return haveErr == nil && wantErr == nil && (have.LessThan(want) || have.Equal(want) && have.Metadata() != "" && want.Metadata() != "" && have.Metadata() != want.Metadata())
}
