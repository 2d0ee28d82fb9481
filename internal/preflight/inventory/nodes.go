package inventory

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

// Node is a node.
type Node struct {
	Name string
	// Pool is empty unless Gardener has made it.
	Pool   string
	Labels map[string]string
	// Setters names the field manager of each label, as far as managed fields tell. It leaves out the kubelet's.
	Setters map[string]string
	// Taints keep new pods off it, and are not among those that come and go.
	Taints      []corev1.Taint
	Allocatable Resources
	// Minor is the kubelet's Kubernetes 1.x, or 0.
	Minor int
	// Unavailable is set while it is cordoned or not ready, and so takes no new pods.
	Unavailable bool
}

// Resources are in thousandths.
type Resources map[corev1.ResourceName]int64

func (r Resources) size() int {
	bytes := 256
	for name := range r {
		bytes += 32 + len(name)
	}
	return bytes
}

func resourcesOf(list corev1.ResourceList) Resources {
	resources := make(Resources, len(list))
	for name, quantity := range list {
		if !quantity.IsZero() {
			resources[name] = quantity.MilliValue()
		}
	}
	return resources
}

// MinorOf returns the x of a Kubernetes version 1.x, or 0 for any other text.
func MinorOf(kubernetes string) int {
	parsed, err := version.ParseGeneric(kubernetes)
	const tooHigh = 1000
	if err != nil || parsed.Major() != 1 || parsed.Minor() >= tooHigh {
		return 0
	}
	return int(parsed.Minor())
}

func (r *reader) readNodes(ctx context.Context) error {
	return each(ctx, r, &corev1.NodeList{}, func(node *corev1.Node) error {
		kept := &Node{
			Name: node.Name, Pool: node.Labels[v1beta1constants.LabelWorkerPool], Labels: node.Labels, Setters: labelSetters(node.ManagedFields),
			Taints: LastingTaints(node.Spec.Taints), Allocatable: resourcesOf(node.Status.Allocatable), Minor: MinorOf(node.Status.NodeInfo.KubeletVersion),
			Unavailable: isUnavailable(node),
		}
		r.keep(sizeOf(kept.Labels) + sizeOf(kept.Setters) + len(kept.Name) + node.Spec.Size() + 100*len(kept.Taints) + kept.Allocatable.size())
		r.cluster.Nodes, r.nodes[node.Name] = append(r.cluster.Nodes, kept), kept
		if r.Server == nil {
			r.cluster.Minor = max(r.cluster.Minor, kept.Minor) // No kubelet is newer than its control plane.
		}
		return nil
	})
}

func isUnavailable(node *corev1.Node) bool {
	return node.Spec.Unschedulable ||
		slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
		}) ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeUnschedulable || t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
		})
}

func labelSetters(entries []metav1.ManagedFieldsEntry) map[string]string {
	setters := map[string]string{}
	for _, entry := range entries {
		var fields struct {
			Metadata struct {
				Labels map[string]struct{} `json:"f:labels"`
			} `json:"f:metadata"`
		}
		if entry.Manager == "kubelet" || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		for field := range fields.Metadata.Labels {
			if key, isLabel := strings.CutPrefix(field, "f:"); isLabel {
				setters[key] = entry.Manager
			}
		}
	}
	return setters
}

// passingTaints start the keys of the taints by which controllers mark a node that is new, ill, cordoned or about to go.
var passingTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.gardener.cloud/", "node.cluster.x-k8s.io/", "node.cilium.io/",
	"karpenter.sh/", "readiness.k8s.io/", "ToBeDeletedByClusterAutoscaler", "startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/",
}

func isPassing(taintKey string) bool {
	// A driver or an agent takes such a taint off once it runs.
	return strings.HasSuffix(taintKey, "not-ready") || slices.ContainsFunc(passingTaints, func(prefix string) bool { return strings.HasPrefix(taintKey, prefix) })
}

// LastingTaints returns those that keep a pod off a node for good.
func LastingTaints(taints []corev1.Taint) (lasting []corev1.Taint) {
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !isPassing(taint.Key) {
			lasting = append(lasting, taint)
		}
	}
	return lasting
}

func (r *reader) readNamespaces(ctx context.Context) error {
	return r.eachMetadata(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"), func(namespace *metav1.PartialObjectMetadata) {
		r.keep(len(namespace.Name) + sizeOf(namespace.Labels))
		r.cluster.Namespaces[namespace.Name] = namespace.Labels
	})
}
