package managedresource

import (
	"context"
	"errors"
	"fmt"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/managedresources"
)

// The resource manager skips such a document, and deletes the object that it was meant to be before it reports anything.
var payloadUndecodable = rule{
	ID: "payload-undecodable", Default: gate.Deny, Class: gate.Payload,
	Description: "A document does not parse, lacks `apiVersion`, `kind` or a name, or is a `List`; or a Brotli key is damaged",
	Check:       checkPayloadUndecodable,
}

func checkPayloadUndecodable(ctx context.Context, u *update) []gate.Finding {
	if err := u.After.Err; err != nil && !errors.Is(err, managedresources.ErrTooLarge) {
		var findings []gate.Finding
		for _, defect := range u.NewDefects {
			findings = append(findings, undecodable(u, defect))
		}
		return append(findings, gate.NotChecked("the payload", err))
	}
	if len(u.After.Defects) == 0 {
		return nil
	}
	var outcome string
	if u.After.Stalls() {
		outcome = " The resource manager would never finish reading the payload."
	} else if lost := u.Deleted(ctx, func(managedresources.Ref) bool { return true }); len(lost) > 0 {
		outcome = fmt.Sprintf(" The resource manager would delete the live %s.", describeAll(u.New, lost))
	}

	var findings []gate.Finding
	for _, defect := range u.After.Defects {
		finding, stored := undecodable(u, defect), u.Before.HasDocument(defect.Source)
		if !stored {
			finding.Message, outcome = finding.Message+outcome, ""
		}
		finding.Downgrade(preexisting(u, stored))
		findings = append(findings, finding)
	}
	return findings
}

func undecodable(u *update, defect managedresources.Defect) gate.Finding {
	return gate.Finding{
		Object:  "Secret/" + u.New.Namespace + "/" + defect.Source.Secret,
		Field:   "data[" + defect.Source.Key + "]",
		Message: fmt.Sprintf("%s: %s.", defect.Source, defect.Problem),
	}
}
