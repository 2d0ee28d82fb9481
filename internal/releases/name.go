// Package releases keeps the evidence on the images and versions that rollouts bring, and draws verdicts from it.
package releases

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// InManagedResource identifies an image or a configuration of a component, which is what ManagedResources of the same
// purpose are called in every cluster.
func InManagedResource(component string, release v1alpha1.Release) v1alpha1.ReleaseID {
	kind, name, _ := strings.Cut(WorkloadOf(release), "/")
	return v1alpha1.ReleaseID{ManagedResource: component, Workload: kind + "/" + cmp.Or(release.As, name), Image: release.Image, Configuration: release.Configuration}
}

// WorkloadOf returns Kind/name. It drops the workload's namespace, which differs between clusters.
func WorkloadOf(release v1alpha1.Release) string {
	kind, _, _ := strings.Cut(release.To, "/")
	return kind + "/" + release.To[strings.LastIndex(release.To, "/")+1:]
}

// OnProvider identifies a Shoot's version, whichever pool gets it.
func OnProvider(provider string, release v1alpha1.Release) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{Provider: provider, Image: release.Image, Kubernetes: release.Kubernetes}
}

// Name returns a short name for a release. It is a hash, so that a denial gives away no image of a payload.
func Name(id v1alpha1.ReleaseID) string {
	return cmp.Or(id.ManagedResource, id.Provider) + "-" + hash(id.ManagedResource, id.Workload, id.Provider, id.Image, id.Kubernetes)
}

func hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:5])
}

// Find returns the record of a release, which is empty if there is none.
func Find(records []v1alpha1.ReleaseRecord, id v1alpha1.ReleaseID) v1alpha1.ReleaseRecord {
	for _, record := range records {
		if record.ReleaseID == id {
			return record
		}
	}
	return v1alpha1.ReleaseRecord{Name: Name(id), ReleaseID: id}
}
