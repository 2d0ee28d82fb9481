package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollback"
	"github.com/healthgate/healthgate/internal/text"
)

// rollbackSkipped is the result for a cluster that needs no rollback.
const rollbackSkipped = "skipped"

var errRecovered = errors.New("it has recovered")

// clusterRollback is what is to be done about one object, and then what has been. Its Result is empty until that is known.
type clusterRollback struct {
	rollbackResult
	subject *rollback.Subject
	target  rollback.Target
	// warnings are shown before the question.
	warnings []string
}

func (r *clusterRollback) object() string { return r.Namespace + "/" + r.Name }

func (r *clusterRollback) plan(ctx context.Context, env *guard.Env, writer client.Client, id v1alpha1.ReleaseID, took v1alpha1.ReleaseRollout) {
	r.Namespace, r.Name, _ = strings.Cut(took.Object, "/")
	switch err := r.rehearse(ctx, env, writer, id, took); {
	case apierrors.IsNotFound(err):
		r.Result, r.Message = rollbackSkipped, "it no longer exists"
	case errors.Is(err, rollback.ErrLeft), errors.Is(err, errRecovered):
		r.Result, r.Message = rollbackSkipped, err.Error()
	case err != nil:
		r.fail(err)
	default:
		r.Revision = r.target.Number
	}
}

// rehearse finds the target, and sends the update as a dry run, since only the gate knows what it would delete.
func (r *clusterRollback) rehearse(ctx context.Context, env *guard.Env, writer client.Client, id v1alpha1.ReleaseID, took v1alpha1.ReleaseRollout) (err error) {
	switch {
	case !managedresource.Kind.HasRelease(id) && id.Kubernetes != "":
		return errors.New("Gardener lets no Shoot go back to an earlier Kubernetes version. It needs a later one")
	case !managedresource.Kind.HasRelease(id):
		return errors.New("a Shoot's machine image is its owner's to change, in the pools of its spec")
	}
	if r.subject, err = rollback.Read(ctx, writer, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}); err != nil {
		return err
	}
	// The record stops following a rollout that counts for nothing, so its state may be old.
	inDoubt := !releases.IsBrokenOrCrashing(took)
	if inDoubt && history.Reported(r.subject.ManagedResource) == health.Healthy {
		return errRecovered
	}
	if r.target, err = r.subject.Before(ctx, env, id, took); err != nil {
		return err
	}
	if inDoubt {
		why := "it is unhealthy, but not yet found broken"
		if took.Before != string(health.Healthy) {
			why = "it is unhealthy, but was not known to be healthy before the release either"
		}
		return fmt.Errorf("%s. To take it back, run: kubectl healthgate rollback mr/%s -n %s --to %d", why, r.Name, r.Namespace, r.target.Number)
	}
	return r.subject.Apply(ctx, r.target, client.DryRunAll)
}

// carryOut looks at the Secrets again, since the confirmation may have taken a while.
func (r *clusterRollback) carryOut(ctx context.Context) {
	target, err := r.subject.Prepare(ctx, r.target.Revision)
	if err == nil {
		err = r.subject.Apply(ctx, target)
	}
	if r.Result = rolledBack; err != nil {
		r.fail(err)
	}
}

func (r *clusterRollback) summary() string {
	switch r.Result {
	case "":
		summary := fmt.Sprintf("from revision %d back to %d", r.subject.History.Current().Number, r.Revision)
		if more := r.subject.History.Current().Number - r.Revision - 1; more > 0 {
			summary += fmt.Sprintf(", which takes back %d more %s", more, text.Plural(more, "rollout", "rollouts"))
		}
		return summary
	case rolledBack:
		return fmt.Sprint("rolled back to revision ", r.Revision)
	default:
		return r.Result + ": " + text.OneLine(r.Message)
	}
}
