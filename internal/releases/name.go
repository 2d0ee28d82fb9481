// Package releases keeps the evidence on the images, versions and configurations that rollouts bring, and draws
// verdicts from it.
package releases

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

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

func peersOf(id v1alpha1.ReleaseID) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{ManagedResource: id.ManagedResource, Provider: id.Provider}
}

// Name returns a name for a release that is valid for an object. It ends in a hash, so that a denial gives away no
// image of a payload.
func Name(id v1alpha1.ReleaseID) string {
	parts := []string{id.ManagedResource, id.Workload, id.Provider, id.Image, id.Kubernetes}
	if id.Configuration != "" {
		parts = append(parts, id.Configuration)
	}
	suffix := "-" + hash(parts...)
	// There must be room for a second hash, which tells two releases apart whose first is the same.
	if name := cmp.Or(id.ManagedResource, id.Provider) + suffix; len(validation.IsDNS1123Subdomain(name+suffix)) == 0 {
		return name
	}
	return "release" + suffix
}

func hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:5])
}

// Describe returns the image, the version or the changed fields.
func Describe(record v1alpha1.ReleaseRecord) string {
	switch {
	case record.Configuration != "":
		return "a change to " + record.Fields
	case record.Image != "":
		return record.Image
	default:
		return "Kubernetes " + record.Kubernetes
	}
}

// Find returns the record of a release, which is empty if there is none.
func Find(records []v1alpha1.ReleaseRecord, id v1alpha1.ReleaseID) v1alpha1.ReleaseRecord {
	for i := range records {
		if records[i].ReleaseID == id {
			return records[i]
		}
	}
	return v1alpha1.ReleaseRecord{Name: Name(id), ReleaseID: id}
}
