package managedresource

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// A mutating webhook or an exemption in the API server's configuration may still let the pods in.
var podsRefused = rule{
	ID: "pods-refused", Default: gate.Warn, Concurrent: true,
	Description: "A workload is valid, but its pods would not be admitted: by Pod Security, a full quota, or a fail-closed webhook that they serve themselves",
	Check:       checkPodsRefused,
}

func checkPodsRefused(ctx context.Context, u *update) []gate.Finding {
	type question struct {
		namespace string
		ask       func(context.Context, *update, string) ([]gate.Finding, error)
	}
	var questions []question
	for _, namespace := range namespacesOfPods(u) {
		questions = append(questions, question{namespace, refusedByPodSecurity}, question{namespace, refusedByQuota})
	}
	name := func(q question) string {
		return fmt.Sprintf("whether namespace %q admits the pods", text.Shorten(q.namespace))
	}
	findings, gap := checkEach(ctx, u, questions, name, inTime(ctx, func(q question) ([]gate.Finding, error) { return q.ask(ctx, u, q.namespace) }))
	return slices.Concat(findings, refusedByOwnWebhook(ctx, u), gap)
}

// namespacesOfPods returns those in which the update changes a workload, or what admits pods.
func namespacesOfPods(u *update) []string {
	d := u.Desired()
	namespaces := d.Namespaces(append(slices.Clip(desired.WorkloadKinds), kinds.ResourceQuota)...)
	for _, ref := range d.Changed(kinds.Namespace) {
		namespaces = append(namespaces, ref.Name)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}
