package managedresource

import (
	"fmt"
	"testing"
)

func TestARenamedHookBringsOnlyANewImage(t *testing.T) {
	run := func(of, suffix, image string) string {
		return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: %[1]s-%[2]s, annotations: {healthgate.dev/run-of: %[1]s}}\n"+
			"spec: {template: {spec: {containers: [{name: main, image: %[3]q}]}}}", of, suffix, image)
	}
	r := newScenario(t)
	r.before = []string{run("same", "1-aaaaaa", "a:1"), run("newer", "1-bbbbbb", "b:1"), run("gone", "1-cccccc", "c:1")}
	r.after = []string{run("same", "2-dddddd", "a:1"), run("newer", "2-eeeeee", "b:2"), run("first", "2-ffffff", "a:1")}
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
