package sandbox

import (
	"context"
	"slices"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
)

// AddWorkers starts Kubernetes' controllers in a cluster whose nodes can be drained: a pod runs only once it is bound to
// one of AddNodes. It is in the place of AddControllers.
func (s *Sandbox) AddWorkers(ctx context.Context) error {
	s.bindsPods = true
	if err := s.startControllerManager(ctx); err != nil {
		return err
	}
	// The API server keeps a bound pod until its kubelet says that it has stopped.
	return s.watchPods(ctx, fields.OneTermNotEqualSelector("spec.nodeName", ""), func(ctx context.Context, pod *corev1.Pod) {
		if pod.DeletionTimestamp != nil {
			_ = s.Client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID}) // The next resync tries again.
		}
	})
}

// AddNodes registers ready nodes of a worker pool.
func (s *Sandbox) AddNodes(ctx context.Context, pool string, names ...string) error {
	for _, name := range names {
		node := readyNode(name)
		node.Labels[corev1.LabelHostname], node.Labels[v1beta1constants.LabelWorkerPool] = name, pool
		node.Status.Capacity, node.Status.NodeInfo.KubeletVersion = fixture.Capacity(), "v"+fixture.Version
		if err := s.Client.Create(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

func readyNode(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelOSStable: "linux"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}},
	}
}

// bind stands in for the scheduler. It knows cordons, node selectors and node affinity, but neither taints nor requests.
// Of the nodes that fit, it takes the one with the fewest pods of the namespace.
func (s *Sandbox) bind(ctx context.Context, pod *corev1.Pod) error {
	var nodes corev1.NodeList
	if err := s.Client.List(ctx, &nodes); err != nil {
		return err
	}
	fitting := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
		matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&node)
		return err != nil || !matches || node.Spec.Unschedulable
	})
	var neighbours corev1.PodList
	if err := s.Client.List(ctx, &neighbours, client.InNamespace(pod.Namespace)); err != nil || len(fitting) == 0 {
		return err
	}
	load := map[string]int{}
	for i := range neighbours.Items {
		load[neighbours.Items[i].Spec.NodeName]++
	}
	node := slices.MinFunc(fitting, func(a, b corev1.Node) int { return load[a.Name] - load[b.Name] })
	return s.Client.SubResource("binding").Create(ctx, pod, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: node.Name},
	})
}

// watchPods hands over a copy of each selected pod when it changes, and every few seconds, until the sandbox stops.
func (s *Sandbox) watchPods(ctx context.Context, selector fields.Selector, handle func(context.Context, *corev1.Pod)) error {
	clientset, err := kubernetes.NewForConfig(s.Config)
	if err != nil {
		return err
	}
	ctx = s.untilStop(ctx)
	see := func(obj any) { handle(ctx, obj.(*corev1.Pod).DeepCopy()) }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", "", selector),
		ObjectType:    &corev1.Pod{},
		ResyncPeriod:  5 * time.Second,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, obj any) { see(obj) }},
	})
	go informer.RunWithContext(ctx)
	return nil
}
