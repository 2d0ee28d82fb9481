package managedresource

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestAFalseCheckHoldsARestart(t *testing.T) {
	const held, warned = "deny dependency-unhealthy", "warn dependency-unhealthy"
	dbIsDown := func(t *testing.T) *scenario {
		t.Helper()
		r := imageBump(t)
		r.Live = append(r.Live, deployment("db", "1")+downFor(time.Hour))
		r.Policy.Checks = []v1alpha1.Check{{
			Name: "db", ConditionType: "DatabaseUp", AttachTo: v1alpha1.Attachment{Kind: "ManagedResource"},
			Object: &v1alpha1.CheckedObject{APIVersion: "apps/v1", Kind: "Deployment", Name: "db"},
		}}
		return r
	}
	missing := func(reason string) func(*scenario) {
		return func(r *scenario) {
			stored := guardtest.Condition("DatabaseUp", "False", time.Hour)
			stored.Reason = reason
			r.Live, r.old.Status.Conditions = r.Live[:1], append(r.old.Status.Conditions, stored)
		}
	}
	rolledAgo := func(d time.Duration) func(*scenario) {
		return func(r *scenario) {
			r.old.Annotations[v1alpha1.AnnotationRollout] = fmt.Sprintf(`{"at": %q, "rolled": ["Deployment/default/api"]}`, guardtest.Ago(d))
		}
	}
	judgeVariants(t, dbIsDown, []variant{
		{"down", func(*scenario) {}, held + `: DatabaseUp has been False for 60m (Deployment "db" in namespace "default": 0 of 1 replica available)`},
		{"a blip", func(r *scenario) { r.Live[1] = deployment("db", "1") + downFor(time.Minute) }, ""},
		{"one pod of ten", func(r *scenario) {
			r.Live[1] = deployment("db", "1") + "\n  replicas: 10" + strings.Replace(downFor(time.Hour), "{", "{availableReplicas: 9, ", 1)
		}, warned + ": nine tenths"},
		{"past maxHold", func(r *scenario) { r.Live[1] = deployment("db", "1") + downFor(7*time.Hour) }, warned},
		{"dated by our condition", missing("HealthGateUnhealthy"), held},
		{"another writer's condition dates nothing", missing("Theirs"), ""},
		{"recovered, with a stale condition", both(missing("HealthGateUnhealthy"), func(r *scenario) { r.Live = append(r.Live, deployment("db", "1")+running) }), ""},
		{"unreadable", func(r *scenario) { r.Unreadable["db"] = errors.New("refused") }, warned + ": could not check DatabaseUp"},
		{"no restart", editing("api:2", "api:1\n  replicas: 3"), ""},
		{"a restart by the injected labels", func(r *scenario) { r.after, r.mr.Spec.InjectLabels = r.before, map[string]string{"a": "b"} }, held + `: restarts Deployment "api"`},
		{"a Role may be the cure", adding(guardtest.Object("rbac.authorization.k8s.io/v1 Role", "db", "")), warned + ": may be the cure"},
		{"the update brings what is checked", adding(deployment("db", "2")), ""},
		{"the last rollout may be the cause", rolledAgo(24 * time.Hour), ""},
		{"the last rollout was a day before the fault", rolledAgo(26 * time.Hour), held},
	})
}

func TestInspectionTellsDefectsFromPassingErrors(t *testing.T) {
	const during = `error during apply of object "v1/Service/default/web": `
	for message, want := range map[string]string{
		during + `Service "web" is invalid: [spec.ports[0].port: Invalid value: 70000: must be less, spec.x: Required value]`:                                                                                   `Service "web": the API server refuses spec.ports[0].port (invalid value)`,
		during + `Service in version "v1" cannot be handled as a Service: S3CR3T`:                                                                                                                               `Service "web": a field has a value of the wrong type or form`,
		`error during apply of object "rbac.authorization.k8s.io/v1/ClusterRoleBinding/default/a": ClusterRoleBinding.rbac.authorization.k8s.io "a" is invalid: roleRef: Invalid value: {}: field is immutable`: `ClusterRoleBinding "a": roleRef cannot be changed`,

		during + `Service "web" is invalid: spec.ports[0].nodePort: Invalid value: 30000: provided port is already allocated`: "",
		during + `admission webhook "a" denied the request: it is invalid`:                                                    "",
		during + `etcdserver: request timed out`:                                                                              "",
		`deleted object "v1/Service/default/web" because of 'invalid' update error: Service "web" is invalid`:                 "",
	} {
		// The resource manager is trying again.
		r := imageBump(t)
		r.old.Status.Conditions[0].Status, r.old.Status.Conditions[0].Reason, r.old.Status.Conditions[0].Message = "Progressing", "ApplyFailed", message
		if got := inspect(t.Context(), r.withSecrets(), r.old); strings.Join(got.defects, "; ") != want {
			t.Errorf("%s: got %q", message, got.defects)
		}
	}
}
