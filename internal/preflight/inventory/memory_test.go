package inventory

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// generated makes up its objects when they are listed, so that all that stays in memory is the inventory's.
type generated struct {
	client.Reader
	pods, budgets, nodes int
	pod                  func(i int, pod *corev1.Pod)
}

func manyLabels(count int, value string) map[string]string {
	labels := map[string]string{}
	for i := range count {
		labels[fmt.Sprint("label-", i)] = strings.Clone(value)
	}
	return labels
}

func (g generated) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	switch list := into.(type) {
	case *corev1.NodeList:
		list.Items = make([]corev1.Node, g.nodes)
		for i := range list.Items {
			list.Items[i].Name, list.Items[i].Spec.Taints = fmt.Sprint("node-", i), make([]corev1.Taint, 200)
		}
	case *corev1.PodList:
		list.Items = make([]corev1.Pod, g.pods)
		for i := range list.Items {
			list.Items[i].Name = fmt.Sprint("pod-", i)
			g.pod(i, &list.Items[i])
		}
	case *policyv1.PodDisruptionBudgetList:
		list.Items = make([]policyv1.PodDisruptionBudget, g.budgets)
		for i := range list.Items {
			list.Items[i].Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{fmt.Sprint("label-", i): "a"}}
		}
	}
	return nil
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestNoShapeOfClusterHidesItsMemoryFromKeep(t *testing.T) {
	manyTerms := func(terms int) func(int, *corev1.Pod) {
		return func(i int, pod *corev1.Pod) {
			pod.Spec.NodeSelector = manyLabels(terms, fmt.Sprint(i))
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, terms)},
			}}
		}
	}
	for name, cluster := range map[string]generated{
		"bare pods":                {pods: 10_000, pod: func(int, *corev1.Pod) {}},
		"one label of their own":   {pods: 10_000, pod: func(i int, pod *corev1.Pod) { pod.Labels = manyLabels(1, fmt.Sprint(i)) }},
		"many labels of their own": {pods: 500, pod: func(i int, pod *corev1.Pod) { pod.Labels = manyLabels(200, fmt.Sprint(i)) }},
		"a budget for each label":  {pods: 1000, budgets: 200, pod: func(_ int, pod *corev1.Pod) { pod.Labels = manyLabels(200, "a") }},
		"a selector in each term":  {pods: 100, pod: manyTerms(30)},
		"too many of both":         {pods: 2, pod: manyTerms(1000)},
		"many taints":              {nodes: 500},
	} {
		told, before := 0, liveHeap()
		read := Read(t.Context(), Source{Reader: cluster, Keep: func(bytes int) error {
			told += bytes
			return nil
		}})
		const untold = 512 << 10
		if held := liveHeap() - before; held > told*3/2+untold || len(read.Unread) > 0 {
			t.Errorf("%s: %d bytes are held, and Keep was told of %d; unread: %v", name, held, told, read.Unread)
		}
		runtime.KeepAlive(read)
	}
}
