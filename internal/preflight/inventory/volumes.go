package inventory

import (
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
)

// Volume is one of a workload's volumes.
type Volume struct {
	Name string
	// Source is the field that says what it is, such as "gitRepo". For a claim it is that of the PersistentVolume.
	Source string
	// Claim is the name of its PersistentVolumeClaim, if it has one.
	Claim string
	// Local is set if it holds data on the disk of one node.
	Local bool
	// Pins is set if a pod with its claim can run on that node alone.
	Pins bool
}

// commonSources are no concern of any rule, unless they are Local.
var commonSources = []string{"configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "hostPath", "persistentVolumeClaim", "projected", "secret"}

func (v Volume) isNotable() bool {
	return v.Local || v.Source != "" && !slices.Contains(commonSources, v.Source)
}

func (v Volume) isLike(other Volume) bool {
	return v.Source == other.Source && v.Local == other.Local && v.Pins == other.Pins && (v.Claim == "") == (other.Claim == "")
}

// sourceIn returns the JSON name of the one field that is set in a source of a volume.
func sourceIn[S corev1.VolumeSource | corev1.PersistentVolumeSource](source *S) string {
	value := reflect.ValueOf(source).Elem()
	for i := range value.NumField() {
		if !value.Field(i).IsZero() {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			return name
		}
	}
	return ""
}

func (r *reader) readVolumes(ctx context.Context) error {
	unclaimed := map[string]Volume{}
	err := each(ctx, r, &corev1.PersistentVolumeList{}, func(pv *corev1.PersistentVolume) error {
		volume := Volume{Source: sourceIn(&pv.Spec.PersistentVolumeSource), Pins: pv.Spec.Local != nil || isOnOneNode(pv)}
		if volume.Local = volume.Pins || pv.Spec.HostPath != nil; !volume.isNotable() {
			return nil
		}
		if r.keep(len(pv.Name) + pv.Spec.ClaimRef.Size()); pv.Spec.ClaimRef != nil {
			r.volumes[client.ObjectKey{Namespace: pv.Spec.ClaimRef.Namespace, Name: pv.Spec.ClaimRef.Name}] = volume
		} else {
			unclaimed[pv.Name] = volume
		}
		return nil
	})
	// In a cluster, a volume that is in use names its claim. In manifests, the claim may name the volume.
	if err != nil || r.Server != nil || len(unclaimed) == 0 {
		return err
	}
	return each(ctx, r, &corev1.PersistentVolumeClaimList{}, func(claim *corev1.PersistentVolumeClaim) error {
		if volume, found := unclaimed[claim.Spec.VolumeName]; found {
			r.volumes[client.ObjectKeyFromObject(claim)] = volume
		}
		return nil
	})
}

// isOnOneNode recognises the volumes of CSI drivers for local disks, which name their node by a label of their own.
func isOnOneNode(pv *corev1.PersistentVolume) bool {
	required := ptr.Deref(pv.Spec.NodeAffinity, corev1.VolumeNodeAffinity{}).Required
	if required == nil || len(required.NodeSelectorTerms) != 1 {
		return false
	}
	term := required.NodeSelectorTerms[0]
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(e corev1.NodeSelectorRequirement) bool {
		return e.Operator == corev1.NodeSelectorOpIn && len(e.Values) == 1 && slices.Contains([]string{"hostname", "node", "nodename", metav1.ObjectNameField}, path.Base(e.Key))
	})
}

// noteVolumes adds the notable volumes of a pod or a template to its workload.
func (r *reader) noteVolumes(w *Workload, spec *corev1.PodSpec, annotations map[string]string) {
	written, meantToLast := writtenVolumes(spec), keepsEmptyDirs(w, spec, annotations)
	disposable := sets.New(strings.Split(annotations[safeToEvict+"-local-volumes"], ",")...)
	for i := range spec.Volumes {
		var volume Volume
		switch own := &spec.Volumes[i]; {
		case own.PersistentVolumeClaim != nil:
			volume = r.volumes[client.ObjectKey{Namespace: w.Namespace, Name: own.PersistentVolumeClaim.ClaimName}]
			volume.Claim = own.PersistentVolumeClaim.ClaimName
		case own.EmptyDir != nil:
			volume = Volume{Source: "emptyDir", Local: meantToLast && own.EmptyDir.Medium == corev1.StorageMediumDefault}
		default:
			volume = Volume{Source: sourceIn(&own.VolumeSource), Local: own.HostPath != nil && mayHoldData(own.HostPath)}
		}
		volume.Name = spec.Volumes[i].Name
		if volume.Claim == "" && (!written.Has(volume.Name) || disposable.Has(volume.Name)) {
			volume.Local = false
		}
		if volume.isNotable() && !slices.ContainsFunc(w.Volumes, volume.isLike) {
			r.keep(len(volume.Name) + len(volume.Claim))
			w.Volumes = append(w.Volumes, volume)
		}
	}
}

var (
	// scratchPaths are where nobody keeps data, on a node or in a container.
	scratchPaths = []string{"/dev", "/etc", "/run", "/tmp", "/var/cache", "/var/log", "/var/run", "/var/tmp"}
	// systemPaths are those that pods mount in order to reach the node.
	systemPaths = []string{"/bin", "/boot", "/lib", "/lib64", "/opt/cni", "/proc", "/sbin", "/sys", "/usr", "/var/lib/containerd", "/var/lib/docker", "/var/lib/kubelet"}
)

func isBelow(dir string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(path.Clean(dir)+"/", parent+"/") })
}

// safeToEvict is how a pod tells the cluster autoscaler whether it has something to lose.
const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// keepsEmptyDirs tells storage from scratch space, which most emptyDirs are.
func keepsEmptyDirs(w *Workload, spec *corev1.PodSpec, annotations map[string]string) bool {
	if said := annotations[safeToEvict]; said != "" {
		return said == "false"
	}
	// Only a StatefulSet's pods show its claims, and only they have a node.
	return w.Kind == kinds.StatefulSet.Kind && spec.NodeName != "" &&
		!slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// mayHoldData tells storage from a way to the node, which most hostPaths are.
func mayHoldData(host *corev1.HostPathVolumeSource) bool {
	directories := []corev1.HostPathType{corev1.HostPathUnset, corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate}
	return slices.Contains(directories, ptr.Deref(host.Type, corev1.HostPathUnset)) &&
		path.Clean(host.Path) != "/" && !isBelow(host.Path, scratchPaths) && !isBelow(host.Path, systemPaths)
}

// writtenVolumes names those that a container can write to, at a path that is not for scratch files.
func writtenVolumes(spec *corev1.PodSpec) sets.Set[string] {
	names := sets.New[string]()
	for _, container := range podspec.Containers(spec) {
		for _, mount := range container.VolumeMounts {
			if !mount.ReadOnly && !isBelow(mount.MountPath, scratchPaths) {
				names.Insert(mount.Name)
			}
		}
	}
	return names
}
