package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cause"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

// mostExamined is in how many failing clusters the cause is looked up. Each may take a connection to its shoot.
const mostExamined = 25

// rolloutState is how a rollout stands, as far as both a seed and the garden know it.
type rolloutState struct {
	Outcome  v1alpha1.RolloutOutcome `json:"outcome"`
	At       time.Time               `json:"at"`
	State    health.State            `json:"state,omitempty"`
	Crashing bool                    `json:"crashing,omitempty"`
	Left     bool                    `json:"left,omitempty"`
}

func (s rolloutState) isFailing() bool {
	return releases.IsFailing(v1alpha1.ReleaseRollout{Outcome: s.Outcome, State: string(s.State), Crashing: s.Crashing, Left: s.Left})
}

// compare puts first what needs attention most.
func (s rolloutState) compare(other rolloutState) int {
	order := []v1alpha1.RolloutOutcome{v1alpha1.OutcomeBroken, v1alpha1.OutcomePending, v1alpha1.OutcomeProven, v1alpha1.OutcomeNone}
	rank := map[bool]int{true: 0, false: 1}
	return cmp.Or(cmp.Compare(slices.Index(order, s.Outcome), slices.Index(order, other.Outcome)),
		cmp.Compare(rank[s.isFailing()], rank[other.isFailing()]), s.At.Compare(other.At))
}

// remark is what the record alone has to add to the outcome.
func (s rolloutState) remark() string {
	switch {
	case s.Left:
		return "it has left the release"
	case s.Crashing:
		return "its pods crash or cannot pull"
	case s.State == health.Unknown:
		return "it fails for another cause"
	case s.State == "" && s.Outcome == v1alpha1.OutcomePending:
		return "the release has not arrived yet"
	case s.State == "", s.State == health.Healthy && s.Outcome == v1alpha1.OutcomeProven:
		return ""
	default:
		return "last seen " + string(s.State)
	}
}

// clusterRow is one object's rollout of a release.
type clusterRow struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Workload  string `json:"workload,omitempty"`
	rolloutState
	// Before is the object's state when it took the release.
	Before    string   `json:"before"`
	RanBefore []string `json:"ranBefore,omitempty"`
	// Cause is what is wrong now, and Note stands in for it.
	Cause *cause.Cause `json:"cause,omitempty"`
	Note  string       `json:"note,omitempty"`
}

func (c *describeCommand) addClusters(ctx context.Context, d *releaseDescription, env *guard.Env, rollouts []v1alpha1.ReleaseRollout) {
	rows := make([]clusterRow, len(rollouts))
	for i, r := range rollouts {
		namespace, name, _ := strings.Cut(r.Object, "/")
		rows[i] = clusterRow{
			Namespace: namespace, Name: name, Workload: cmp.Or(r.To, d.Workload), Before: r.Before,
			rolloutState: rolloutState{r.Outcome, r.At.UTC(), health.State(r.State), r.Crashing, r.Left},
		}
	}
	slices.SortFunc(rows, func(a, b clusterRow) int {
		return cmp.Or(a.compare(b.rolloutState), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Workload, b.Workload))
	})
	examine, failing := make([]bool, len(rows)), 0
	for i, row := range rows {
		if row.isFailing() {
			failing++
			examine[i] = failing <= mostExamined
		}
	}
	if failing > mostExamined {
		d.noteGap("The cause is looked up for the first %d of %d that fail. For another, use: kubectl healthgate status KIND/NAME", mostExamined, failing)
	}
	kind := registry.Guarded[slices.IndexFunc(registry.Guarded, func(kind *guard.Kind) bool { return kind.HasRelease(d.ReleaseID) })]
	parallel.Each(rows, func(i int, row clusterRow) {
		row.Note = row.remark()
		if !row.Left {
			c.complete(ctx, env, kind, &row, d.ReleaseID, examine[i])
		}
		rows[i] = row
	})
	d.Clusters = rows
}

// complete adds to a row what only the object can tell.
func (c *describeCommand) complete(ctx context.Context, env *guard.Env, kind *guard.Kind, row *clusterRow, id v1alpha1.ReleaseID, examine bool) {
	obj := kind.New()
	switch err := c.conn.Get(ctx, client.ObjectKey{Namespace: row.Namespace, Name: row.Name}, obj); {
	case apierrors.IsNotFound(err):
		row.Note = "it has been deleted"
		return
	case err != nil:
		row.Note = joinNotes(row.Note, fmt.Sprintf("the %s could not be read: %s", kind.GVK.Kind, text.Cause(err)))
		return
	}
	row.RanBefore = ranBefore(obj, row.Workload, id.Image, id.Kubernetes)
	if !examine {
		return
	}
	if causes := kind.Causes(ctx, env, obj, row.Workload); len(causes) > 0 {
		row.Cause, row.Note = &causes[0], ""
		return
	}
	// The user may have no way into the shoot, where the server has.
	for _, written := range kind.Written(obj) {
		if written.Type == v1alpha1.ConditionWorkloadsHealthy && written.Status != "True" {
			row.Note = "the server says: " + written.Message
		}
	}
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}

func (c *describeCommand) printClusters(rows []clusterRow) {
	if len(rows) == 0 {
		return
	}
	t := newTable("OUTCOME", "NAMESPACE", "NAME", "TAKEN", "RAN BEFORE", "CAUSE")
	for _, row := range rows {
		why := row.Note
		if row.Cause != nil {
			why = causeInBrief(*row.Cause)
		}
		if row.Outcome == v1alpha1.OutcomeNone && row.Before != string(health.Healthy) {
			why = joinNotes("it was "+strings.ToLower(row.Before)+" before", why)
		}
		t.add(string(row.Outcome), row.Namespace, row.Name, c.age(row.At), cmp.Or(text.List(row.RanBefore), "-"), why)
	}
	fmt.Fprintln(c.Out)
	t.print(c.Out, c.painter())
}
