package cli

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

// beyondReach tells of the failures that this cluster answers for, but cannot take back: those that the record does not
// list, and in the garden those of the seeds.
func beyondReach(ctx context.Context, c client.Reader, record v1alpha1.ReleaseRecord) (notes []string) {
	if unlisted := int(record.Archive.Broken); unlisted > 0 {
		notes = append(notes, failureNote(unlisted, "that its record no longer lists", "Find them with: kubectl healthgate status -A"))
	}
	if record.Shared == nil {
		return notes
	}
	for _, seed := range record.Shared.Seeds {
		if n := failuresIn(&seed.Counts); n > 0 && !isDone(ctx, c, seed, record.ReleaseID) {
			notes = append(notes, failureNote(n, fmt.Sprintf("of seed %q", seed.Name), "Run this command against that seed"))
		}
	}
	return notes
}

// isDone reports whether a seed's report proves that none of its clusters still fails on the release.
func isDone(ctx context.Context, garden client.Reader, seed v1alpha1.SeedEvidence, id v1alpha1.ReleaseID) bool {
	if seed.SetAside {
		return false
	}
	reported, _ := reportedBy(ctx, garden, seed.Name, id) // Without a report, the note goes by the counts.
	return reported != nil && !reported.Sampled &&
		!slices.ContainsFunc(reported.Rollouts, func(r releasesv1alpha1.ReportedRollout) bool { return reportedState(r).isFailing() })
}

// onOtherSeeds tells a seed of the failures on the others. It cannot know whether they are over.
func onOtherSeeds(record v1alpha1.ReleaseRecord, settings v1alpha1.Releases) []string {
	if record.Shared == nil || len(record.Shared.Seeds) > 0 {
		return nil
	}
	own := record
	own.Shared = nil
	n := failuresIn(record.Shared.Counts) - failuresIn(releases.Judged(own, settings).Counts)
	if n <= 0 {
		return nil
	}
	return []string{failureNote(n, "of other seeds", "In the garden, this command names the seeds that are left")}
}

// failuresIn includes the clusters that have left the release or recovered.
func failuresIn(counts *v1alpha1.ReleaseCounts) int {
	if counts == nil {
		return 0
	}
	return int(counts.Broken + counts.Crashing)
}

func failureNote(count int, where, advice string) string {
	return fmt.Sprintf("the release has failed in %d %s %s, which may have been taken back since. %s", count, text.Plural(count, "cluster", "clusters"), where, advice)
}
