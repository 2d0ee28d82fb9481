package rollback

import (
	"context"
	"fmt"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/chart"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/text"
)

// Availability says whether a revision's payload can be returned to.
type Availability string

// The availabilities.
const (
	Available Availability = "available"
	// Gone is one of which a Secret no longer exists.
	Gone Availability = "gone"
	// Changed is one whose Secrets have other content by now.
	Changed Availability = "changed"
	// OtherClass is one for another target.
	OtherClass Availability = "other-class"
	// Unrecorded is one for whose Secrets' names and labels the history had no room.
	Unrecorded Availability = "unrecorded"
	// Unread is one whose Secrets the user may not read.
	Unread Availability = "unread"
)

// RefusalError says why a rollback cannot be made, although the cluster has answered.
type RefusalError string

func (e RefusalError) Error() string { return string(e) }

// Target is a revision, with what has become of its Secrets.
type Target struct {
	*history.Revision
	Availability Availability

	secrets Secrets
	// hooks names those of a chart that a return runs again, if it may have any.
	hooks string
}

// Inspect reads the Secrets of a revision.
func (s *Subject) Inspect(ctx context.Context, revision *history.Revision) (t Target, err error) {
	t.Revision, t.Availability = revision, Available
	switch current := s.History.Current(); {
	case revision == current:
		t.secrets = s.Present
	case revision.Class != current.Class:
		t.Availability = OtherClass
	case revision.Oversized != "":
		t.Availability = Unrecorded
	default:
		t.secrets, err = s.lookAt(ctx, revision.Secrets)
	}
	switch found := t.secrets; {
	case found.Forbidden:
		t.Availability = Unread
	case found.Missing != "":
		t.Availability = Gone
	case found.digest != "" && revision.Digest != "" && found.digest != revision.Digest:
		t.Availability = Changed
	}
	return t, err
}

// Prepare inspects the revision, and returns a RefusalError if the ManagedResource cannot go back to it.
func (s *Subject) Prepare(ctx context.Context, revision *history.Revision) (Target, error) {
	switch {
	case s.DeletionTimestamp != nil:
		return Target{}, RefusalError("it is being deleted")
	case resourcemanager.Ignores(s):
		return Target{}, RefusalError("the resource manager is told to ignore it, and would apply nothing")
	}
	t, err := s.Inspect(ctx, revision)
	if err != nil {
		return t, err
	}
	why := map[Availability]string{
		Gone: fmt.Sprintf("is gone: Secret %q no longer exists. Gardener's garbage collector deletes those that nothing holds. Ship its manifests again",
			t.secrets.Missing),
		Changed:    "is gone: its Secrets have other content by now. Ship its manifests again",
		OtherClass: "is for another class, and a change of class would delete every object from the present target",
		Unrecorded: "has more Secrets and injected labels than the history has room for",
	}[t.Availability]
	if why != "" {
		return t, RefusalError(fmt.Sprintf("the payload of revision %d %s", t.Number, why))
	}
	t.hooks = s.hooksIn(ctx, revision.Payload)
	return t, nil
}

// hooksIn returns no error, since a payload that cannot be read can still be returned to.
func (s *Subject) hooksIn(ctx context.Context, payload history.Payload) string {
	if s.Annotations[v1alpha1.AnnotationChart] == "" {
		return ""
	}
	if stored, err := chart.ReadStored(ctx, s.client, withPayload(s.ManagedResource, payload)); err == nil {
		if runs, err := stored.Runs(); err == nil {
			return text.List(runs)
		}
	}
	return "any that it has"
}

// Has reports whether the ManagedResource has that revision's payload already.
func (s *Subject) Has(revision *history.Revision) bool {
	return s.History.Current().Same(revision.Payload) && s.Present.Missing == ""
}

// Warnings returns what a person should know before going back to the target.
func (s *Subject) Warnings(t Target) (warnings []string) {
	add := func(format string) { warnings = append(warnings, fmt.Sprintf(format, t.Number)) }
	if t.Outcome != health.Healthy {
		add("revision %d is not known to have been healthy")
	}
	if t.Unverified {
		add("the record of revision %d lacks the webhook's signature, so someone may have edited it")
	}
	if t.Availability == Unread {
		add("you may not read the Secrets of revision %d, so it is not known whether they still hold its payload")
	} else if t.Digest == "" && t.secrets.Mutable != "" {
		add("the content of revision %d is not on record, and its Secrets may have been edited since")
	}
	if t.hooks != "" {
		warnings = append(warnings, fmt.Sprintf("unlike a rollback by Helm, this runs the chart's hooks of revision %d again: %s", t.Number, t.hooks))
	}
	if writer := s.writer(); writer != nil {
		warnings = append(warnings, writer.Name+" writes this ManagedResource, and its next reconciliation undoes the rollback, unless the gate holds the release. "+
			"Withdraw the release at its source"+orBlock(s.History.Current()))
	}
	return warnings
}

// orBlock offers the command that holds a revision's update. One of its images is enough for that.
func orBlock(revision *history.Revision) string {
	if len(revision.Images) == 0 || revision.ReturnsTo != 0 {
		return ""
	}
	return ", or run: kubectl healthgate releases block --image " + text.ShellQuote(text.OneLine(revision.Images[0].To)) + " --reason TEXT"
}
