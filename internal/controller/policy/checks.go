package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// askAgainAfter is how soon the API server is asked again about a check that cannot run, since someone may be curing
// that. An answer is kept for almost as long, because each write of the policy's status causes a reconciliation.
const askAgainAfter, answersLast = 15 * time.Second, 14 * time.Second

// The reasons of the condition ChecksReadable.
const reasonReadable, reasonNotServed, reasonForbidden, reasonNoAnswer = "Readable", "KindNotServed", "Forbidden", "NoAnswer"

// AccessTo tells whether the server can read an object in its own cluster.
type AccessTo func(context.Context, managedresources.Ref) (live.Access, error)

// readability is the last answer on the policy's checks.
type readability struct {
	reads     []policy.Read
	asked     time.Time
	condition metav1.Condition
}

func (r readability) isImpaired() bool {
	return len(r.reads) > 0 && r.condition.Status != metav1.ConditionTrue
}

// obstacle is why a check cannot run. The zero value is none.
type obstacle struct{ reason, message string }

// reportChecks says in the policy's status whether the server can read the kinds that the checks in force name.
func (r *reconciler) reportChecks(ctx context.Context, stored *v1alpha1.HealthGatePolicy, inForce *policy.Policy) {
	reads := inForce.Reads()
	if len(reads) == 0 || !r.Roles.Has(roles.Seed) {
		r.checks = readability{}
		meta.RemoveStatusCondition(&stored.Status.Conditions, v1alpha1.ConditionChecksReadable)
		return
	}
	if !slices.Equal(reads, r.checks.reads) || time.Since(r.checks.asked) >= answersLast {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		obstacles := make([]obstacle, len(reads))
		parallel.Each(reads, func(i int, read policy.Read) { obstacles[i] = r.obstacleTo(ctx, read) })
		r.checks = readability{reads, time.Now(), conditionOf(obstacles)}
	}
	r.checks.condition.ObservedGeneration = stored.Generation
	meta.SetStatusCondition(&stored.Status.Conditions, r.checks.condition)
}

func (r *reconciler) obstacleTo(ctx context.Context, read policy.Read) obstacle {
	// Each shoot has its own kinds and rights. All that can be told from here is that Kubernetes has no such kind.
	inShoot := read.Target == health.TargetShoot
	if inShoot && (!kinds.IsBuiltInGroup(read.Group) || kinds.IsServed(read.GroupVersionKind) || kinds.RemovedIn(read.GroupVersionKind) > 0) {
		return obstacle{}
	}
	names := fmt.Sprintf("Check %q names the kind %s of %s", read.Check, text.Word(read.Kind), text.Word(read.GroupVersion().String()))
	switch access, err := r.accessTo(ctx, read.Ref); {
	case err != nil:
		// The error's text may differ each time, and so would cause writes at rest.
		log.FromContext(ctx).Error(err, "Could not find out whether a check can run", "check", read.Check)
		return obstacle{reasonNoAnswer, names + ", about which the API server gives no answer."}
	case access.Resource == "" && inShoot:
		return obstacle{reasonNotServed, names + ", which Kubernetes does not have. Correct the name."}
	case access.Resource == "":
		return obstacle{reasonNotServed, names + ", which this cluster does not serve. Correct the name, or install its CRD."}
	case access.Granted || inShoot:
		return obstacle{}
	default:
		var where string
		if access.Namespaced && read.Namespace == "" {
			where = " in all namespaces"
		} else if access.Namespaced {
			where = fmt.Sprintf(" in the namespace %q", text.Shorten(read.Namespace))
		}
		return obstacle{reasonForbidden, fmt.Sprintf("%s, which healthgate may not get%s. Add %s to the chart's value readable, under %q.",
			names, where, access.Resource, read.Group)}
	}
}

// conditionOf is Unknown only if no check is known not to run.
func conditionOf(obstacles []obstacle) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionChecksReadable, Status: metav1.ConditionTrue, Reason: reasonReadable,
		Message: "Every kind that a check reads in this cluster is served, and healthgate may get it.",
	}
	var certain, uncertain []string
	for _, o := range obstacles {
		switch o.reason {
		case "":
		case reasonNoAnswer:
			uncertain = append(uncertain, o.message)
		default:
			if certain = append(certain, o.message); len(certain) == 1 {
				condition.Status, condition.Reason = metav1.ConditionFalse, o.reason
			}
		}
	}
	if len(certain) == 0 && len(uncertain) > 0 {
		condition.Status, condition.Reason = metav1.ConditionUnknown, reasonNoAnswer
	}
	const mostNamed = 10
	messages := slices.Concat(certain, uncertain)
	if len(messages) > mostNamed {
		messages = append(messages[:mostNamed], fmt.Sprintf("And %d more.", len(messages)-mostNamed))
	}
	if len(messages) > 0 {
		condition.Message = strings.Join(messages, " ")
	}
	return condition
}
