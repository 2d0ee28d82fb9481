package cause

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/managedresources"
)

func TestTheMostTellingPodAndEventArePicked(t *testing.T) {
	const (
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {app: w}}}, status: {updatedReplicas: 1}}"
		crashing   = "phase: Running, containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]"
		ready      = `phase: Running, conditions: [{type: Ready, status: "True"}]`
	)
	pod := func(name string, hour int, status string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: w, pod-template-hash: %[1]s}, creationTimestamp: "2026-03-01T0%d:00:00Z"},
  spec: {initContainers: [{name: init, image: "init:1"}], containers: [{name: main, image: "main:1"}]}, status: {%s}}`, name, hour, status)
	}
	event := func(reason, kind, name, more string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Event, metadata: {name: %s}, type: Warning, reason: %[1]s, involvedObject: {kind: %s, name: %s}, %s}", reason, kind, name, more)
	}
	at := func(hour int) string { return fmt.Sprintf(`lastTimestamp: "2026-03-01T0%d:30:00Z"`, hour) }

	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"a new pod before an old one": {
			[]string{deployment, pod("a", 1, crashing), pod("b", 2, "phase: Pending, initContainerStatuses: [{name: init, state: {waiting: {reason: ErrImagePull, message: gone}}}]")},
			"b init init:1 ErrImagePull gone",
		},
		"an old pod if the new one is fine": {[]string{deployment, pod("a", 1, crashing), pod("b", 2, ready)}, "a main main:1 CrashLoopBackOff"},
		"no node": {
			[]string{deployment, pod("a", 1, `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: full}]`)},
			"a Unschedulable full",
		},
		"a probe that fails": {
			[]string{deployment, pod("a", 1, `phase: Running, conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: other, ready: true}, {name: main}]`)},
			"a main main:1 NotReady",
		},
		"refused pods": {
			[]string{deployment, event("refused", "ReplicaSet", "w-5d9f", at(1)), event("foreign", "ReplicaSet", "w-two-5d9f", at(2))},
			"refused 1",
		},
		"not the Event of an earlier pod": {
			[]string{deployment, pod("a", 2, crashing), event("stale", "Pod", "a", at(1)), event("scaled", "Deployment", "w", at(1))},
			"a main main:1 CrashLoopBackOff scaled 1",
		},
		"a series, and not healthgate's own": {
			[]string{
				deployment, event("single", "Deployment", "w", at(2)), event("own", "Deployment", "w", at(5)+", reportingComponent: healthgate"),
				event("series", "Deployment", "w", `eventTime: "2026-03-01T01:00:00.000000Z", series: {count: 7, lastObservedTime: "2026-03-01T03:00:00.000000Z"}`),
			},
			"series 7",
		},
		"a Service has no pods":    {[]string{"{apiVersion: v1, kind: Service, metadata: {name: w}, spec: {selector: {app: other}}}", pod("a", 1, crashing)}, ""},
		"a Pod is its own witness": {[]string{pod("a", 1, crashing)}, "a main main:1 CrashLoopBackOff"},
	} {
		objects, err := files.Read([]string{"-"}, strings.NewReader(strings.Join(c.objects, "\n---\n")))
		if err != nil {
			t.Fatal(name, err)
		}
		ref := managedresources.Ref{GroupVersionKind: schema.FromAPIVersionAndKind(objects[0].GetAPIVersion(), objects[0].GetKind()), Namespace: "a", Name: objects[0].GetName()}
		found := Of(t.Context(), files.New(objects, "a", nil), ref, health.Status{})
		got := found.Unread
		if p := found.Pod; p != nil {
			got = append(got, p.Name, p.Container, p.Image, p.Reason, p.Message)
		}
		if e := found.Event; e != nil {
			got = append(got, e.Reason, fmt.Sprint(e.Count))
		}
		if words := strings.Join(strings.Fields(strings.Join(got, " ")), " "); words != c.want {
			t.Errorf("%s: got %q, want %q", name, words, c.want)
		}
	}
}
