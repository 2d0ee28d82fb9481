// Package stages follows Kubernetes and machine image versions through the policy's stages, and says what a stage still
// waits for. It has no clock, and reads and writes nothing itself.
package stages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
)

// MaintenanceUser is the account that gardener-operator gives gardener-controller-manager. No tenant can make an account
// in that namespace.
const MaintenanceUser = "system:serviceaccount:kube-system:gardener-controller-manager"

// IsMaintenance reports whether the user is gardener-controller-manager, which changes versions only in a maintenance.
func IsMaintenance(p *policy.Policy, user string) bool {
	return user == MaintenanceUser || user != "" && user == p.Releases.MaintenanceUser
}

// Of returns the index of the first stage that selects such a Shoot, or -1.
func Of(p *policy.Policy, purpose string, labels map[string]string) int {
	return slices.IndexFunc(p.Stages(), func(stage v1alpha1.Stage) bool {
		for key, wanted := range stage.Labels {
			if value, found := labels[key]; !found || value != string(wanted) {
				return false
			}
		}
		return len(stage.Purposes) == 0 || slices.Contains(stage.Purposes, purpose)
	})
}

// Find returns the policy's entry for a version.
func Find(p *policy.Policy, id v1alpha1.ReleaseID) (_ v1alpha1.StagedVersion, found bool) {
	if i := slices.IndexFunc(p.Versions, func(v v1alpha1.StagedVersion) bool { return v.ReleaseID == id }); i >= 0 {
		return p.Versions[i], true
	}
	return v1alpha1.StagedVersion{}, false
}

// Deadline returns when maxWait ends every wait for the version. The policy must have stages.
func Deadline(p *policy.Policy, version v1alpha1.StagedVersion) time.Time {
	return version.Offered.Add(p.Releases.MaxWait.Duration)
}

// IsUnderWay reports whether the stages still apply to the version.
func IsUnderWay(p *policy.Policy, version v1alpha1.StagedVersion, now time.Time) bool {
	return len(p.Stages()) > 0 && now.Before(Deadline(p, version))
}

// Cause is why a version has not reached a stage.
type Cause string

// The causes. There is none if the version has reached the stage.
const (
	// Stopped means that it broke an earlier stage.
	Stopped Cause = "Stopped"
	// Unproven means that its soak in the stage before is not over, and that no Shoot there is healthy on it now.
	Unproven Cause = "Unproven"
	Soaking  Cause = "Soaking"
	Weekday  Cause = "Weekday"
)

// Wait is what keeps a version from a stage, until maxWait.
type Wait struct {
	Cause Cause
	// In is the stage that has the cause.
	In v1alpha1.Stage
	// Soak is the time that it needs there, and Until when it will have had that if it goes on soaking.
	Soak  time.Duration
	Until time.Time
}

// WaitOf returns what the stage with that index waits for. It does not look at maxWait.
func WaitOf(p *policy.Policy, version v1alpha1.StagedVersion, index int, now time.Time) Wait {
	stages := p.Stages()
	for _, earlier := range stages[:index] {
		if IsStopped(ProgressIn(version, earlier.Name)) {
			return Wait{Cause: Stopped, In: earlier}
		}
	}
	if index > 0 {
		before := stages[index-1]
		progress, soak := ProgressIn(version, before.Name), soakOf(p, before)
		switch {
		case hasSoaked(progress, soak, now):
		case progress.SoakingSince.IsZero():
			return Wait{Cause: Unproven, In: before, Soak: soak}
		default:
			return Wait{Cause: Soaking, In: before, Soak: soak, Until: progress.SoakingSince.Add(soak - progress.Soaked.Duration)}
		}
	}
	if stage := stages[index]; len(stage.Weekdays) > 0 && !slices.Contains(stage.Weekdays, now.UTC().Weekday().String()) {
		return Wait{Cause: Weekday, In: stage}
	}
	return Wait{}
}

// Lasting says what is waited for in words that stay the same while a soak runs and rests.
func (w Wait) Lasting() string {
	switch w.Cause {
	case Stopped:
		return fmt.Sprintf("it broke Shoots in the stage %q", w.In.Name)
	case Weekday:
		return fmt.Sprintf("new versions come only on %s (UTC)", strings.Join(w.In.Weekdays, ", "))
	default:
		return fmt.Sprintf("it must first be healthy for %s in the stage %q", duration.HumanDuration(w.Soak), w.In.Name)
	}
}

// String also says how the soak stands. It names no Shoot, since those may be other tenants'.
func (w Wait) String() string {
	switch w.Cause {
	case Unproven:
		return w.Lasting() + ", where no Shoot is healthy on it now"
	case Soaking:
		return w.Lasting() + ", which will take until " + w.Until.UTC().Format(time.RFC3339)
	default:
		return w.Lasting()
	}
}

// ProgressIn returns how the version has done in a stage, which may be nothing but the stage's name.
func ProgressIn(version v1alpha1.StagedVersion, stage string) v1alpha1.StageProgress {
	if i := slices.IndexFunc(version.Stages, func(s v1alpha1.StageProgress) bool { return s.Name == stage }); i >= 0 {
		return version.Stages[i]
	}
	return v1alpha1.StageProgress{Name: stage}
}

// IsStopped reports whether the version broke the stage. That takes a tenth of its projects, because in a large stage
// some Shoot is always failing.
func IsStopped(progress v1alpha1.StageProgress) bool {
	broken := len(progress.Broken)
	return broken > 0 && (10*broken >= int(progress.Projects) || broken >= mostBroken)
}

// soakOf is at least the grace period, which is what it takes to prove a release.
func soakOf(p *policy.Policy, stage v1alpha1.Stage) time.Duration {
	least := max(p.GracePeriod.Duration, time.Second)
	if stage.Soak == nil {
		return least
	}
	return max(stage.Soak.Duration, least)
}

func soakedBy(progress v1alpha1.StageProgress, now time.Time) time.Duration {
	if progress.SoakingSince.IsZero() {
		return progress.Soaked.Duration
	}
	return progress.Soaked.Duration + max(now.Sub(progress.SoakingSince.Time), 0)
}

func hasSoaked(progress v1alpha1.StageProgress, soak time.Duration, now time.Time) bool {
	return soakedBy(progress, now) >= soak
}
