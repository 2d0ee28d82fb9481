package managedresource

import (
	"fmt"
	"testing"
)

func hookRun(of, suffix, image string) string {
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: %[1]s-%[2]s, annotations: {healthgate.dev/run-of: %[1]s}}\n"+
		"spec: {template: {spec: {containers: [{name: main, image: %[3]q}]}}}", of, suffix, image)
}

func TestAHookThatRunsAsBeforeIsNoRepair(t *testing.T) {
	const complete, failed = "\nstatus: {conditions: [{type: Complete, status: 'True'}]}", "\nstatus: {conditions: [{type: Failed, status: 'True'}]}"
	last, suspect := hookRun("patch", "2-aaaaaa", "a:1"), stamped(`"Job/default/patch-2-aaaaaa"`)
	ran := func(status string, next ...string) func(*scenario) {
		return func(r *scenario) {
			r.before, r.after, r.Live = append(r.before, last), append(r.after, next...), append(r.Live, last+status)
		}
	}
	same, other := hookRun("patch", "3-bbbbbb", "a:1"), hookRun("patch", "3-bbbbbb", "a:2")
	judgeVariants(t, heldRollout, []variant{
		{"the same again", ran(complete, same), held},
		{"the same again, after a rollout", func(r *scenario) { ran(complete, same)(r); suspect(r) }, held},
		{"removed", ran(complete), held},
		{"another image", ran(complete, other), warned},
		{"another image, after a rollout", func(r *scenario) { ran(complete, other)(r); suspect(r) }, ""},
		{"still running", ran("", same), warned},
		{"failed", ran(failed, same), ""},
	})
}

func TestARenamedHookBringsOnlyANewImage(t *testing.T) {
	r := newScenario(t)
	r.before = []string{hookRun("same", "1-aaaaaa", "a:1"), hookRun("newer", "1-bbbbbb", "b:1"), hookRun("gone", "1-cccccc", "c:1")}
	r.after = []string{hookRun("same", "2-dddddd", "a:1"), hookRun("newer", "2-eeeeee", "b:2"), hookRun("first", "2-ffffff", "a:1")}
	stamp := Kind.Review(r.withSecrets(), r.old, r.mr).Stamp(t.Context())

	var got string
	for _, release := range stamp.Brought {
		got += fmt.Sprintf("+%s %s, ", release.As, release.Image)
	}
	for _, release := range stamp.Left {
		got += fmt.Sprintf("-%s, ", release.Image)
	}
	if want := "+newer b:2, +first a:1, -b:1, -c:1, "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
