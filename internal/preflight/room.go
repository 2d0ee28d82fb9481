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
	// lastFit is the index of the node on which a pod with that placement last fitted. The next search starts there,
	// since in a full cluster each would otherwise pass all the full nodes again.
	lastFit map[*inventory.Placement]int
}

// lackOfRoom finds the pools that drain a node before they add one, while its pods have nowhere to go. It reports only
// what no packing could avoid: a pod for which no node has room, or more than all nodes together have.
func lackOfRoom(ctx context.Context, u *Upgrade, pools Pools, report func(Risk)) {
	if !slices.ContainsFunc(pools, func(p Pool) bool { return !p.surges }) {
		return
	}
	all, reported := roomIn(u, pools), map[string]bool{}
	rooms := []*room{all}
	// A node that is cordoned or not ready may be back by the time of the upgrade, so a proof must count its room.
	if available := all.withoutUnavailable(); len(available.nodes) < len(all.nodes) {
		rooms = append(rooms, available)
	}
	for _, r := range rooms {
		for _, node := range u.Nodes {
			if pool := pools.find(node.Pool); pool == nil || pool.surges || reported[pool.Name] {
				continue
			}
			homeless := r.homelessOf(ctx, node)
			if ctx.Err() != nil {
				report(notChecked("the room on all nodes", ctx.Err()))
				return
			}
			if len(homeless) > 0 {
				reported[node.Pool] = true
				report(riskOfNoRoom(node.Pool, homeless, r != all))
			}
		}
	}
}

func riskOfNoRoom(pool string, homeless pods, unavailableHaveRoom bool) Risk {
	lack := fmt.Sprintf("the others have no room for %s. Raise its maxSurge or its maximum", homeless)
	if unavailableHaveRoom {
		lack = fmt.Sprintf("there is room for %s only with nodes that are cordoned or not ready. Bring those back, or raise its maxSurge or its maximum", homeless)
	}
	return Risk{Object: "Pool/" + text.Shorten(pool), Field: "maxSurge", Pools: []string{pool}, Unproven: unavailableHaveRoom, Message: fmt.Sprintf(
		"the pool %q has no surge, and while one of its nodes is drained, %s.", text.Shorten(pool), lack)}
}

func (r *room) withoutUnavailable() *room {
	nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(node *inventory.Node) bool { return node.Unavailable })
	return &room{nodes: nodes, pods: r.pods, free: r.free, growing: r.growing, lastFit: map[*inventory.Placement]int{}}
}

func roomIn(u *Upgrade, pools Pools) *room {
	r := &room{nodes: u.Nodes, pods: map[*inventory.Node]pods{}, free: map[*inventory.Node]inventory.Resources{}, lastFit: map[*inventory.Placement]int{}}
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

// homelessOf returns the pods of a node that cannot all run elsewhere. It means nothing once the context has ended.
func (r *room) homelessOf(ctx context.Context, drained *inventory.Node) (homeless pods) {
	moved := r.pods[drained].where(func(p *inventory.Pod) bool {
		return p.IsEvicted() && !isBare(p.Workload) && p.Placement.Pinned == "" && !slices.ContainsFunc(r.growing, func(s site) bool { return s.takes(p.Placement) })
	})
	for _, pod := range moved {
		if ctx.Err() == nil && !r.fitsElsewhere(pod) {
			homeless = append(homeless, pod)
		}
	}
	if len(homeless) == 0 && len(moved) > 0 && !r.suffices(ctx, moved, drained) {
		return moved
	}
	return homeless
}

func (r *room) fitsElsewhere(pod *inventory.Pod) bool {
	start := r.lastFit[pod.Placement]
	for step := range r.nodes {
		if i := (start + step) % len(r.nodes); r.nodes[i] != pod.Node && r.fits(pod, r.nodes[i]) {
			r.lastFit[pod.Placement] = i
			return true
		}
	}
	return false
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
func (r *room) suffices(ctx context.Context, moved pods, drained *inventory.Node) bool {
	needed := map[corev1.ResourceName]int64{}
	for _, pod := range moved {
		for name, amount := range pod.Requests {
			needed[name] += amount
		}
	}
	start := r.lastFit[moved[0].Placement]
	for step := 0; step < len(r.nodes) && len(needed) > 0 && ctx.Err() == nil; step++ {
		node := r.nodes[(start+step)%len(r.nodes)]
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
