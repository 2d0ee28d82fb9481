package shoot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/rollout"
)

// poolUpdate is a worker pool before and after an update.
type poolUpdate struct {
	name     string
	old, new nodeSpec
	// keepsNodes is set if the pool has no nodes, or updates them in place.
	keepsNodes, hasNodes bool
	// emptied is set if its maximum falls to 0, which drains its nodes as its removal would.
	emptied bool
	// providerDecides is set if a setting changes that some providers hash too.
	providerDecides bool
}

// pool is a worker pool with nodes that an update adds or removes.
type pool struct {
	name string
	spec nodeSpec
}

// nodeSpec holds what Gardener hashes to decide whether a pool's nodes are replaced, as far as a spec can change it.
type nodeSpec struct {
	kubernetes   string
	image        machineImage
	machineType  string
	volume       volume
	cri          gardencorev1beta1.CRIName
	kubelet      reservations
	nodeLocalDNS bool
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
	before := workersByName(old)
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
			keepsNodes:      previous.Maximum == 0 || worker.Maximum == 0 || strategy != gardencorev1beta1.AutoRollingUpdate,
			hasNodes:        previous.Maximum > 0,
			emptied:         previous.Maximum > 0 && worker.Maximum == 0,
			providerDecides: providerSettingsDiffer(previous, worker),
		}
		update.new.fillFrom(update.old)
		updates = append(updates, update)
	}
	return updates
}

// fillFrom takes from the stored spec what Gardener's admission fills in. The webhook sees a spec after that, but a file
// lacks these values, and their absence proves no change.
func (s *nodeSpec) fillFrom(stored nodeSpec) {
	s.image.name = cmp.Or(s.image.name, stored.image.name)
	if s.image.name == stored.image.name && (s.image.version == "" || strings.HasPrefix(stored.image.version, s.image.version+".")) {
		s.image.version = stored.image.version
	}
	if before := stored.kubelet.KubeReserved; before != nil {
		reserved := ptr.Deref(s.kubelet.KubeReserved, gardencorev1beta1.KubeletConfigReserved{})
		reserved.CPU, reserved.Memory, reserved.PID = cmp.Or(reserved.CPU, before.CPU), cmp.Or(reserved.Memory, before.Memory), cmp.Or(reserved.PID, before.PID)
		s.kubelet.KubeReserved = &reserved
	}
}

// poolsOnlyIn returns the Shoot's pools that may have nodes, and that the other Shoot lacks.
func poolsOnlyIn(shoot, other *gardencorev1beta1.Shoot) (pools []pool) {
	others := workersByName(other)
	for i := range shoot.Spec.Provider.Workers {
		if worker := &shoot.Spec.Provider.Workers[i]; worker.Maximum > 0 && others[worker.Name] == nil {
			pools = append(pools, pool{worker.Name, nodeSpecOf(shoot, worker)})
		}
	}
	return pools
}

func workersByName(shoot *gardencorev1beta1.Shoot) map[string]*gardencorev1beta1.Worker {
	workers := make(map[string]*gardencorev1beta1.Worker, len(shoot.Spec.Provider.Workers))
	for i := range shoot.Spec.Provider.Workers {
		workers[shoot.Spec.Provider.Workers[i].Name] = &shoot.Spec.Provider.Workers[i]
	}
	return workers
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
	// From Kubernetes 1.34 on, Gardener switches node-local DNS on running nodes, unless kube-proxy uses IPVS.
	if components := shoot.Spec.SystemComponents; components != nil && components.NodeLocalDNS != nil && components.NodeLocalDNS.Enabled {
		proxy := shoot.Spec.Kubernetes.KubeProxy
		spec.nodeLocalDNS = compareMinor(spec.kubernetes, "1.34") < 0 ||
			proxy != nil && ptr.Deref(proxy.Enabled, true) && ptr.Deref(proxy.Mode, "") == gardencorev1beta1.ProxyModeIPVS
	}
	return spec
}

func providerSettingsDiffer(a, b *gardencorev1beta1.Worker) bool {
	// Clients order the keys of a providerConfig as they like, so its bytes cannot be compared.
	config := func(worker *gardencorev1beta1.Worker) (decoded any) {
		if worker.ProviderConfig != nil {
			_ = utiljson.Unmarshal(worker.ProviderConfig.Raw, &decoded) // It was part of a request that has been decoded.
		}
		return decoded
	}
	encrypted := func(worker *gardencorev1beta1.Worker) *bool {
		return ptr.Deref(worker.Volume, gardencorev1beta1.Volume{}).Encrypted
	}
	return !equality.Semantic.DeepEqual(config(a), config(b)) || !equality.Semantic.DeepEqual(a.DataVolumes, b.DataVolumes) ||
		!ptr.Equal(encrypted(a), encrypted(b))
}

// digest leaves out the Kubernetes version, to which there is no way back.
func (p pool) digest() string {
	s := p.spec
	kubelet, _ := json.Marshal(s.kubelet) // It has been decoded from JSON.
	return rollout.Digest(p.name, fmt.Appendf(kubelet, "%q %q %q %q %t", s.image, s.machineType, s.volume, s.cri, s.nodeLocalDNS))
}

// replacesNodes names the setting because of which the pool's nodes are replaced, if they are.
func (p poolUpdate) replacesNodes() (cause string, replaced bool) {
	cause, changes := p.changesNodes()
	return cause, changes && !p.keepsNodes
}

// drainsNodes includes an update in place, for which Gardener drains a node too.
func (p poolUpdate) drainsNodes() bool {
	_, changes := p.changesNodes()
	return changes && p.hasNodes
}

func (p poolUpdate) changesNodes() (cause string, changes bool) {
	switch {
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
	case p.old.nodeLocalDNS != p.new.nodeLocalDNS:
		return "node-local DNS", true
	default:
		return "kubelet settings", !equality.Semantic.DeepEqual(p.old.kubelet, p.new.kubelet)
	}
}
