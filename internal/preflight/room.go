package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

// room is what the nodes have left.
type room struct {
	nodes []*inventory.Node
	pods  map[*inventory.Node]pods
	free  map[*inventory.Node]inventory.Resources
	// growing are the pools that the autoscaler can give another node.
	growing []site
}

// lackOfRoom finds the pools that drain a node before they add one, while its pods have nowhere to go. It reports only
// what no packing could avoid: a pod for which no node has room, or more than all nodes together have.
func lackOfRoom(ctx context.Context, u *Upgrade, pools Pools) (risks []Risk) {
	if !slices.ContainsFunc(pools, func(p Pool) bool { return !p.surges }) {
		return nil
	}
	r, reported := roomIn(u, pools), map[string]bool{}
	for _, node := range u.Nodes {
		if ctx.Err() != nil {
			return append(risks, notChecked("the room on all nodes", ctx.Err()))
		}
		if pool := pools.find(node.Pool); pool == nil || pool.surges || reported[pool.Name] {
			continue
		}
		if homeless := r.homelessOf(node); len(homeless) > 0 {
			reported[node.Pool] = true
			risks = append(risks, Risk{Object: "Pool/" + text.Shorten(node.Pool), Field: "maxSurge", Pools: []string{node.Pool}, Message: fmt.Sprintf(
				"the pool %q has no surge, and while one of its nodes is drained, the others have no room for %s. Raise its maxSurge or its maximum.", text.Shorten(node.Pool), homeless)})
		}
	}
	return risks
}

func roomIn(u *Upgrade, pools Pools) *room {
	r := &room{nodes: u.Nodes, pods: map[*inventory.Node]pods{}, free: map[*inventory.Node]inventory.Resources{}}
	sizes := map[string]int{}
	for _, node := range u.Nodes {
		r.free[node] = maps.Clone(node.Allocatable)
		sizes[node.Pool]++
	}
	for _, pod := range u.Pods {
		if free := r.free[pod.Node]; free != nil && !pod.Yields && !pod.Terminating {
			r.pods[pod.Node] = append(r.pods[pod.Node], pod)
			for name, amount := range pod.Requests {
				free[name] -= amount
			}
		}
	}
	for _, pool := range pools {
		if sizes[pool.Name] < pool.maximum {
			r.growing = append(r.growing, site{labels: pool.labels, taints: pool.taints, open: func(key string) bool { return !pools.defines(key) }})
		}
	}
	return r
}

// homelessOf returns the pods of a node that cannot all run elsewhere.
func (r *room) homelessOf(drained *inventory.Node) (homeless pods) {
	moved := r.pods[drained].where(func(p *inventory.Pod) bool {
		return p.IsEvicted() && !isBare(p.Workload) && p.Placement.Pinned == "" && !slices.ContainsFunc(r.growing, func(s site) bool { return s.takes(p.Placement) })
	})
	for _, pod := range moved {
		if !slices.ContainsFunc(r.nodes, func(n *inventory.Node) bool { return n != drained && r.fits(pod, n) }) {
			homeless = append(homeless, pod)
		}
	}
	if len(homeless) == 0 && !r.suffices(moved, drained) {
		return moved
	}
	return homeless
}

func (r *room) fits(pod *inventory.Pod, node *inventory.Node) bool {
	for name, amount := range pod.Requests {
		// A node that does not say what it has may have anything.
		if r.free[node][name] < amount && len(node.Allocatable) > 0 {
			return false
		}
	}
	return site{labels: node.Labels, taints: node.Taints}.takes(pod.Placement)
}

// suffices reports whether the nodes on which any of the pods fits have room for all of them in sum.
func (r *room) suffices(moved pods, drained *inventory.Node) bool {
	needed := map[corev1.ResourceName]int64{}
	for _, pod := range moved {
		for name, amount := range pod.Requests {
			needed[name] += amount
		}
	}
	for _, node := range r.nodes {
		if len(needed) == 0 {
			break
		}
		if node == drained || !slices.ContainsFunc(moved, func(p *inventory.Pod) bool { return r.fits(p, node) }) {
			continue
		}
		for name := range needed {
			if needed[name] -= max(r.free[node][name], 0); needed[name] <= 0 || len(node.Allocatable) == 0 {
				delete(needed, name)
			}
		}
	}
	return len(needed) == 0
}
