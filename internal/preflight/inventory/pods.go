package inventory

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/pods"
)

// Pod is a pod that has not ended. It shares its maps and its Placement with others.
type Pod struct {
	Name     string
	Workload *Workload
	Labels   map[string]string
	// Node is nil until it is scheduled.
	Node      *Node
	Placement *Placement
	Requests  Resources
	// Yields is set for a pod of negative priority, such as one that only keeps room free.
	Yields bool

	Pending, Ready, Terminating bool
	// Stuck is set if waiting does not help one of its containers. UnreadySince may be zero.
	Stuck        bool
	UnreadySince time.Time
	// Budgets are those that select it.
	Budgets []*Budget
}

// IsEvicted reports whether the drain of its node would evict it.
func (p *Pod) IsEvicted() bool { return p.Node != nil && !p.Terminating && !p.Workload.StaysOnNode() }

// IsHealthy reports whether it counts for a budget, and as the backend of a Service.
func (p *Pod) IsHealthy() bool { return p.Ready && !p.Terminating }

// Workload is what makes pods: a controller, or for a pod without one that pod.
type Workload struct {
	Ref
	Pods []*Pod
	// Volumes are the notable ones of its pods and of its template, each sort once.
	Volumes []Volume
	// NodeName is that of its template.
	NodeName string
	// Replicas is what a Deployment or a StatefulSet asks for. It is 0 for any other, and if its spec has not been read.
	Replicas int
	// OfGardener is set for a system component, which Gardener fits to the worker pools.
	OfGardener bool
	// Batch is set if its pods are meant to end, and Single if it asks for one replica. It has two in a rollout.
	Batch, Single bool
}

// StaysOnNode reports whether a drain leaves its pods alone. The owner of a static pod is its Node.
func (w *Workload) StaysOnNode() bool { return w.Kind == kinds.DaemonSet.Kind || w.Kind == "Node" }

func (r *reader) workload(ref Ref) *Workload {
	if r.workloads[ref] == nil {
		r.keep(len(ref.Kind) + len(ref.Namespace) + len(ref.Name))
		r.workloads[ref] = &Workload{Ref: ref}
		r.cluster.Workloads = append(r.cluster.Workloads, r.workloads[ref])
	}
	return r.workloads[ref]
}

func (r *reader) readPods(ctx context.Context) error {
	previous := &Pod{}
	return each(ctx, r, &corev1.PodList{}, func(pod *corev1.Pod) error {
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			return nil
		}
		owner, err := r.ownerOf(ctx, pod)
		if err != nil {
			return err
		}
		kept := &Pod{
			Name: pod.Name, Workload: r.workload(owner), Labels: pod.Labels, Node: r.node(pod.Spec.NodeName), Placement: anywhere,
			Requests: resourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})), Yields: ptr.Deref(pod.Spec.Priority, 0) < 0,
			Pending: pod.Status.Phase == corev1.PodPending, Terminating: pod.DeletionTimestamp != nil, Stuck: isStuck(pod),
		}
		if !kept.Workload.StaysOnNode() {
			kept.Placement = r.placementOf(&pod.Spec)
		}
		kept.Requests[corev1.ResourcePods] = 1000
		kept.Ready, kept.UnreadySince = readiness(pod)
		// A list has the pods of one workload side by side.
		kept.Labels, kept.Requests = shared(r, kept.Labels, previous.Labels, sizeOf(kept.Labels)), shared(r, kept.Requests, previous.Requests, kept.Requests.size())
		r.keep(len(pod.Name))
		r.noteVolumes(kept.Workload, &pod.Spec, pod.Annotations)
		kept.Workload.OfGardener = pod.Namespace == metav1.NamespaceSystem && pod.Labels[resourcesv1alpha1.ManagedBy] == resourcesv1alpha1.GardenerManager
		kept.Workload.Batch = owner.Kind == kinds.Job.Kind || cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways
		r.inNamespace[pod.Namespace] = append(r.inNamespace[pod.Namespace], kept)
		kept.Workload.Pods, r.cluster.Pods, previous = append(kept.Workload.Pods, kept), append(r.cluster.Pods, kept), kept
		return nil
	}, r.scope())
}

// shared returns the earlier map in place of an equal one.
func shared[M ~map[K]V, K, V comparable](r *reader, own, earlier M, bytes int) M {
	if maps.Equal(own, earlier) {
		return earlier
	}
	r.keep(bytes)
	return own
}

// node makes up one that has only a name for a pod whose node is not listed.
func (r *reader) node(name string) *Node {
	if name != "" && r.nodes[name] == nil {
		r.keep(len(name))
		r.nodes[name] = &Node{Name: name}
	}
	return r.nodes[name]
}

func readiness(pod *corev1.Pod) (ready bool, unreadySince time.Time) {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	switch {
	case i < 0:
		return false, pod.CreationTimestamp.Time
	case pod.Status.Conditions[i].Status == corev1.ConditionTrue:
		return true, time.Time{}
	default:
		return false, cmp.Or(pod.Status.Conditions[i].LastTransitionTime.Time, pod.CreationTimestamp.Time)
	}
}

func isStuck(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		fault, _ := pods.FaultOf(c)
		return fault != 0
	})
}

// scheduledRun ends the name of a CronJob's Job. It counts minutes since 1970, and so does not start as a date does.
var scheduledRun = regexp.MustCompile(`-(2[7-9]|[3-5]\d)\d{6}$`)

// ownerOf looks past a ReplicaSet and a CronJob's Job, whose names change while the workload stays the same.
func (r *reader) ownerOf(ctx context.Context, pod *corev1.Pod) (Ref, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch _, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]; {
	case isStatic:
		return Ref{"Node", pod.Namespace, pod.Spec.NodeName}, nil
	case owner == nil:
		return Ref{kinds.Pod.Kind, pod.Namespace, pod.Name}, nil
	case owner.Kind == kinds.Job.Kind && scheduledRun.MatchString(owner.Name):
		return Ref{kinds.CronJob.Kind, pod.Namespace, scheduledRun.ReplaceAllString(owner.Name, "")}, nil
	case owner.Kind != kinds.ReplicaSet.Kind:
		return Ref{owner.Kind, pod.Namespace, owner.Name}, nil
	}
	// Most clusters need no list of their ReplicaSets, of which there are ten for each Deployment.
	if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
		return Ref{kinds.Deployment.Kind, pod.Namespace, name}, nil
	}
	if r.deployments == nil {
		r.deployments = map[client.ObjectKey]Ref{}
		err := r.eachMetadata(ctx, kinds.ReplicaSet.WithVersion("v1"), func(set *metav1.PartialObjectMetadata) {
			if above := metav1.GetControllerOfNoCopy(set); above != nil {
				r.keep(len(set.Name) + len(above.Kind) + len(above.Name))
				r.deployments[client.ObjectKeyFromObject(set)] = Ref{above.Kind, set.Namespace, above.Name}
			}
		}, r.scope())
		// Without the right, a finding names the ReplicaSet.
		if err != nil && !apierrors.IsForbidden(err) {
			return Ref{}, err
		}
	}
	return cmp.Or(r.deployments[client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}], Ref{owner.Kind, pod.Namespace, owner.Name}), nil
}
