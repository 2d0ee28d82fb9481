package managedresource

import (
	"context"
	"regexp"
	"slices"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/pods"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
)

// The results of releaseProbe that are more than the workload's own state.
var (
	imageAbsent = health.Status{State: health.Unknown, Reason: "ImageAbsent"}
	otherCause  = health.Status{State: health.Unknown, Reason: "OtherCause"}
	crashing    = health.Status{State: health.Unhealthy, Reason: "Crashing"}
)

// releaseProbe tells a workload's health as far as it is the release's doing.
func releaseProbe(env *guard.Env, entry resourcesv1alpha1.ObjectReference, q releases.Question) health.Probe {
	return func(ctx context.Context, reader client.Reader) (health.Status, error) {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(entry.GroupVersionKind())
		if err := reader.Get(ctx, client.ObjectKey{Namespace: entry.Namespace, Name: entry.Name}, live); err != nil {
			return health.Status{}, err
		}
		images := workload.Images(live)
		if q.ID.Image != "" && !slices.ContainsFunc(images, func(image string) bool { return isImage(q, image) }) {
			return imageAbsent, nil
		}
		status := workload.Assess(env.Policy, live, env.Now)
		switch {
		case status.State == health.Healthy && !q.Crashing, status.State == health.Suspended, status.State == health.Unknown:
			return status, nil
		case live.GroupVersionKind().Group != appsv1.GroupName:
			// The pods of a Job that has failed may be gone, so there is no telling which of several images it was.
			if status.State == health.Unhealthy && q.ID.Image != "" && len(images) > 1 {
				return otherCause, nil
			}
			return status, nil
		case observed(live) < live.GetGeneration():
			return status, nil // Its counts do not tell the new pods yet.
		}

		// A Deployment whose old pods still serve is only Progressing until its deadline, so go by the pods.
		signs, err := pods.Of(ctx, reader, live, q.ID.Configuration != "", func(p *corev1.Pod) sign { return signOf(p, q, env.Now) })
		switch worst := slices.Max(append(signs, noSign)); {
		case err != nil:
			return health.Status{}, err
		case worst == crashes:
			return crashing, nil
		case worst == justRestarted && status.State == health.Healthy:
			return health.Status{State: health.Progressing}, nil
		case worst == stuckElsewhere, worst == noSign && status.State == health.Unhealthy:
			return otherCause, nil
		default:
			return status, nil
		}
	}
}

func observed(live *unstructured.Unstructured) int64 {
	generation, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	return generation
}

func isImage(q releases.Question, image string) bool { return text.Shorten(image) == q.ID.Image }

// sign is what one pod says of a release, from the weakest to the strongest.
type sign int

const (
	noSign sign = iota
	// justRestarted is a container that may be between two crashes.
	justRestarted
	// notReady counts against the release if the workload is Unhealthy.
	notReady
	// stuckElsewhere is a container that is stuck for a cause that is not the release.
	stuckElsewhere
	crashes
)

// placement matches the fields of a pod template that decide where its pods fit.
var placement = regexp.MustCompile(`affinity|nodeSelector|resources\.|tolerations|topologySpread`)

// signOf blames an image for its own containers only, and a configuration for all but a failure to pull. A container
// that cannot be created lacks another object, and the payload that adds it has the same image and configuration.
func signOf(p *corev1.Pod, q releases.Question, now time.Time) (worst sign) {
	const staysUp = 30 * time.Second
	own := map[string]bool{}
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if q.ID.Image == "" || isImage(q, c.Image) {
			own[c.Name] = true
		}
	}
	if len(own) == 0 {
		return noSign
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch fault, _ := pods.FaultOf(c); {
		case own[c.Name] && (fault == pods.Crashes || fault == pods.CannotPull && q.ID.Image != ""):
			return crashes
		case fault != 0:
			worst = max(worst, stuckElsewhere)
		case !own[c.Name], c.State.Waiting != nil:
		case !c.Ready:
			worst = max(worst, notReady)
		case c.RestartCount > 0 && c.State.Running != nil && now.Sub(c.State.Running.StartedAt.Time) < staysUp:
			worst = max(worst, justRestarted)
		}
	}
	if placement.MatchString(q.Fields) && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
		return notReady
	}
	return worst
}
