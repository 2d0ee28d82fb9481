package managedresource

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestWhichReleaseAPodIsEvidenceAgainst(t *testing.T) {
	const (
		containers = "containers: [{name: main, image: 'main:2'}, {name: sidecar, image: 'sidecar:2'}]"
		rolling    = "replicas: 2, updatedReplicas: 1, availableReplicas: 1"
		down       = "replicas: 1, updatedReplicas: 1, conditions: [{type: Available, status: 'False'}]"
		up         = "replicas: 1, updatedReplicas: 1, availableReplicas: 1"
		ready      = "ready: true, state: {running: {}}"
		unready    = "state: {running: {}}"
	)
	waiting := func(reason string) string { return "state: {waiting: {reason: " + reason + "}}" }
	restarted := func(ago time.Duration) string {
		return fmt.Sprintf("ready: true, restartCount: 2, state: {running: {startedAt: %q}}", guardtest.Ago(ago))
	}
	pod := func(main, sidecar string) string {
		return fmt.Sprintf("containerStatuses: [{name: main, %s}, {name: sidecar, %s}]", main, sidecar)
	}
	words := map[releases.Observation]string{
		{State: health.Unhealthy, Crashing: true}: "crashing", {State: health.Unhealthy}: "unhealthy", releases.OtherCause: "other",
		{State: health.Progressing}: "progressing", {State: health.Healthy}: "healthy",
	}

	for name, c := range map[string]struct {
		workload, pod string
		// want is for the main image, the sidecar's, a changed argument, and changed resources.
		want string
	}{
		"the main container crashes":   {rolling, pod(waiting("CrashLoopBackOff"), ready), "crashing other crashing crashing"},
		"and the sidecar waits for it": {down, pod(waiting("CrashLoopBackOff"), unready), "crashing other crashing crashing"},
		"its image cannot be pulled":   {rolling, pod(waiting("ImagePullBackOff"), ready), "crashing other other other"},
		"it lacks a Secret":            {down, pod(waiting("CreateContainerConfigError"), ready), "other other other other"},
		"it is starting":               {rolling, pod(unready, ready), "progressing progressing progressing progressing"},
		"it never gets ready":          {down, pod(unready, ready), "unhealthy other unhealthy unhealthy"},
		"its node is gone":             {down, pod(ready, ready), "other other other other"},
		"no pod can be created":        {down, "", "other other other other"},
		"the pod fits on no node":      {down, "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]", "other other other unhealthy"},
		"it is between two crashes":    {up, pod(restarted(time.Second), ready), "progressing healthy progressing progressing"},
		"it has stayed up":             {up, pod(restarted(time.Minute), ready), "healthy healthy healthy healthy"},
	} {
		r := newScenario(t)
		r.old.Generation, r.old.Status.ObservedGeneration = 2, 2
		r.old.Status.Resources = []resourcesv1alpha1.ObjectReference{{ObjectReference: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "default", Name: "api"}}}
		r.Live = []string{guardtest.Object("apps/v1 Deployment", "api",
			fmt.Sprintf("spec: {selector: {matchLabels: {app: api}}, template: {spec: {%s}}}\nstatus: {%s}", containers, c.workload))}
		if c.pod != "" {
			r.Live = append(r.Live, guardtest.Object("v1 Pod", "api-1, labels: {app: api}", fmt.Sprintf("spec: {%s}\nstatus: {%s}", containers, c.pod)))
		}
		questions := []releases.Question{
			{ID: v1alpha1.ReleaseID{Image: "main:2"}},
			{ID: v1alpha1.ReleaseID{Image: "sidecar:2"}},
			{ID: v1alpha1.ReleaseID{Configuration: "a"}, Fields: "containers[main].args"},
			{ID: v1alpha1.ReleaseID{Configuration: "b"}, Fields: "containers[main].resources.requests.cpu"},
		}
		for i := range questions {
			questions[i].ReleaseRollout = v1alpha1.ReleaseRollout{To: "Deployment/api", Generation: 1, Crashing: true}
		}
		env := r.Env()
		cluster := env.Cluster.(lookup.Cluster)
		counter := &readCounter{Reader: cluster.Reader}
		cluster.Reader = counter
		env.Cluster = cluster

		var got []string
		for _, seen := range observe(t.Context(), env, r.old, questions) {
			got = append(got, words[seen])
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
		// Images go by all pods, and configurations by the new ones.
		if gets, lists := counter.gets.Load(), counter.lists.Load(); gets != 1 || lists != 2 {
			t.Errorf("%s: the workload was read %d times, and its pods %d times", name, gets, lists)
		}
	}
}

type readCounter struct {
	client.Reader
	gets, lists atomic.Int32
}

func (c *readCounter) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	c.gets.Add(1)
	return c.Reader.Get(ctx, key, into, options...)
}

func (c *readCounter) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	c.lists.Add(1)
	return c.Reader.List(ctx, into, options...)
}
