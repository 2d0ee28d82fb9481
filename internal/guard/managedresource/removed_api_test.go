package managedresource

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestARemovedAPIIsDeniedOnlyOnProof(t *testing.T) {
	policy := guardtest.Object("policy/v1beta1 PodSecurityPolicy", "p", "spec: {privileged: false}")
	stored := func(r *scenario) { r.before = append(r.before, policy) }
	judgeVariants(t, imageBump, []variant{
		{"one without a Go type", adding(policy), "deny unknown-kind: PodSecurityPolicy in policy/v1beta1, which Kubernetes 1.25 has removed"},
		{"one with a Go type", adding(guardtest.Object("batch/v1beta1 CronJob", "c", "")), "deny unknown-kind: 1.25 has removed"},
		{"the stored payload has it", both(stored, adding(policy)), "warn unknown-kind: the stored payload has the same defect"},
		{"and it is edited", both(stored, adding(strings.Replace(policy, "false", "true", 1))), "warn unknown-kind: the stored payload has the same defect"},
		{"it is taken out", stored, ""},
		{"it is released", adding(annotated(policy, "mode: Ignore")), ""},
		{"the cluster still serves it", both(adding(policy), func(r *scenario) { r.Live = append(r.Live, policy) }), ""},
		{"a version that may be yet to come", adding(guardtest.Object("batch/v2 CronJob", "c", "")), "warn unknown-kind"},
		{"a target of unknown age", both(adding(policy), func(r *scenario) { r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other") }), "warn unknown-kind"},
	})
}
