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
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/pods"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
)

// The results of releaseProbes that are more than the workload's own state.
var (
	absent     = health.Status{State: health.Unknown, Reason: "Absent"}
	otherCause = health.Status{State: health.Unknown, Reason: "OtherCause"}
	crashing   = health.Status{State: health.Unhealthy, Reason: "Crashing"}
)

// releaseProbes tell, for each question, a workload's health as far as it is that release's doing. They share their
// reads, since an update may bring dozens of images.
func releaseProbes(env *guard.Env, entry resourcesv1alpha1.ObjectReference, questions []releases.Question) []health.Probe {
	shared, probes := &workloadLook{env: env, entry: entry, questions: questions}, make([]health.Probe, len(questions))
	for i := range probes {
		probes[i] = func(ctx context.Context, reader client.Reader) (health.Status, error) {
			return shared.answer(ctx, reader, i)
		}
	}
	return probes
}

// workloadLook is one look at a workload and its pods.
type workloadLook struct {
	env       *guard.Env
	entry     resourcesv1alpha1.ObjectReference
	questions []releases.Question

	read parallel.Lazy[error]
	// These are set once it has been read.
	live   *unstructured.Unstructured
	images []string
	status health.Status
	// signs holds each pod's sign for each question. Its key says whether the pods of earlier templates are left out.
	signs parallel.Memo[bool, [][]sign]
}

func (l *workloadLook) answer(ctx context.Context, reader client.Reader, question int) (health.Status, error) {
	if err := l.read.Get(func() error { return l.readWorkload(ctx, reader) }); err != nil {
		return health.Status{}, err
	}
	q, status := l.questions[question], l.status
	switch {
	case q.ID.Image != "" && !slices.ContainsFunc(l.images, func(image string) bool { return isImage(q, image) }):
		return absent, nil
	case status.State == health.Healthy && !q.Crashing, status.State == health.Suspended, status.State == health.Unknown:
		return status, nil
	case l.live.GroupVersionKind().Group != appsv1.GroupName:
		// The pods of a Job that has failed may be gone, so there is no telling which of several images it was.
		if status.State == health.Unhealthy && q.ID.Image != "" && len(l.images) > 1 {
			return otherCause, nil
		}
		return status, nil
	case observed(l.live) < l.live.GetGeneration():
		return status, nil // Its counts do not tell the new pods yet.
	}

	// A Deployment whose old pods still serve is only Progressing until its deadline, so go by the pods.
	switch worst, err := l.worstSign(ctx, reader, question); {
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

func (l *workloadLook) readWorkload(ctx context.Context, reader client.Reader) error {
	l.live = &unstructured.Unstructured{}
	l.live.SetGroupVersionKind(l.entry.GroupVersionKind())
	if err := reader.Get(ctx, client.ObjectKey{Namespace: l.entry.Namespace, Name: l.entry.Name}, l.live); err != nil {
		return err
	}
	l.images, l.status = workload.Images(l.live), workload.Assess(l.env.Policy, l.live, l.env.Now)
	return nil
}

func (l *workloadLook) worstSign(ctx context.Context, reader client.Reader, question int) (worst sign, _ error) {
	onlyNew := l.questions[question].ID.Configuration != ""
	byPod, err := l.signs.Get(onlyNew, func() ([][]sign, error) {
		return pods.Of(ctx, reader, l.live, onlyNew, func(p *corev1.Pod) (signs []sign) {
			for _, q := range l.questions {
				signs = append(signs, signOf(p, q, l.env.Now))
			}
			return signs
		})
	})
	for _, signs := range byPod {
		worst = max(worst, signs[question])
	}
	return worst, err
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
