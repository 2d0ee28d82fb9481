package stages

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

const (
	// MostVersions is how many the policy's status lists. Only operators can add one, since they come from CloudProfiles.
	MostVersions = 1000
	// mostBroken is how many broken projects are listed for a version in a stage. So many stop it in a stage of any size.
	mostBroken = 30
)

// Witness is what one Shoot shows of its versions now.
type Witness struct {
	// Object is namespace/name, and Stage the index of its stage.
	Object string
	Stage  int
	// HealthyOn lists the versions that it is healthy on.
	HealthyOn []v1alpha1.ReleaseID
	// FailsOn lists those that it took while it was healthy, if it has now been failing for the grace period.
	FailsOn      []v1alpha1.ReleaseID
	FailingSince time.Time
}

// Advance returns the policy's versions as they stand now, and how many of the offered ones found no room. The result
// equals p.Versions unless something has happened, so the passing of time alone causes no write but at a soak's end.
func Advance(p *policy.Policy, offered []v1alpha1.ReleaseID, witnesses []Witness, at time.Time) (versions []v1alpha1.StagedVersion, unlisted int) {
	now := metav1.NewTime(at).Rfc3339Copy()
	// A listed version keeps its place, or its wait would start anew when it came back.
	wanted := sets.New(offered...)
	for _, version := range p.Versions {
		if wanted.Has(version.ReleaseID) {
			versions = append(versions, version)
			wanted.Delete(version.ReleaseID)
		}
	}
	added := wanted.UnsortedList()
	slices.SortFunc(added, func(a, b v1alpha1.ReleaseID) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Image, b.Image), cmp.Compare(a.Kubernetes, b.Kubernetes))
	})
	room := min(len(added), max(MostVersions-len(versions), 0))
	for _, id := range added[:room] {
		versions = append(versions, v1alpha1.StagedVersion{ReleaseID: id, Offered: now})
	}

	seen := newEvidence(witnesses)
	for i, version := range versions {
		if IsUnderWay(p, version, now.Time) {
			versions[i] = seen.advance(p, version, now)
		}
	}
	return versions, len(added) - room
}

// evidence holds the witnesses by version and by name.
type evidence struct {
	healthy map[v1alpha1.ReleaseID][]*Witness
	failing map[v1alpha1.ReleaseID][]*Witness
	named   map[string]*Witness
}

func newEvidence(witnesses []Witness) evidence {
	e := evidence{map[v1alpha1.ReleaseID][]*Witness{}, map[v1alpha1.ReleaseID][]*Witness{}, make(map[string]*Witness, len(witnesses))}
	for i := range witnesses {
		w := &witnesses[i]
		e.named[w.Object] = w
		for _, id := range w.HealthyOn {
			e.healthy[id] = append(e.healthy[id], w)
		}
		for _, id := range w.FailsOn {
			e.failing[id] = append(e.failing[id], w)
		}
	}
	return e
}

func (e evidence) advance(p *policy.Policy, version v1alpha1.StagedVersion, now metav1.Time) v1alpha1.StagedVersion {
	record := releases.Find(p.Records, version.ReleaseID)
	if record.Cleared != nil {
		version.Cleared = record.Cleared.At
	}
	next, stages := version, p.Stages()
	next.Stages = nil
	stopped := false
	// Nothing waits for the last stage.
	for index, stage := range stages[:len(stages)-1] {
		progress := ProgressIn(version, stage.Name)
		progress.Broken = e.brokenIn(index, version, record, progress.Broken)
		projects := sets.New[string]()
		for _, w := range e.healthy[version.ReleaseID] {
			if w.Stage == index {
				projects.Insert(projectOf(w.Object))
			}
		}
		isHealthy := projects.Len() > 0
		for _, broken := range progress.Broken {
			projects.Insert(projectOf(broken.Object))
		}
		// The count never falls, or one old failure would stop the version each night, when most of the stage is hibernated.
		progress.Projects = max(progress.Projects, int32(projects.Len())) //nolint:gosec // No garden has so many.

		stopped = stopped || IsStopped(progress)
		switch soaks := isHealthy && !stopped && !hasSoaked(progress, soakOf(p, stage), now.Time); {
		case !soaks:
			progress.Soaked.Duration, progress.SoakingSince = soakedBy(progress, now.Time), metav1.Time{}
		case progress.SoakingSince.IsZero():
			progress.SoakingSince = now
		}
		if progress.Projects > 0 {
			next.Stages = append(next.Stages, progress)
		}
	}
	return next
}

// brokenIn returns one broken Shoot of each project in a stage. The ledger decides for the Shoots that it watches. A soak
// may outlast that, and the Release itself, so other failures count too, and the known ones stay until they are disproved.
func (e evidence) brokenIn(stage int, version v1alpha1.StagedVersion, record v1alpha1.ReleaseRecord, known []v1alpha1.BrokenShoot) (broken []v1alpha1.BrokenShoot) {
	id, candidates, watched := version.ReleaseID, slices.Clone(known), map[string]v1alpha1.RolloutOutcome{}
	for _, r := range record.Rollouts {
		if r.Outcome == v1alpha1.OutcomeBroken || !r.Final {
			watched[r.Object] = r.Outcome
		}
		if w := e.named[r.Object]; w != nil && w.Stage == stage && r.Outcome == v1alpha1.OutcomeBroken {
			candidates = append(candidates, v1alpha1.BrokenShoot{Object: r.Object, At: cmp.Or(r.FailedAt, r.BrokenAt)})
		}
	}
	for _, w := range e.failing[id] {
		if w.Stage == stage {
			candidates = append(candidates, v1alpha1.BrokenShoot{Object: w.Object, At: metav1.NewTime(w.FailingSince).Rfc3339Copy()})
		}
	}

	projects := sets.New[string]()
	for _, c := range candidates {
		outcome, isWatched := watched[c.Object]
		w := e.named[c.Object]
		// A second try disproves nothing until it has an outcome.
		triesAgain := outcome == v1alpha1.OutcomePending && slices.Contains(known, c)
		switch {
		case isWatched && outcome != v1alpha1.OutcomeBroken && !triesAgain, !isWatched && w != nil && slices.Contains(w.HealthyOn, id):
		case !version.Cleared.IsZero() && !c.At.After(version.Cleared.Time):
		case !projects.Has(projectOf(c.Object)) && len(broken) < mostBroken:
			broken = append(broken, c)
			projects.Insert(projectOf(c.Object))
		}
	}
	return broken
}

func projectOf(object string) string {
	namespace, _, _ := strings.Cut(object, "/")
	return namespace
}
