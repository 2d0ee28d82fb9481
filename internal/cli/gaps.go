package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

// gapNotes says in one line for each reason what some verdicts do not cover.
func gapNotes(gaps []gate.Gap) (notes []string) {
	for _, note := range []struct {
		reason plan.GapReason
		words  string
	}{
		{plan.NoTarget, "the target cluster is unknown or hibernated, so it was not asked about"},
		{plan.NoDryRun, "there was no dry run for"},
		{plan.NotReadable, "there is no right to read"},
		{plan.NotListable, "there is no right to list"},
		{plan.UnchangedSchema, "the payload is large, so types were not checked in the schemas of each unchanged"},
	} {
		counts := map[string]int{}
		for _, gap := range gaps {
			if gap.Reason == string(note.reason) {
				counts[gap.Kind] += gap.Count
			}
		}
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			kinds = append(kinds, fmt.Sprintf("%s (%d)", text.Word(kind), counts[kind]))
		}
		if len(kinds) > 0 {
			notes = append(notes, note.words+" "+text.List(kinds))
		}
	}
	return notes
}
