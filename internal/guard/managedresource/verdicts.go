package managedresource

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/text"
)

// Verdicts are those of one write on all the ManagedResources that it affects.
type Verdicts []Verdict

// Verdict is the one on a single ManagedResource, under its own override.
type Verdict struct {
	ManagedResource *resourcesv1alpha1.ManagedResource
	gate.Verdict
}

// Judge is Judge or Admit of guard.Review.
type Judge func(*guard.Review, context.Context) gate.Verdict

// JudgeAll judges ManagedResources that may share the Secrets in env.Replaced. It takes one at a time, so that it needs
// no more memory than the largest.
func JudgeAll(ctx context.Context, env *guard.Env, affected []Versions, judge Judge) (verdicts Verdicts) {
	var repaired string
	for _, versions := range affected {
		withOwnLease(ctx, versions.New.Namespace, func(ctx context.Context) {
			review := Kind.Review(env, versions.Old, versions.New)
			verdict := judge(review, ctx)
			if len(affected) > 1 && repaired == "" && !slices.ContainsFunc(verdict.Findings, holds) && review.Ailment(ctx) != "" {
				repaired = versions.New.Name
			}
			verdicts = append(verdicts, Verdict{versions.New, verdict})
		})
		last := &verdicts[len(verdicts)-1]
		last.Verdict = withFirstStep(ctx, env, versions, last.Verdict)
	}
	// A hold stops the write for all of them, so it must yield to the repair of any.
	for _, verdict := range verdicts {
		for i := range verdict.Findings {
			if f := &verdict.Findings[i]; repaired != "" && holds(*f) {
				f.Downgrade(fmt.Sprintf("the same edit may repair ManagedResource %q", text.Shorten(repaired)))
				if f.Action == gate.Deny {
					f.Action = gate.Warn
				}
			}
		}
	}
	return verdicts
}

func holds(f gate.Finding) bool { return f.WouldDeny && f.Class.Holds() }

// withOwnLease gives back the memory of work when that ends. A lease that is in use could not wait for more.
func withOwnLease(ctx context.Context, namespace string, work func(context.Context)) {
	if load.LeaseOf(ctx) != nil {
		lease := load.Memory.Lease(load.Review, namespace)
		defer lease.Close()
		ctx = load.WithLease(ctx, lease)
	}
	work(ctx)
}

// withFirstStep adds what an update that is sound as a whole meets on its way. Its Secrets are written first, and the
// resource manager applies an edited one at once, under the stored spec. A new override does not count yet.
func withFirstStep(ctx context.Context, env *guard.Env, versions Versions, whole gate.Verdict) gate.Verdict {
	old := versions.Old
	if !whole.Allowed() || len(replacedIn(env, old)) == 0 || !startsRollout(old, versions.New) && maps.Equal(old.Annotations, versions.New.Annotations) {
		return whole
	}
	first := Kind.Review(env, old, old).Judge(ctx)
	for _, f := range first.Findings {
		known := slices.ContainsFunc(whole.Findings, func(other gate.Finding) bool { return other.Rule == f.Rule && other.Object == f.Object })
		if f.Action == gate.Deny || f.Rule == objectRemoved.ID && !known {
			f.Message += " That is between the edit of the Secret and the update of the ManagedResource."
			whole.Findings = append(whole.Findings, f)
		}
	}
	whole.WayOut = first.WayOut
	return whole
}

// Combined returns one verdict, in which each finding names its ManagedResource.
func (verdicts Verdicts) Combined() (all gate.Verdict) {
	var waysOut []string
	for _, verdict := range verdicts {
		for _, f := range verdict.Findings {
			f.Message = fmt.Sprintf("ManagedResource %q: %s", text.Shorten(verdict.ManagedResource.Name), f.Message)
			all.Findings = append(all.Findings, f)
		}
		all.Gaps = append(all.Gaps, verdict.Gaps...)
		for line := range strings.SplitSeq(verdict.WayOut, "\n") {
			if !verdict.Allowed() && !slices.Contains(waysOut, line) {
				waysOut = append(waysOut, line)
			}
		}
	}
	all.WayOut = strings.Join(waysOut, "\n")
	return all
}
