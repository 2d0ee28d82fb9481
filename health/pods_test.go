package health_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/files"
)

const (
	podReady    = "phase: Running, conditions: [{type: Ready, status: 'True'}]"
	podStarting = "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]"
	podUnready  = "phase: Running, conditions: [{type: Ready, status: 'False', lastTransitionTime: '2026-03-01T10:00:00Z'}]"
	exited      = "{terminated: {exitCode: 1}}"
	podCrashing = podUnready + ", containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}, lastState: " + exited + "}]"
	crashes     = ` is in CrashLoopBackOff (container "main", exit code 1)`
)

func podOwner(kind, metadata, status string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: db, %s}, spec: {replicas: 3, selector: {matchLabels: {app: db}}}, status: {%s}}", kind, metadata, status)
}

func podOf(name, labels, status string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: db, %s}}, status: {%s}}", name, labels, status)
}

type failingLists struct{ client.Reader }

func (failingLists) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.New("refused")
}

func TestWhatPodsTellOfTheirWorkload(t *testing.T) {
	const (
		oldRevision, newRevision = "controller-revision-hash: r1", "controller-revision-hash: r2"
		oldHash, newHash         = "pod-template-hash: h1", "pod-template-hash: h2"
	)
	var (
		statefulSet = podOwner("StatefulSet", "", "replicas: 3, readyReplicas: 2, updatedReplicas: 1, currentRevision: r1, updateRevision: r2")
		daemonSet   = podOwner("DaemonSet", "annotations: {deprecated.daemonset.template.generation: '2'}", "desiredNumberScheduled: 3, numberAvailable: 2, updatedNumberScheduled: 1")
		deployment  = podOwner("Deployment", "", "replicas: 3, availableReplicas: 2, updatedReplicas: 1")
		atRest      = podOwner("StatefulSet", "", "replicas: 3, readyReplicas: 1")
	)
	newPod := func(status string) []string { return []string{statefulSet, podOf("db-2", newRevision, status)} }
	withMetadata := func(metadata string) []string {
		return []string{statefulSet, podOf("db-2, "+metadata, newRevision, podCrashing)}
	}
	for name, c := range map[string]struct {
		objects []string
		state   health.State
		pod     string
	}{
		"a new pod crashes":      {newPod(podCrashing), health.Unhealthy, `pod "db-2"` + crashes},
		"between two back-offs":  {newPod(podUnready + ", containerStatuses: [{name: main, restartCount: 5, state: {running: {}}, lastState: " + exited + "}]"), health.Unhealthy, `pod "db-2"` + crashes},
		"it has just ended":      {newPod(podUnready + ", containerStatuses: [{name: main, restartCount: 5, state: " + exited + "}]"), health.Unhealthy, `pod "db-2"` + crashes},
		"it cannot pull":         {newPod(podUnready + ", initContainerStatuses: [{name: init, state: {waiting: {reason: ErrImagePull}}}]"), health.Unhealthy, `pod "db-2" is in ErrImagePull (container "init")`},
		"it runs out of memory":  {newPod(strings.Replace(podCrashing, "exitCode: 1", "exitCode: 137, reason: OOMKilled", 1)), health.Unhealthy, `pod "db-2" is in CrashLoopBackOff (container "main", OOMKilled)`},
		"it is starting":         {newPod(podStarting), health.Progressing, ""},
		"it is slow to be ready": {newPod(podUnready + ", containerStatuses: [{name: main, restartCount: 1, state: {running: {}}, lastState: " + exited + "}]"), health.Progressing, ""},
		"it waits for a node":    {newPod("phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]"), health.Progressing, ""},
		"it is being deleted":    {withMetadata("deletionTimestamp: '2026-03-01T11:00:00Z'"), health.Progressing, ""},
		"it is a Job's":          {withMetadata("ownerReferences: [{kind: Job, name: db, controller: true}]"), health.Progressing, ""},
		"a fix is under way":     {append(newPod(podReady), podOf("db-0", oldRevision, podCrashing)), health.Progressing, ""},

		"a DaemonSet's new pod":  {[]string{daemonSet, podOf("x", "pod-template-generation: '2'", podCrashing)}, health.Unhealthy, `pod "x"` + crashes},
		"a DaemonSet's old pod":  {[]string{daemonSet, podOf("x", "pod-template-generation: '1'", podCrashing)}, health.Progressing, ""},
		"a Deployment's new pod": {[]string{deployment, podOf("a", oldHash, podReady), podOf("b", oldHash, podReady), podOf("c", newHash, podCrashing)}, health.Unhealthy, `pod "c"` + crashes},
		"a Deployment's old pod": {[]string{deployment, podOf("a", oldHash, podReady), podOf("b", oldHash, podCrashing), podOf("c", newHash, podReady)}, health.Progressing, ""},
		"beside an evicted pod": {
			[]string{deployment, podOf("a", oldHash, podReady), podOf("b", oldHash, podReady), podOf("c", newHash, podCrashing), podOf("d", newHash, "phase: Failed")}, health.Unhealthy, `pod "c"` + crashes,
		},
		"one of each, and the newer crashes": {
			[]string{deployment, podOf("a, creationTimestamp: '2026-03-01T09:00:00Z'", oldHash, podReady), podOf("c, creationTimestamp: '2026-03-01T10:00:00Z'", newHash, podCrashing)}, health.Unhealthy, `pod "c"` + crashes,
		},

		"at rest, the pod with a cause": {[]string{atRest, podOf("db-0", "", podUnready), podOf("db-1", "", podCrashing)}, health.Unhealthy, `pod "db-1"` + crashes},
		"at rest, any pod":              {[]string{atRest, podOf("db-0", "", podUnready)}, health.Unhealthy, `pod "db-0" is running but not ready`},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := files.Read([]string{"-"}, strings.NewReader("---\n"+strings.Join(c.objects, "\n---\n")))
			if err != nil {
				t.Fatal(err)
			}
			cluster, owner := files.New(objects, "default", nil), objects[0].Unstructured
			own := health.Of(owner, time.Time{})
			got := health.WithPods(t.Context(), cluster, owner, own)
			if _, pod, _ := strings.Cut(got.Message, ": "); got.State != c.state || pod != c.pod || pod != "" && got.Since.Hour() != 10 {
				t.Errorf("got %+v", got)
			}
			if got := health.WithPods(t.Context(), failingLists{}, owner, own); got.State != own.State || !strings.HasSuffix(got.Message, "(its pods could not be read)") {
				t.Errorf("without the pods: %+v", got)
			}
		})
	}
}
