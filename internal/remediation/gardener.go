package remediation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
)

var workerKind = extensionsv1alpha1.SchemeGroupVersion.WithKind("Worker")

// Gardener upgrades while the Shoot in a namespace's Cluster has a Kubernetes or image version that its machines have
// not settled on. No machine says what it runs, so the versions that they last settled on are noted on the Cluster.
//
// Only the newest MachineSet follows its MachineDeployment's template, and the machines at risk are in the older ones.
var Gardener = &Platform{
	Name: "gardener", Group: "machine.sapcloud.io", Versions: []string{"v1alpha1"},
	Targets: []Target{{"MachineDeployment", "machinedeployments"}, {"MachineSet", "machinesets"}},
	Sources: []schema.GroupVersionKind{kinds.Cluster, workerKind},
	Switch:  "%s.?spec.?template.?spec.?disableHealthTimeout", strategy: pauseByHealthTimeout{},
	optIn:   func(r v1alpha1.Remediation) bool { return r.GardenerMachines },
	upgrade: gardenerUpgrade, downMachines: gardenerDownMachines,
}

type gardenerCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Shoot gardencorev1beta1.Shoot `json:"shoot"`
	} `json:"spec"`
}

// poolVersions holds, by pool, the Kubernetes version and the image, as in "1.34.1 on linux:2.0.0".
type poolVersions map[string]string

func (v poolVersions) set(pool, kubernetes, image, imageVersion string) {
	v[pool] = fmt.Sprintf("%s on %s:%s", kubernetes, image, imageVersion)
}

// changedFrom returns the versions that are new in a pool that both have, once each.
func (v poolVersions) changedFrom(earlier poolVersions) []string {
	var changed []string
	for pool, versions := range v {
		if before, ok := earlier[pool]; ok && before != versions {
			changed = append(changed, versions)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(changed)))
}

func gardenerUpgrade(ctx context.Context, s Scope) (Upgrade, error) {
	cluster, err := get[gardenerCluster](ctx, s.client, kinds.Cluster, "", s.Namespace)
	if cluster == nil {
		return Upgrade{}, err
	}
	workers, err := list[extensionsv1alpha1.Worker](ctx, s.client, workerKind, client.InNamespace(s.Namespace))
	if err != nil {
		return Upgrade{}, err
	}
	shoot := &cluster.Spec.Shoot
	wanted, delivered := versionsOf(shoot), deliveredTo(workers, shoot)
	var noted poolVersions
	if json.Unmarshal([]byte(cluster.Annotations[v1alpha1.AnnotationSettledVersions]), &noted) != nil {
		noted = nil
	}
	settled := noted
	if settled == nil {
		settled = delivered
	}

	// gardenlet hands the versions to the Worker, which rolls the machines. Without a Worker, the Shoot's last operation
	// is the only sign of progress.
	shootIsBusy := !succeeded(shoot.Status.LastOperation, shoot.Generation, shoot.Status.ObservedGeneration)
	pending := len(wanted.changedFrom(delivered)) > 0
	busy := len(workers) == 0 && shootIsBusy || s.isRolling() || slices.ContainsFunc(workers, func(w extensionsv1alpha1.Worker) bool {
		return !succeeded(w.Status.LastOperation, w.Generation, w.Status.ObservedGeneration)
	})

	var upgrade Upgrade
	switch arrived := len(delivered.changedFrom(settled)) > 0; {
	case pending && shootIsBusy:
		// Versions that wait for the maintenance window are not an upgrade yet.
		upgrade.Name, upgrade.Preparing = "Shoot to "+strings.Join(wanted.changedFrom(delivered), ", "), true
	case arrived && busy:
		// A Worker may fail for hours before it changes a MachineDeployment.
		upgrade.Name, upgrade.Preparing = "Shoot to "+strings.Join(delivered.changedFrom(settled), ", "), !s.isRolling()
	default:
		settled = delivered
	}
	if !maps.Equal(settled, noted) {
		upgrade.Remember = func(ctx context.Context, c client.Writer) error { return noteSettled(ctx, c, s.Namespace, settled) }
	}
	return upgrade, nil
}

func versionsOf(shoot *gardencorev1beta1.Shoot) poolVersions {
	versions := poolVersions{}
	for _, pool := range shoot.Spec.Provider.Workers {
		own, image := ptr.Deref(pool.Kubernetes, gardencorev1beta1.WorkerKubernetes{}), ptr.Deref(pool.Machine.Image, gardencorev1beta1.ShootMachineImage{})
		versions.set(pool.Name, ptr.Deref(own.Version, shoot.Spec.Kubernetes.Version), image.Name, ptr.Deref(image.Version, ""))
	}
	return versions
}

// deliveredTo returns the versions that the Workers have been given, or the Shoot's if there is no Worker.
func deliveredTo(workers []extensionsv1alpha1.Worker, shoot *gardencorev1beta1.Shoot) poolVersions {
	if len(workers) == 0 {
		return versionsOf(shoot)
	}
	versions := poolVersions{}
	for _, worker := range workers {
		for _, pool := range worker.Spec.Pools {
			versions.set(pool.Name, ptr.Deref(pool.KubernetesVersion, shoot.Spec.Kubernetes.Version), pool.MachineImage.Name, pool.MachineImage.Version)
		}
	}
	return versions
}

func succeeded(op *gardencorev1beta1.LastOperation, generation, observed int64) bool {
	return op != nil && op.State == gardencorev1beta1.LastOperationStateSucceeded && observed >= generation
}

// isRolling reports whether a MachineDeployment still has machines of an older template.
func (s Scope) isRolling() bool {
	return slices.ContainsFunc(s.Objects, func(obj *unstructured.Unstructured) bool {
		replicas, _, _ := unstructured.NestedInt64(obj.Object, "status", "replicas")
		updated, _, _ := unstructured.NestedInt64(obj.Object, "status", "updatedReplicas")
		return obj.GetKind() == "MachineDeployment" && updated < replicas
	})
}

type gardenerMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		CurrentStatus struct {
			Phase          string      `json:"phase"`
			LastUpdateTime metav1.Time `json:"lastUpdateTime"`
		} `json:"currentStatus"`
	} `json:"status"`
}

// gardenerDownMachines returns those in the phase Unknown, the only one that the health timeout ends. A new machine in
// that phase stops a rolling update, and any keeps the Worker from succeeding.
func gardenerDownMachines(ctx context.Context, s Scope) ([]downMachine, error) {
	machines, err := list[gardenerMachine](ctx, s.client, s.kind("Machine"), client.InNamespace(s.Namespace))
	var down []downMachine
	for _, machine := range machines {
		if current := machine.Status.CurrentStatus; current.Phase == "Unknown" && machine.DeletionTimestamp == nil {
			down = append(down, downMachine{ObjectMeta: machine.ObjectMeta, since: current.LastUpdateTime.Time})
		}
	}
	return down, err
}

func noteSettled(ctx context.Context, c client.Writer, name string, settled poolVersions) error {
	encoded, err := json.Marshal(settled)
	if err != nil {
		return err
	}
	cluster := &unstructured.Unstructured{}
	cluster.SetGroupVersionKind(kinds.Cluster)
	cluster.SetName(name)
	patch := client.MergeFrom(cluster.DeepCopy())
	setAnnotation(cluster, v1alpha1.AnnotationSettledVersions, string(encoded))
	return c.Patch(ctx, cluster, patch)
}
