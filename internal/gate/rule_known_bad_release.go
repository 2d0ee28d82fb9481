package gate

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/releases"
)

// known-bad-release: the update brings an image or version that has broken other clusters, or one that too many are
// trying already. A creation is not held, since it has nothing to fall back on.
func (u *payloadUpdate) knownBadRelease(context.Context) (findings []Finding) {
	if u.old.Name == "" || !u.before.complete() || !u.after.complete() {
		return nil
	}
	brought, _ := u.releases()
	for _, release := range brought {
		id := releases.InManagedResource(u.mr.Name, release)
		if f, found := u.judgeRelease(u.old, release, id, "an image for "+word(id.Workload)); found {
			f.Object = release.To
			findings = append(findings, f)
		}
	}
	return findings
}

func (u *shootUpdate) knownBadRelease(context.Context) (findings []Finding) {
	brought, _ := shootReleases(u.old, u.shoot)
	var judged []v1alpha1.ReleaseID
	for _, release := range brought {
		id := releases.OnProvider(u.old.Spec.Provider.Type, release)
		if runs(u.old, id) || slices.Contains(judged, id) {
			continue
		}
		judged = append(judged, id)
		what := "Kubernetes " + word(id.Kubernetes)
		if id.Image != "" {
			what = fmt.Sprintf("machine image %q", id.Image)
		}
		if f, found := u.judgeRelease(u.old, release, id, what); found {
			f.Object = u.object()
			findings = append(findings, f)
		}
	}
	return findings
}

// judgeRelease gives counts only, because the other clusters may be other tenants'.
func (g *Gate) judgeRelease(old metav1.Object, release v1alpha1.Release, id v1alpha1.ReleaseID, what string) (f Finding, found bool) {
	last := stampOn(old)
	if slices.Contains(last.Left, release) {
		return Finding{}, false
	}
	record := releases.Find(g.Policy.Records, id)
	summary, most := releases.Summarize(record, g.Policy.Releases), int(g.Policy.Releases.MaxUnproven)
	f.Message = fmt.Sprintf("%s %s (release %s), which ", g.thisUpdate("brings", "bring"), what, word(record.Name))

	switch {
	case summary.Verdict == v1alpha1.ReleaseBad, summary.Verdict == v1alpha1.ReleaseSuspect:
		f.Message += fmt.Sprintf("has broken %d and is proven on %d other clusters. Ship a fixed release, or have an operator run: kubectl healthgate releases clear %s --reason TEXT.",
			summary.Broken, summary.Proven, shellQuote(record.Name))
		if summary.Verdict == v1alpha1.ReleaseSuspect {
			f.excuse("clusters without that release failed at the same time")
		}
	case most == 0, summary.Proven > 0, g.clockless, releases.MayRepair(g.Policy.Records, id, nameOf(old)),
		g.admissions().Reserve(record, nameOf(old), most, g.Now, g.DryRun):
		return Finding{}, false
	default:
		f.Message += fmt.Sprintf("is not proven yet and is on as many clusters as maxUnproven allows (%d). Retry when one of them has stayed healthy for the grace period.", most)
	}
	if last.Before == string(health.Unknown) && wasRolled(last, v1alpha1.RolledUnknown) {
		f.excuse("the last rollout is not known, so this may be its rollback")
	}
	return f, true
}

func (g *Gate) admissions() *releases.Admissions {
	if g.Admissions == nil {
		return &releases.Admissions{}
	}
	return g.Admissions
}

func nameOf(obj metav1.Object) string { return obj.GetNamespace() + "/" + obj.GetName() }
