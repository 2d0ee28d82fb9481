package managedresource

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// freedAllocations are the node ports and cluster IPs of the Services that an update changes or drops.
type freedAllocations struct {
	holders map[string][]managedresources.Ref
	// unknown is set if one of those Services could not be read.
	unknown bool
}

func allocationsFreedBy(ctx context.Context, u *update) freedAllocations {
	var refs []managedresources.Ref
	for _, change := range u.Changes {
		refs = append(refs, change.Ref())
	}
	for _, obj := range u.Dropped() {
		refs = append(refs, obj.Ref)
	}
	freed := freedAllocations{holders: map[string][]managedresources.Ref{}}
	for _, ref := range slices.DeleteFunc(refs, func(ref managedresources.Ref) bool { return ref.GroupKind() != kinds.Service }) {
		live, err := u.Live(ctx, ref)
		if freed.unknown = freed.unknown || err != nil; live == nil {
			continue
		}
		for _, allocation := range allocationsOf(live) {
			freed.holders[allocation] = append(freed.holders[allocation], ref)
		}
	}
	return freed
}

// wantedBy reports whether a Service that was refused may be asking for one of them.
func (f freedAllocations) wantedBy(d plan.DryRun) bool {
	return f.unknown || slices.ContainsFunc(allocationsOf(d.Sent), func(allocation string) bool {
		// A Service that is updated in place keeps what it holds itself, so that is not what was refused.
		return slices.ContainsFunc(f.holders[allocation], func(holder managedresources.Ref) bool { return holder != d.Ref() || d.IsRecreated() })
	})
}

// allocationsOf returns a Service's node ports and cluster IPs.
func allocationsOf(obj *unstructured.Unstructured) []string {
	var service corev1.Service
	if kinds.Unmarshal(obj, &service) != nil {
		return nil
	}
	allocations := append([]string{service.Spec.ClusterIP, strconv.Itoa(int(service.Spec.HealthCheckNodePort))}, service.Spec.ClusterIPs...)
	for _, port := range service.Spec.Ports {
		allocations = append(allocations, strconv.Itoa(int(port.NodePort)))
	}
	return slices.DeleteFunc(allocations, func(allocation string) bool {
		return allocation == "" || allocation == "0" || allocation == corev1.ClusterIPNone
	})
}
