package managedresource

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestOnlyNewWarningsOfTheAPIServerArePassedOn(t *testing.T) {
	const (
		hidden     = `spec.template.spec.containers[0].env[1]: hides previous definition of "A"`
		privileged = `would violate PodSecurity "baseline:latest": privileged (container "main" must not set securityContext.privileged=true)`
	)
	warnings := func(ofStored, ofNew string) func(*scenario) {
		return func(r *scenario) {
			acceptingDryRuns(r)
			r.Warnings = func(obj *unstructured.Unstructured) []string {
				if encoded, _ := obj.MarshalJSON(); strings.Contains(string(encoded), "api:1") {
					return strings.FieldsFunc(ofStored, func(r rune) bool { return r == '\n' })
				}
				return []string{ofNew}
			}
		}
	}
	mode := func(mode v1alpha1.Mode) func(*scenario) {
		return func(r *scenario) { r.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{apiWarning.ID: mode} }
	}
	judgeVariants(t, imageBump, []variant{
		{"a new one", warnings("", hidden), "warn api-warning: env[1] hides an earlier variable"},
		{"an old one", warnings(hidden, hidden), ""},
		{"one that has moved", warnings(strings.Replace(hidden, "[1]", "[4]", 1), hidden), ""},
		{"enforced", both(warnings("", hidden), mode(v1alpha1.ModeEnforce)), "warn api-warning"},
		{"off", both(warnings("", hidden), mode(v1alpha1.ModeOff)), ""},
		{"one more violation", warnings(privileged, privileged+", host namespaces (hostPID=true)"), "warn api-warning: ): its pods violate the Pod Security level baseline (host namespaces)."},
		{"a level that is enforced", both(warnings("", privileged), func(r *scenario) {
			r.Live = append(r.Live, guardtest.Object("v1 Namespace", "default, labels: {pod-security.kubernetes.io/enforce: baseline}", ""))
		}), ""},
	})
}
