package managedresource

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// The resource manager does not pass them on to whoever wrote the payload.
var apiWarning = rule{
	ID: "api-warning", Default: gate.Warn, Concurrent: true,
	Description: "The API server [warns](#the-api-servers-warnings) in an object's dry run of something new. It never denies, even if it is enforced",
	Check:       checkAPIWarning,
}

func checkAPIWarning(ctx context.Context, u *update) (findings []gate.Finding) {
	runs := slices.DeleteFunc(slices.Clone(u.DryRuns(ctx)), func(d plan.DryRun) bool { return !d.IsWarnedOf() })
	if len(runs) == 0 {
		return nil
	}
	redefined, warnings := redefinedKinds(u), make([][]plan.Warning, len(runs))
	parallel.Each(runs, func(i int, d plan.DryRun) {
		// The dry run has met the old schema.
		if !redefined[d.Ref().GroupKind()] {
			warnings[i] = slices.DeleteFunc(slices.Clone(u.NewWarnings(ctx, d)), func(w plan.Warning) bool {
				return w.PodSecurity != "" && enforcesPodSecurity(ctx, u, d.GetNamespace(), w.PodSecurity)
			})
		}
	})
	for i, d := range runs {
		var reasons []string
		for _, w := range warnings[i] {
			reasons = append(reasons, w.String())
		}
		if len(reasons) > 0 {
			findings = append(findings, gate.Finding{
				Object: key(d.Ref()), Field: warnings[i][0].Field, Unproven: true,
				Message: fmt.Sprintf("the API server warns of %s (%s): %s.", describe(u.New, d.Ref()), d.Source, text.List(reasons)),
			})
		}
	}
	return findings
}

// enforcesPodSecurity reports whether a namespace refuses pods below that level, which the rule pods-refused reports.
// The API server also warns at the level that is enforced.
func enforcesPodSecurity(ctx context.Context, u *update, namespace, level string) bool {
	live, _ := u.Live(ctx, managedresources.Ref{GroupVersionKind: kinds.Namespace.WithVersion("v1"), Name: namespace})
	return live != nil && slices.Contains([]string{level, "restricted"}, live.GetLabels()["pod-security.kubernetes.io/enforce"])
}
