package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
)

func newHistoryCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:     "history mr/NAME",
		Short:   "List a ManagedResource's last ten rollouts, and how they went",
		Example: "  kubectl healthgate history mr/addon -n shoot--demo--a",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := managedResourceName(args[0])
			if err != nil {
				return err
			}
			conn, err := o.connect()
			if err != nil {
				return err
			}
			return o.showHistory(cmd.Context(), conn, client.ObjectKey{Namespace: conn.namespace, Name: name})
		},
	}
}

// outcomeName words the state in which a revision was replaced.
func outcomeName(state health.State) string {
	if state == health.Progressing {
		return "Superseded"
	}
	return string(state)
}

type revisionRow struct {
	Revision int         `json:"revision"`
	At       metav1.Time `json:"at,omitzero"`
	By       string      `json:"by,omitempty"`
	Outcome  string      `json:"outcome"`
	Current  bool        `json:"current,omitempty"`
	// LastHealthy marks the one to which a rollback goes by default.
	LastHealthy bool                  `json:"lastHealthy,omitempty"`
	Payload     rollback.Availability `json:"payload"`
	Secrets     []string              `json:"secrets,omitempty"`
	Class       string                `json:"class,omitempty"`
	history.Changes
	ReturnsTo  int         `json:"returnsTo,omitempty"`
	Gap        history.Gap `json:"gap,omitempty"`
	Unverified bool        `json:"unverified,omitempty"`

	// changes says in lines what the rollout did.
	changes []string
}

func (o *options) showHistory(ctx context.Context, c client.Client, key client.ObjectKey) error {
	s, err := rollback.Read(ctx, c, key)
	if err != nil {
		return err
	}
	var (
		rows     []revisionRow
		previous *history.Revision
	)
	for i := range s.History.Revisions {
		target, err := s.Inspect(ctx, &s.History.Revisions[i])
		if err != nil {
			return err
		}
		rows, previous = append(rows, rowOfRevision(s, target, previous)), target.Revision
	}
	if o.asJSON {
		err = printJSON(o, rows)
	} else {
		o.printRevisions(rows)
	}
	for _, note := range notesOnHistory(s) {
		o.notef("%s", note)
	}
	return err
}

// rowOfRevision takes nil as the predecessor of the first.
func rowOfRevision(s *rollback.Subject, t rollback.Target, previous *history.Revision) revisionRow {
	row := revisionRow{
		Revision: t.Number, At: t.At, By: t.By, Outcome: outcomeName(t.Outcome), Current: t.Revision == s.History.Current(),
		LastHealthy: t.Revision == s.History.LastHealthy(), Payload: t.Availability, Secrets: t.Secrets, Class: t.Class,
		Changes: t.Changes, ReturnsTo: t.ReturnsTo, Gap: t.Gap, Unverified: t.Unverified, changes: describeRevision(t.Revision, previous),
	}
	if row.Current {
		row.Outcome = string(history.Reported(s.ManagedResource))
	}
	row.Images = nil
	for _, image := range t.Images {
		row.Images = append(row.Images, history.Image{Workload: image.Workload, From: image.Previous(), To: image.To})
	}
	return row
}

func (o *options) printRevisions(rows []revisionRow) {
	t := newTable("REVISION", "AGE", "BY", "OUTCOME", "PAYLOAD", "CHANGES")
	for _, row := range rows {
		payload := string(row.Payload)
		switch {
		case row.Current && row.Payload == rollback.Available:
			payload = "current"
		case row.LastHealthy && row.Payload == rollback.Available:
			payload = "last healthy"
		}
		t.add(fmt.Sprint(row.Revision), o.age(row.At.Time), cmp.Or(row.By, "-"), row.Outcome, payload, row.changes[0])
		for _, line := range row.changes[1:] {
			t.add("", "", "", "", "", line)
		}
	}
	t.print(o.Out, o.painter())
}

var gapTexts = map[history.Gap]string{
	history.Created: "created",
	history.Earlier: "not on record: it came before the record began",
	history.Unseen:  "not on record: one or more rollouts while healthgate was off or away",
	history.Edited:  "not on record: one or more edits of a Secret in place",
	history.Blind:   "not on record: healthgate could not read both payloads",
}

// describeRevision returns at least one line.
func describeRevision(r, previous *history.Revision) (lines []string) {
	if r.ReturnsTo != 0 {
		lines = append(lines, fmt.Sprint("back to revision ", r.ReturnsTo))
	}
	if r.Gap != "" {
		lines = append(lines, cmp.Or(gapTexts[r.Gap], "not on record"))
	}
	if previous != nil && previous.Number == r.Number-1 {
		if r.Class != previous.Class {
			lines = append(lines, fmt.Sprintf("class %q -> %q", previous.Class, r.Class))
		}
		if r.Oversized+previous.Oversized == "" && !maps.Equal(r.InjectLabels, previous.InjectLabels) {
			lines = append(lines, "other injected labels")
		}
	}
	lines = append(lines, describeChanges(r.Changes)...)
	if len(lines) == 0 {
		return []string{"no object changed"}
	}
	return lines
}

// describeChanges names a workload with a new image only once.
func describeChanges(c history.Changes) (lines []string) {
	named := map[string]bool{}
	for _, image := range c.Images {
		change := image.To
		if previous := image.Previous(); previous != image.From {
			change = previous + " -> " + strings.TrimPrefix(image.To, history.Repository(image.To))
		} else if previous != "" {
			change = previous + " -> " + image.To
		}
		lines, named[image.Workload] = append(lines, image.Workload+": "+change), true
	}
	var others []string
	for _, name := range c.Changed {
		if !named[name] {
			others = append(others, name)
		}
	}
	list := func(verb string, names []string) {
		if len(names) > 0 {
			lines = append(lines, verb+" "+strings.Join(names, ", "))
		}
	}
	list("added", c.Added)
	list("changed", others)
	list("removed", c.Removed)

	var unlisted []string
	if c.MoreImages > 0 {
		unlisted = append(unlisted, fmt.Sprint(c.MoreImages, text.Plural(c.MoreImages, " image", " images")))
	}
	if c.MoreObjects > 0 {
		unlisted = append(unlisted, fmt.Sprint(c.MoreObjects, text.Plural(c.MoreObjects, " object", " objects")))
	}
	list("not listed:", unlisted)
	return lines
}
