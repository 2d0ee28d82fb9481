package managedresource

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/quota"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

var limitRangeKind = schema.GroupKind{Kind: "LimitRange"}

// demand is what one workload asks of quotas, now and after the update.
type demand struct {
	ref        managedresources.Ref
	now, later podCount
	// surges is set if its rollout must start a new pod before it may stop an old one.
	surges bool
}

// podCount is a number of like pods. pod is nil if the workload does not exist.
type podCount struct {
	pod *quota.Pod
	n   int64
}

func (c podCount) usage(q *corev1.ResourceQuota, name corev1.ResourceName) float64 {
	if c.n == 0 {
		return 0
	}
	return float64(c.n) * c.pod.Usage(q, name)
}

func (c podCount) omits(q *corev1.ResourceQuota, name corev1.ResourceName) bool {
	return c.n > 0 && c.pod.Omits(q, name)
}

// refusedByQuota adds what the update changes to what each quota's status counts.
func refusedByQuota(ctx context.Context, u *update, namespace string) (findings []gate.Finding, _ error) {
	d := u.Desired()
	quotas, err := d.After.List(ctx, kinds.ResourceQuota, namespace)
	if len(quotas) == 0 || err != nil {
		return nil, err
	}
	demands, err := demandsIn(ctx, u, namespace)
	if err != nil {
		return nil, err
	}
	for _, obj := range quotas {
		// live has the status, and the limits that hold until the update.
		var q, live corev1.ResourceQuota
		stored := obj.Unstructured
		if obj.Own {
			stored, err = u.Live(ctx, obj.Ref())
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return findings, err
		}
		if kinds.Unmarshal(obj.Unstructured, &q) != nil || stored != nil && kinds.Unmarshal(stored, &live) != nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
			if refused, why := refusedFor(name, &q, &live, demands); len(refused) > 0 {
				findings = append(findings, gate.Finding{Object: key(refused[0]), Field: "resources", Message: fmt.Sprintf(
					"%s would refuse pods of %s, because %s %s.", describe(u.New, obj.Ref()), describeAll(u.New, refused), why, text.Word(string(name)))})
				break
			}
		}
	}
	return findings, nil
}

// refusedFor returns the workloads that one resource of a quota newly stops, and words to go before the resource.
func refusedFor(name corev1.ResourceName, q, live *corev1.ResourceQuota, demands []demand) (_ []managedresources.Ref, why string) {
	_, counted := live.Status.Used[name]
	_, limited := live.Spec.Hard[name]
	hard, total := quota.Thousandths(q.Spec.Hard, name), quota.Thousandths(live.Status.Used, name)
	tightened := !limited || hard < quota.Thousandths(live.Spec.Hard, name)

	var omitting, growing, stuck []managedresources.Ref
	freed := 0.0
	for _, w := range demands {
		now, later := w.now.usage(q, name), w.later.usage(q, name)
		if total += later - now; !counted {
			total += now
		}
		if w.later.omits(q, name) && (!limited || !w.now.omits(q, name)) {
			omitting = append(omitting, w.ref)
		}
		if later > now || later > 0 && tightened {
			growing = append(growing, w.ref)
		}
		if !w.surges || w.later.n < w.now.n {
			freed += max(now-later, 0)
		}
	}
	for _, w := range demands {
		if one := (podCount{w.later.pod, 1}); w.surges && counted && one.usage(q, name) > 0 && quota.Thousandths(live.Status.Used, name)-freed+one.usage(q, name) > hard {
			stuck = append(stuck, w.ref)
		}
	}
	switch {
	case len(omitting) > 0:
		return omitting, "a container does not set"
	case total > hard && len(growing) > 0:
		return growing, "they would exceed its"
	default:
		return stuck, "the rollout starts a new pod before it stops an old one, which would exceed its"
	}
}

// demandsIn returns those of the payload's workloads in a namespace, and of the workloads that the update deletes.
func demandsIn(ctx context.Context, u *update, namespace string) ([]demand, error) {
	d := u.Desired()
	objects, err := d.After.List(ctx, limitRangeKind, namespace)
	if err != nil {
		return nil, err
	}
	ranges := make([]corev1.LimitRange, len(objects))
	for i, obj := range objects {
		_ = kinds.Unmarshal(obj.Unstructured, &ranges[i]) // One that is not valid gives no defaults.
	}
	refs := refsOf(d.After.OwnWorkloads(namespace))
	for _, ref := range d.Changed(desired.WorkloadKinds...) {
		if ref.Namespace == namespace && !d.After.FromPayload(ref).Exists() {
			refs = append(refs, ref)
		}
	}
	demands, errs := make([]demand, len(refs)), make([]error, len(refs))
	parallel.Each(refs, func(i int, ref managedresources.Ref) { demands[i], errs[i] = demandOf(ctx, u, ref, ranges) })
	return demands, cmp.Or(errs...)
}

func demandOf(ctx context.Context, u *update, ref managedresources.Ref, ranges []corev1.LimitRange) (w demand, _ error) {
	d := u.Desired()
	w.ref = ref
	live, err := u.Live(ctx, ref)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return w, err
	}
	if live != nil {
		w.now.pod = quota.PodOf(podspec.Of(live), ranges)
		w.now.n, _ = desired.DeclaredReplicas(live)
	}
	later, err := d.After.Get(ctx, ref)
	if !later.Exists() {
		// A Job or CronJob may have no pods at present, and so free nothing.
		if !slices.Contains(drainedKinds, ref.GroupKind()) && ref.GroupKind() != kinds.DaemonSet {
			w.now = podCount{}
		}
		return w, err
	}
	// A Job that has run starts no more pods, and a CronJob's come and go.
	isKept := !later.Own || !d.Changes(ref) && live != nil
	if live != nil && hasRun(d, later) || isKept && ref.GroupKind() == kinds.CronJob {
		return demand{ref: ref}, nil
	}
	if isKept {
		w.later = w.now
		return w, nil
	}
	replicas, err := d.After.Replicas(ctx, later)
	if later.MayBeScaledUp() && replicas.Now > 0 {
		replicas.Now = max(replicas.Now, w.now.n)
	}
	w.later = podCount{quota.PodOf(podspec.Of(later.Unstructured), ranges), replicas.Now}
	if old := u.Before.Find(ref); old != nil && live != nil && ref.GroupKind() == kinds.Deployment {
		w.surges = w.now.n > 0 && stopsNoPodFirst(later, replicas.Now) && u.Restarts(managedresources.Change{Old: old, New: u.After.Find(ref)}, live)
	}
	return w, err
}

// stopsNoPodFirst reports whether a Deployment's strategy allows no unavailable pod, as the default does for up to three.
func stopsNoPodFirst(obj desired.Object, replicas int64) bool {
	var deployment appsv1.Deployment
	if kinds.Unmarshal(obj.Unstructured, &deployment) != nil || deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	rolling, quarter := ptr.Deref(deployment.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(rolling.MaxUnavailable, &quarter), int(replicas), false)
	surge, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(rolling.MaxSurge, &quarter), int(replicas), true)
	return unavailable == 0 && surge > 0
}
