package cli

import (
	"fmt"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
)

// notesOnHistory says what a history leaves out, beyond the gaps that have a revision of their own.
func notesOnHistory(s *rollback.Subject) (notes []string) {
	if s.History.Discarded != nil {
		notes = append(notes, fmt.Sprintf("the annotation %s does not count, because %v", v1alpha1.AnnotationHistory, s.History.Discarded))
	}
	var unverified []string
	for i, r := range s.History.Revisions {
		if r.Unverified {
			unverified = append(unverified, fmt.Sprint(r.Number))
		}
		// The generation that the spec had when this revision ended.
		until := s.Generation
		if i+1 < len(s.History.Revisions) {
			next := s.History.Revisions[i+1]
			if next.Number > r.Number+1 {
				notes = append(notes, fmt.Sprintf("the revisions between %d and %d are no longer kept", r.Number, next.Number))
				continue
			}
			if until = next.Generation; next.Gap != history.Edited {
				until--
			}
		}
		if missed := int(until - r.Generation); missed > 0 {
			notes = append(notes, fmt.Sprintf("after revision %d, the spec changed %d %s without a record: by a rollout that healthgate did not see, or in a field that starts none",
				r.Number, missed, text.Plural(missed, "time", "times")))
		}
	}
	if len(unverified) > 0 {
		notes = append(notes, fmt.Sprintf("the record of %s %s lacks the webhook's signature: someone has edited it, or the key for stamps was missing or has changed",
			text.Plural(len(unverified), "revision", "revisions"), text.List(unverified)))
	}
	switch present := s.Present; {
	case present.Forbidden:
		notes = append(notes, "you may not read the Secrets, so an edit in place or a payload that is gone does not show")
	case present.Mutable != "":
		notes = append(notes, fmt.Sprintf("Secret %q is mutable. An edit in place leaves no time, user or earlier content, and shows only after a recorded rollout", present.Mutable))
	}
	return notes
}
