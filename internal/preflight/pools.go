package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

// Pool is a worker pool that may have nodes, as its spec describes them.
type Pool struct {
	Name string
	// labels are those that follow from the spec.
	labels  map[string]string
	taints  []corev1.Taint
	maximum int
	// surges is set if it adds a node before it drains one.
	surges, inPlace, ownVersion bool
}

// Pools is empty for a cluster that is not known as a Shoot.
type Pools []Pool

// PoolsOf takes a whole Shoot, or nil. A cached one lacks labels and taints.
func PoolsOf(shoot *gardencorev1beta1.Shoot) (pools Pools) {
	if shoot == nil {
		return nil
	}
	for i := range shoot.Spec.Provider.Workers {
		if worker := &shoot.Spec.Provider.Workers[i]; worker.Maximum > 0 {
			pools = append(pools, poolOf(worker))
		}
	}
	return pools
}

func poolOf(worker *gardencorev1beta1.Worker) Pool {
	p := Pool{
		Name: worker.Name, taints: inventory.LastingTaints(worker.Taints), maximum: int(worker.Maximum),
		inPlace:    ptr.Deref(worker.UpdateStrategy, gardencorev1beta1.AutoRollingUpdate) != gardencorev1beta1.AutoRollingUpdate,
		ownVersion: worker.Kubernetes != nil && worker.Kubernetes.Version != nil,
		labels: map[string]string{
			v1beta1constants.LabelWorkerPool: worker.Name, v1beta1constants.LabelWorkerPoolDeprecated: worker.Name,
			corev1.LabelInstanceTypeStable: worker.Machine.Type, corev1.LabelInstanceType: worker.Machine.Type,
		},
	}
	surge, err := intstr.GetScaledValueFromIntOrPercent(worker.MaxSurge, p.maximum, true)
	p.surges = surge > 0 || err != nil && !p.inPlace // Without a value, Gardener's default applies.
	if architecture := worker.Machine.Architecture; architecture != nil {
		p.labels[corev1.LabelArchStable] = *architecture
	}
	if worker.CRI != nil {
		for _, runtime := range worker.CRI.ContainerRuntimes {
			p.labels[fmt.Sprintf(extensionsv1alpha1.ContainerRuntimeNameWorkerLabel, runtime.Type)] = "true"
		}
	}
	maps.Copy(p.labels, worker.Labels)
	return p
}

func (p Pools) find(name string) *Pool {
	if i := slices.IndexFunc(p, func(pool Pool) bool { return pool.Name == name }); i >= 0 {
		return &p[i]
	}
	return nil
}

// keeps reports whether an upgrade is known to leave the node in place, with its name, its labels and its disks.
func (p Pools) keeps(node *inventory.Node) bool {
	pool := p.find(node.Pool)
	return pool != nil && pool.inPlace
}

// replace returns those of the pods whose nodes may be replaced.
func (p Pools) replace(all pods) pods {
	return all.where(func(pod *inventory.Pod) bool { return !p.keeps(pod.Node) })
}

// defines reports whether a label is one that a node has only if its pool's spec says so.
func (p Pools) defines(key string) bool {
	return strings.HasPrefix(key, strings.TrimSuffix(extensionsv1alpha1.ContainerRuntimeNameWorkerLabel, "%s")) ||
		slices.ContainsFunc(p, func(pool Pool) bool { _, has := pool.labels[key]; return has }) && key != corev1.LabelArchStable
}

// Differ reports whether any pod might find the two unlike each other.
func (p Pools) Differ(other Pools) bool {
	return !slices.EqualFunc(p, other, func(a, b Pool) bool {
		return maps.Equal(a.labels, b.labels) && slices.Equal(a.taints, b.taints) && a.maximum == b.maximum && a.surges == b.surges
	})
}
