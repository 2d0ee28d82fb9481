package rollback

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/internal/history"
)

// rewriter names the part of Gardener that will write the ManagedResource again, if there is a sign of one.
func (s *Subject) rewriter() string {
	// That is the name of both its program and its ServiceAccount. Its field manager is lost once others have changed all
	// that it has set, and its user is on record only after an update.
	const gardenlet = "gardenlet"
	switch {
	case slices.ContainsFunc(s.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == gardenlet }),
		slices.ContainsFunc(s.History.Revisions, func(r history.Revision) bool { return strings.HasSuffix(r.By, ":"+gardenlet) }):
		return gardenlet
	case s.Present.gardeners, s.Labels["origin"] == "gardener" && !s.Present.ours && s.Present.digest != "":
		return "gardenlet or an extension" // The library sets that label too.
	default:
		return ""
	}
}
