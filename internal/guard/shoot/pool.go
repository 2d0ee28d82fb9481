package shoot

import (
	"cmp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
)

// poolUpdate is a worker pool before and after an update.
type poolUpdate struct {
	name     string
	old, new nodeSpec
	// keepsNodes is set if the pool has no nodes, or updates them in place.
	keepsNodes bool
}

// nodeSpec holds what Gardener hashes to decide whether a pool's nodes are replaced, as far as a spec can change it.
type nodeSpec struct {
	kubernetes  string
	image       machineImage
	machineType string
	volume      volume
	cri         gardencorev1beta1.CRIName
	kubelet     reservations
}

type reservations struct {
	KubeReserved     *gardencorev1beta1.KubeletConfigReserved
	EvictionHard     *gardencorev1beta1.KubeletConfigEviction
	CPUManagerPolicy *string
}

type machineImage struct{ name, version string }

func (i machineImage) String() string { return i.name + ":" + i.version }

type volume struct{ typ, size string }

func poolUpdates(old, shoot *gardencorev1beta1.Shoot) []poolUpdate {
	before := make(map[string]*gardencorev1beta1.Worker, len(old.Spec.Provider.Workers))
	for i := range old.Spec.Provider.Workers {
		before[old.Spec.Provider.Workers[i].Name] = &old.Spec.Provider.Workers[i]
	}
	var updates []poolUpdate
	for i := range shoot.Spec.Provider.Workers {
		worker := &shoot.Spec.Provider.Workers[i]
		previous, ok := before[worker.Name]
		if !ok {
			continue
		}
		strategy := ptr.Deref(worker.UpdateStrategy, gardencorev1beta1.AutoRollingUpdate)
		update := poolUpdate{
			name: worker.Name, old: nodeSpecOf(old, previous), new: nodeSpecOf(shoot, worker),
			keepsNodes: previous.Maximum == 0 || worker.Maximum == 0 || strategy != gardencorev1beta1.AutoRollingUpdate,
		}
		// Gardener keeps the stored image when an update leaves it out.
		update.new.image.name = cmp.Or(update.new.image.name, update.old.image.name)
		if update.new.image.name == update.old.image.name {
			update.new.image.version = cmp.Or(update.new.image.version, update.old.image.version)
		}
		updates = append(updates, update)
	}
	return updates
}

func nodeSpecOf(shoot *gardencorev1beta1.Shoot, worker *gardencorev1beta1.Worker) nodeSpec {
	spec := nodeSpec{kubernetes: shoot.Spec.Kubernetes.Version, machineType: worker.Machine.Type, cri: gardencorev1beta1.CRINameContainerD}
	kubelet := shoot.Spec.Kubernetes.Kubelet
	if own := worker.Kubernetes; own != nil {
		// A pool's kubelet settings replace the Shoot's as a whole.
		spec.kubernetes, kubelet = ptr.Deref(own.Version, spec.kubernetes), cmp.Or(own.Kubelet, kubelet)
	}
	if kubelet != nil {
		spec.kubelet = reservations{kubelet.KubeReserved, kubelet.EvictionHard, kubelet.CPUManagerPolicy}
	}
	if image := worker.Machine.Image; image != nil {
		spec.image = machineImage{image.Name, ptr.Deref(image.Version, "")}
	}
	if worker.Volume != nil {
		spec.volume = volume{ptr.Deref(worker.Volume.Type, ""), worker.Volume.VolumeSize}
	}
	if worker.CRI != nil {
		spec.cri = worker.CRI.Name
	}
	return spec
}

// replacesNodes names the setting because of which the pool's nodes are replaced, if they are.
func (p poolUpdate) replacesNodes() (cause string, replaced bool) {
	switch {
	case p.keepsNodes:
		return "", false
	case compareMinor(p.old.kubernetes, p.new.kubernetes) != 0:
		return "Kubernetes version", true
	case p.old.image != p.new.image:
		return "machine image", true
	case p.old.machineType != p.new.machineType:
		return "machine type", true
	case p.old.volume != p.new.volume:
		return "volume", true
	case p.old.cri != p.new.cri:
		return "container runtime", true
	default:
		return "kubelet settings", !equality.Semantic.DeepEqual(p.old.kubelet, p.new.kubelet)
	}
}
