package cli

import (
	"fmt"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

// noteGaps says in one line for each reason what a verdict does not cover.
func (o *options) noteGaps(gaps []gate.Gap) {
	for _, note := range []struct {
		reason plan.GapReason
		words  string
	}{
		{plan.NoTarget, "the target cluster is unknown or hibernated, so it was not asked about"},
		{plan.NoDryRun, "there was no dry run for"},
		{plan.NotReadable, "there is no right to read"},
		{plan.NotListable, "there is no right to list"},
	} {
		var kinds []string
		for _, gap := range gaps {
			if gap.Reason == string(note.reason) {
				kinds = append(kinds, fmt.Sprintf("%s (%d)", text.Word(gap.Kind), gap.Count))
			}
		}
		if len(kinds) > 0 {
			fmt.Fprintf(o.ErrOut, "note: %s %s\n", note.words, text.List(kinds))
		}
	}
}
