package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/healthgate/healthgate/managedresources"
)

// payload-undecodable: a document does not parse, lacks apiVersion, kind or name, or is a List. The resource manager
// deletes the object that the document was meant to be before it reports anything.
func (u *payloadUpdate) payloadUndecodable(ctx context.Context) []Finding {
	if err := u.after.err; err != nil && !errors.Is(err, managedresources.ErrTooLarge) {
		return []Finding{notChecked("the payload", err)}
	}
	if len(u.after.Defects) == 0 {
		return nil
	}
	var outcome string
	if u.stalls() {
		outcome = " The resource manager would never finish reading the payload."
	} else if lost := u.losses(ctx, func(managedresources.Ref) bool { return true }); len(lost) > 0 {
		outcome = fmt.Sprintf(" The resource manager would delete the live %s.", u.names(lost))
	}

	var findings []Finding
	for _, defect := range u.after.Defects {
		finding := Finding{
			Object:  "Secret/" + u.mr.Namespace + "/" + defect.Source.Secret,
			Field:   "data[" + defect.Source.Key + "]",
			Message: fmt.Sprintf("%s: %s.", defect.Source, defect.Problem),
		}
		stored := u.isStored(defect.Source)
		if !stored {
			finding.Message, outcome = finding.Message+outcome, ""
		}
		finding.excuse(u.oldDefect(stored))
		findings = append(findings, finding)
	}
	return findings
}
