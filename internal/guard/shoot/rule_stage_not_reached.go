package shoot

import (
	"context"
	"fmt"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/stages"
	"github.com/healthgate/healthgate/internal/text"
)

const stageNotReachedID = "stage-not-reached"

// Maintenance gives every Shoot a new version within a day, which is sooner than many faults show.
var stageNotReached = rule{
	ID: stageNotReachedID, Default: gate.Deny, Class: gate.Stage,
	Description: "Gardener's maintenance brings a Kubernetes or machine image version that has not reached the Shoot's [stage](stages.md). Anyone else's update warns",
	Check:       checkStageNotReached,
}

func checkStageNotReached(ctx context.Context, u *update) (findings []gate.Finding) {
	stage := stageOf(u.Env, u.New)
	if stage < 0 || stage == 0 && len(u.Policy.Stages()[0].Weekdays) == 0 {
		return nil
	}
	for _, release := range u.Releases() {
		if release.Returns || u.History().IsRollback(release.Release) {
			continue
		}
		f := gate.Finding{Object: release.Object, Message: fmt.Sprintf("%s %s, which ", u.ThisUpdate("brings", "bring"), release.Text)}
		if explainWait(ctx, u, release, stage, &f) {
			findings = append(findings, f)
		}
	}
	return findings
}

// explainWait completes the finding, or reports that there is none.
func explainWait(ctx context.Context, u *update, release guard.Release, stage int, f *gate.Finding) (found bool) {
	byMaintenance := stages.IsMaintenance(u.Policy, u.User)
	version, listed := stages.Find(u.Policy, release.ID)
	if !listed {
		// Without a record a wait would have no end. A NamespacedCloudProfile's own versions never get one.
		f.Message += "has not been through the stages: no CloudProfile offers it to maintenance, or it is not on record yet."
		profile := u.New.Spec.CloudProfile
		f.Unproven, f.Unchecked = true, byMaintenance && (profile == nil || profile.Kind != v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile)
		return !u.WhatIf
	}
	wait, deadline := stages.WaitOf(u.Policy, version, stage, u.Now), stages.Deadline(u.Policy, version)
	switch {
	case wait.Cause == "", wait.Cause != stages.Stopped && !u.Now.Before(deadline):
		return false
	case u.WhatIf && wait.Cause == stages.Weekday:
		return false // It would rewrite the condition of every Shoot in the stage twice a week.
	}
	why := wait.String()
	if u.WhatIf {
		why = wait.Lasting()
	}
	f.Message += fmt.Sprintf("has not reached the stage %q: %s.", u.Policy.Stages()[stage].Name, why)

	// Maintenance always picks the newest version, so with a new one every few days it would wait for ever. But the time
	// that operators have to withdraw a stopped version is not cut short.
	if since := waitingSince(u.Old, u.Now); !since.IsZero() && since.Before(version.Offered.Time) && wait.Cause != stages.Stopped {
		deadline = since.Add(u.Policy.Releases.MaxWait.Duration)
	}
	switch {
	case !byMaintenance && !u.WhatIf && isBeingMaintained(u.Old, u.Now):
		f.Downgrade(fmt.Sprintf("it is by %q. If that is gardener-controller-manager, an operator must set releases.maintenanceUser", text.Shorten(u.User)))
		f.Unchecked = true
	case !byMaintenance:
		f.Downgrade("only Gardener's maintenance waits")
	case !u.Now.Before(deadline):
		f.Downgrade("maxWait has passed")
	case mayCure(ctx, u, release, wait):
		f.Downgrade("the Shoot is unhealthy, and this may be the cure")
	default:
		f.Message += fmt.Sprintf(" All of this maintenance waits, until %s at the latest. The Shoot's owner can make the update at any time.", deadline.UTC().Format(time.RFC3339))
	}
	return true
}

// mayCure reports whether the update counts as a repair. A version that broke an earlier stage is one only for a Shoot
// that is failing on its own last update.
func mayCure(ctx context.Context, u *update, release guard.Release, wait stages.Wait) bool {
	if wait.Cause == stages.Stopped {
		return releases.MayRepair(u.Policy.Records, release.ID, guard.NameOf(u.Old))
	}
	// While gardenlet keeps retrying, the conditions may all be True, and an error has the date of its last occurrence.
	if len(u.Old.Status.LastErrors) > 0 && stateAsEvidence(u.Old) == health.Unhealthy {
		return true
	}
	since := failingSince(u.Old)
	return u.Ailment(ctx) != "" && (since.IsZero() || u.PastGrace(since))
}
