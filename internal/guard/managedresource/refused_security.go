package managedresource

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	podsecurity "k8s.io/pod-security-admission/api"
	podsecuritypolicy "k8s.io/pod-security-admission/policy"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

var podSecurity = sync.OnceValue(func() podsecuritypolicy.Evaluator {
	evaluator, err := podsecuritypolicy.NewEvaluator(podsecuritypolicy.DefaultChecks(), nil)
	utilruntime.Must(err)
	return evaluator
})

// refusedByPodSecurity goes by the namespace's labels. The API server's own defaults and exemptions cannot be read.
func refusedByPodSecurity(ctx context.Context, u *update, namespace string) (findings []gate.Finding, _ error) {
	d := u.Desired()
	workloads := d.After.OwnWorkloads(namespace)
	ref := managedresources.Ref{GroupVersionKind: kinds.Namespace.WithVersion("v1"), Name: namespace}
	if !d.Changes(ref) {
		// A new image, say, cannot matter to any level, which spares reading the namespace.
		if !slices.ContainsFunc(workloads, func(w desired.Workload) bool {
			return d.Changes(w.Ref()) && !reflect.DeepEqual(strictestResults(d.Before.FromPayload(w.Ref())), strictestResults(w.Object))
		}) {
			return nil, nil
		}
	}
	earlier, _ := enforcedIn(ctx, d.Before, namespace)
	level, err := enforcedIn(ctx, d.After, namespace)
	if level.Level == podsecurity.LevelPrivileged {
		return nil, err
	}
	if !level.Equivalent(&earlier) {
		workloads, err = d.After.Workloads(ctx, namespace)
	}
	for _, w := range workloads {
		if ctx.Err() != nil {
			return findings, ctx.Err()
		}
		reasons := violations(level, w.Object)
		if len(reasons) == 0 || hasRun(d, w.Object) {
			continue
		}
		if known := violations(earlier, d.Predecessor(ctx, w.Object)); slices.ContainsFunc(reasons, func(reason string) bool { return !slices.Contains(known, reason) }) {
			findings = append(findings, gate.Finding{Object: objectOfFinding(u, w.Object, ref), Message: fmt.Sprintf(
				"namespace %q enforces the Pod Security level %q, which refuses the pods of %s for %s.",
				text.Shorten(namespace), level.Level, describeUser(u, w.Object), text.List(reasons))})
		}
	}
	return findings, err
}

func enforcedIn(ctx context.Context, state *desired.State, namespace string) (podsecurity.LevelVersion, error) {
	labels, err := state.NamespaceLabels(ctx, namespace)
	open := podsecurity.LevelVersion{Level: podsecurity.LevelPrivileged, Version: podsecurity.LatestVersion()}
	// For a label that is not valid, this returns what the API server then enforces.
	policy, _ := podsecurity.PolicyToEvaluate(labels, podsecurity.Policy{Enforce: open, Audit: open, Warn: open})
	return policy.Enforce, err
}

// violations returns fixed texts. The details that go with them would quote the pod.
func violations(level podsecurity.LevelVersion, w desired.Object) []string {
	return podsecuritypolicy.AggregateCheckResults(evaluate(level, w)).ForbiddenReasons
}

// strictestResults differ between two pods if the results of any level do. Later versions forbid more, but also allow
// more sysctls and SELinux types.
func strictestResults(w desired.Object) []podsecuritypolicy.CheckResult {
	return slices.Concat(
		evaluate(podsecurity.LevelVersion{Level: podsecurity.LevelRestricted, Version: podsecurity.LatestVersion()}, w),
		evaluate(podsecurity.LevelVersion{Level: podsecurity.LevelBaseline, Version: podsecurity.MajorMinorVersion(1, 0)}, w))
}

func evaluate(level podsecurity.LevelVersion, w desired.Object) []podsecuritypolicy.CheckResult {
	if !w.Exists() {
		return nil
	}
	return podSecurity().EvaluatePod(level, &metav1.ObjectMeta{Annotations: podspec.Annotations(w.Unstructured)}, podspec.Of(w.Unstructured))
}
