package retry

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/releases"
)

// holds is what the garden knows of all that can deny a release.
type holds struct {
	settings v1alpha1.Releases
	named    map[string]*releasesv1alpha1.Release
}

// readHolds lists the Releases itself. The policy's records may be incomplete just after a start, and a missing one
// counts as a verdict that has ended.
func readHolds(ctx context.Context, cache client.Reader, settings v1alpha1.Releases) (holds, error) {
	var list releasesv1alpha1.ReleaseList
	err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	h := holds{settings, make(map[string]*releasesv1alpha1.Release, len(list.Items))}
	for i := range list.Items {
		h.named[list.Items[i].Name] = &list.Items[i]
	}
	return h, err
}

// stand reports whether the Shoot's seed would repeat the denial, as far as the garden can tell.
func (h holds) stand(d denial, failed *gardencorev1beta1.Shoot) bool {
	obj := h.named[d.release]
	if obj == nil {
		// An image that was blocked before any cluster took it has no Release, and a denial does not name the image.
		return slices.ContainsFunc(releases.Blocks(h.settings), func(b v1alpha1.Block) bool { return b.Reason == d.blockedFor })
	}
	record := releases.Judged(*releases.RecordOf(obj), h.settings)
	seed := ptr.Deref(failed.Status.SeedName, ptr.Deref(failed.Spec.SeedName, ""))
	holdsOnItsSeed := func(s v1alpha1.SeedEvidence) bool { return s.Name == seed && releases.IsHeld(s.Verdict) }
	return releases.BlockOf(h.settings, record.ReleaseID) != nil ||
		releases.Holds(record, shoot.PlaceOf(failed).Segment) ||
		record.Shared != nil && slices.ContainsFunc(record.Shared.Seeds, holdsOnItsSeed) ||
		d.capped && record.Counts.Proven == 0 && !h.hasRoom(record, failed)
}

// hasRoom asks what a seed would that has none of the release's rollouts itself.
func (h holds) hasRoom(record v1alpha1.ReleaseRecord, failed *gardencorev1beta1.Shoot) bool {
	if record.Shared != nil {
		record.Rollouts, record.Shared = nil, releases.CopyFor("", *record.Shared)
	}
	return new(releases.Admissions).HasRoom(record, releases.Applicant{Project: failed.Namespace}, releases.Cap{Landscape: h.settings.MaxUnproven}, time.Time{})
}
