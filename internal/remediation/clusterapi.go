package remediation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	capiGroup = "cluster.x-k8s.io"
	// ClusterNameLabel is on the objects of a Cluster API cluster.
	ClusterNameLabel = "cluster.x-k8s.io/cluster-name"
)

// ClusterAPI upgrades while a control plane or a MachineDeployment rolls its machines to a newer version. The Cluster's
// topology does not count: it reports an upgrade also while a lifecycle hook or a deferral keeps anything from rolling.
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
	upgrade: clusterAPIUpgrade, downMachines: clusterAPIDownMachines,
}

// The types below read both API versions.

type capiCluster struct {
	Spec struct {
		Paused   bool `json:"paused"`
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
		Paused bool `json:"paused"`
		// Strategy is v1beta1's place for Rollout.Strategy.
		Strategy rolloutStrategy `json:"strategy"`
		Rollout  struct {
			Strategy rolloutStrategy `json:"strategy"`
		} `json:"rollout"`
	} `json:"spec"`
	Status struct {
		Version    string      `json:"version"`
		Versions   []versioned `json:"versions"`
		Conditions []condition `json:"conditions"`
		V1Beta2    struct {
			Conditions []condition `json:"conditions"`
		} `json:"v1beta2"`
	} `json:"status"`
}

type versioned struct {
	Version string `json:"version"`
}

type rolloutStrategy struct {
	Type string `json:"type"`
}

// rollsByItself is false for an object that waits for a person, whatever version is wanted of it.
func (m *capiMachines) rollsByItself() bool {
	return !m.Spec.Paused && !metav1.HasAnnotation(m.ObjectMeta, pausedAnnotation) && cmp.Or(m.Spec.Rollout.Strategy.Type, m.Spec.Strategy.Type) != "OnDelete"
}

// running returns the versions that its status reports.
func (m *capiMachines) running() []string {
	versions := []string{m.Status.Version}
	for _, v := range m.Status.Versions {
		versions = append(versions, v.Version)
	}
	return versions
}

func clusterAPIUpgrade(ctx context.Context, s Scope) (Upgrade, error) {
	cluster, err := get[capiCluster](ctx, s.client, s.kind("Cluster"), s.Namespace, s.Cluster)
	if cluster == nil || cluster.Spec.Paused {
		return Upgrade{}, err
	}
	goal, err := s.controlPlaneGoal(ctx, cluster)
	if goal == "" && err == nil {
		goal, err = s.workersGoal(ctx)
	}
	if goal == "" {
		return Upgrade{}, err
	}
	return Upgrade{Name: fmt.Sprintf("Cluster %q to %s", s.Cluster, cmp.Or(cluster.Spec.Topology.Version, goal))}, nil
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
	if controlPlane == nil || !controlPlane.rollsByItself() {
		return "", err
	}
	return unreached(controlPlane.running(), controlPlane.Spec.Version), nil
}

// workersGoal returns a version that a MachineDeployment has yet to reach, if any.
func (s Scope) workersGoal(ctx context.Context) (string, error) {
	deployments, err := list[capiMachines](ctx, s.client, s.kind("MachineDeployment"), client.InNamespace(s.Namespace))
	if err != nil {
		return "", err
	}
	for _, deployment := range deployments {
		if deployment.Spec.ClusterName != s.Cluster || !deployment.rollsByItself() {
			continue
		}
		running := deployment.running()
		// Older releases of Cluster API have no status.versions, so read the versions from the Machines.
		if selector, err := metav1.LabelSelectorAsSelector(&deployment.Spec.Selector); err == nil && len(deployment.Status.Versions) == 0 {
			machines, err := list[capiMachines](ctx, s.client, s.kind("Machine"), client.InNamespace(s.Namespace), client.MatchingLabelsSelector{Selector: selector})
			if err != nil {
				return "", err
			}
			for _, machine := range machines {
				if machine.Spec.ClusterName == s.Cluster {
					running = append(running, machine.Spec.Version)
				}
			}
		}
		if goal := unreached(running, deployment.Spec.Template.Spec.Version); goal != "" {
			return goal, nil
		}
	}
	return "", nil
}

// unreached returns the wanted version if it is newer than a running one, or "". An object that reports no running
// version is being created, which is no upgrade.
func unreached(running []string, wanted string) string {
	if slices.ContainsFunc(running, func(version string) bool { return isOlder(version, wanted) }) {
		return wanted
	}
	return ""
}

// isOlder also takes another build of the same version as older, since distributions upgrade from one to the next.
func isOlder(version, goal string) bool {
	have, haveErr := semver.NewVersion(version)
	want, wantErr := semver.NewVersion(goal)
	return haveErr == nil && wantErr == nil && (have.LessThan(want) || have.Equal(want) && have.Metadata() != "" && want.Metadata() != "" && have.Metadata() != want.Metadata())
}

// clusterAPIDownMachines returns those that are not Ready. The preflight checks of a KubeadmControlPlane wait for each
// of them, and a MachineDeployment counts them against its maxUnavailable.
func clusterAPIDownMachines(ctx context.Context, s Scope) ([]downMachine, error) {
	machines, err := list[capiMachines](ctx, s.client, s.kind("Machine"), client.InNamespace(s.Namespace), client.MatchingLabels{ClusterNameLabel: s.Cluster})
	var down []downMachine
	for _, machine := range machines {
		failing := map[string]condition{}
		for _, c := range slices.Concat(machine.Status.Conditions, machine.Status.V1Beta2.Conditions) {
			if c.Status != "True" {
				failing[c.Type] = c
			}
		}
		// In v1beta1, Ready does not cover the other two. Only a running check takes back its own verdict.
		ready, node, condemned := failing["Ready"], failing["NodeHealthy"], failing["HealthCheckSucceeded"].Status == "False"
		if machine.DeletionTimestamp != nil || ready.Type == "" && node.Type == "" && !condemned {
			continue
		}
		// These two owners leave a machine alone until they delete it, or give it the reason Updating.
		owner := metav1.GetControllerOf(&machine)
		awaitsItsTurn := failing["UpToDate"].Reason == "NotUpToDate" && owner != nil && (owner.Kind == "KubeadmControlPlane" || owner.Kind == "MachineSet")
		down = append(down, downMachine{
			ObjectMeta: machine.ObjectMeta, since: later(ready.LastTransitionTime.Time, node.LastTransitionTime.Time),
			broken: condemned || awaitsItsTurn && node.Type != "",
		})
	}
	return down, err
}
