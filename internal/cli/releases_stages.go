package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/stages"
)

// printStages shows where each version stands, the newest first. It prints nothing as JSON, or without stages.
func (o *options) printStages(current *policy.Policy) {
	if o.asJSON || len(current.Stages()) == 0 {
		return
	}
	versions := slices.DeleteFunc(slices.Clone(current.Versions), func(version v1alpha1.StagedVersion) bool {
		return !stages.IsUnderWay(current, version, o.now) && !slices.ContainsFunc(version.Stages, stages.IsStopped)
	})
	slices.SortStableFunc(versions, func(a, b v1alpha1.StagedVersion) int { return b.Offered.Compare(a.Offered.Time) })
	fmt.Fprintln(o.Out)
	if len(versions) == 0 {
		fmt.Fprintln(o.Out, "No version is on its way through the stages.")
		return
	}
	header := []string{"VERSION", "PROVIDER"}
	for _, stage := range current.Stages() {
		header = append(header, strings.ToUpper(stage.Name))
	}
	t := newTable(append(header, "MAX WAIT ENDS")...)
	for _, version := range versions {
		row := []string{releases.Describe(v1alpha1.ReleaseRecord{ReleaseID: version.ReleaseID}), version.Provider}
		for i := range current.Stages() {
			row = append(row, standingIn(current, version, i, o.now))
		}
		t.add(append(row, stages.Deadline(current, version).UTC().Format(time.RFC3339))...)
	}
	t.print(o.Out, o.painter())
}

// standingIn says whether maintenance gives a stage the version now, and if not, what it waits for.
func standingIn(current *policy.Policy, version v1alpha1.StagedVersion, stage int, now time.Time) string {
	var standing string
	switch wait := stages.WaitOf(current, version, stage, now); {
	case wait.Cause == "":
		standing = "open"
	case !stages.IsUnderWay(current, version, now):
		standing = "open by maxWait"
	case wait.Cause == stages.Stopped:
		standing = "stopped"
	case wait.Cause == stages.Soaking:
		standing = "from " + wait.Until.UTC().Format(time.RFC3339)
	case wait.Cause == stages.Weekday:
		standing = "not today"
	default:
		standing = "waits for " + wait.In.Name
	}
	if progress := stages.ProgressIn(version, current.Stages()[stage].Name); len(progress.Broken) > 0 {
		standing += fmt.Sprintf(", broke %d of %d projects", len(progress.Broken), progress.Projects)
	}
	return standing
}
