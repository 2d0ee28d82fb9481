package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/text"
)

// reportedRow is a rollout on a seed, as the garden knows it.
type reportedRow struct {
	Seed        string `json:"seed"`
	ObjectHash  string `json:"objectHash"`
	ProjectHash string `json:"projectHash"`
	rolloutState
}

func reportedState(r releasesv1alpha1.ReportedRollout) rolloutState {
	return rolloutState{r.Outcome, r.At.UTC(), health.State(r.State), r.Crashing, r.Left}
}

// addReported takes the rollouts from the reports of the seeds that have the release.
func (c *describeCommand) addReported(ctx context.Context, d *releaseDescription) error {
	d.noteGap("The garden knows the seeds' clusters and projects only by hashes. For names, causes and what ran before, run this command on the seed.")
	found, errs := make([]*releasesv1alpha1.ReportedRelease, len(d.Seeds)), make([]error, len(d.Seeds))
	parallel.Each(d.Seeds, func(i int, seed v1alpha1.SeedEvidence) {
		if !seed.SetAside {
			found[i], errs[i] = reportedBy(ctx, c.conn, seed.Name, d.ReleaseID)
		}
	})
	var sampled, forbidden, lacking []string
	for i, seed := range d.Seeds {
		switch release := found[i]; {
		case apierrors.IsForbidden(errs[i]):
			forbidden = append(forbidden, seed.Name)
		case errs[i] != nil:
			return errs[i]
		case release == nil:
			lacking = append(lacking, seed.Name)
		default:
			if release.Sampled {
				sampled = append(sampled, seed.Name)
			}
			for _, r := range release.Rollouts {
				d.Reported = append(d.Reported, reportedRow{seed.Name, r.Object, r.Project, reportedState(r)})
			}
		}
	}
	slices.SortStableFunc(d.Reported, func(a, b reportedRow) int {
		return cmp.Or(a.compare(b.rolloutState), cmp.Compare(a.Seed, b.Seed), cmp.Compare(a.ObjectHash, b.ObjectHash))
	})
	noteSeeds := func(format string, seeds []string) {
		if len(seeds) > 0 {
			d.noteGap(format, text.List(seeds))
		}
	}
	noteSeeds("Only a sample is reported by %s. The counts are whole.", sampled)
	noteSeeds("You may not read the SeedReport of %s, so only the counts are shown.", forbidden)
	noteSeeds("No current report of %s has the release, so only earlier counts are shown.", lacking)
	return nil
}

// reportedBy returns nil if the seed has no report, or one that is garbled or lacks the release.
func reportedBy(ctx context.Context, garden client.Reader, seed string, id v1alpha1.ReleaseID) (*releasesv1alpha1.ReportedRelease, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("SeedReport"))
	if err := garden.Get(ctx, client.ObjectKey{Namespace: releasesv1alpha1.SeedNamespacePrefix + seed, Name: releasesv1alpha1.SeedReportName}, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var report releasesv1alpha1.SeedReport
	if kinds.Unmarshal(obj, &report) == nil {
		for _, release := range report.Spec.Releases {
			if release.ReleaseID == id {
				return &release, nil
			}
		}
	}
	return nil, nil
}

func (c *describeCommand) printReported(d *releaseDescription) {
	if len(d.Seeds) == 0 {
		return
	}
	seeds := newTable("SEED", "VERDICT", "PROVEN", "PENDING", "BROKEN")
	for _, seed := range d.Seeds {
		seeds.add(append(tallyCells(seed.Name, seed.Verdict, seed.Counts), seedNote(d.releaseRow, seed))...)
	}
	fmt.Fprintln(c.Out)
	seeds.print(c.Out, c.painter())
	if len(d.Reported) == 0 {
		return
	}
	t := newTable("OUTCOME", "SEED", "OBJECT (HASH)", "PROJECT (HASH)", "TAKEN", "NOTE")
	for _, row := range d.Reported {
		t.add(string(row.Outcome), row.Seed, row.ObjectHash, row.ProjectHash, c.age(row.At), row.remark())
	}
	fmt.Fprintln(c.Out)
	t.print(c.Out, c.painter())
}
