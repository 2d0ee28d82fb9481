package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

var podsUnplaceable = rule{
	id:          "pods-unplaceable",
	description: "Pods would fit no node afterwards: they are pinned to one, ask for a label or lack a toleration, or find no room while their pool has no surge",
	needs:       []inventory.Part{inventory.Nodes, inventory.Pods},
	uses:        []inventory.Part{inventory.Templates, inventory.Volumes},
	check:       checkPodsUnplaceable,
}

func checkPodsUnplaceable(ctx context.Context, u *Upgrade, report func(Risk)) {
	pools := PoolsOf(u.Shoot)
	future := futureOf(u, pools)
	for _, w := range u.Workloads {
		if ctx.Err() != nil {
			report(notChecked("all workloads", ctx.Err()))
			return
		}
		// A pod that nothing re-creates needs no place.
		if moved := pools.replace(pods(w.Pods).evicted()); len(moved) > 0 && !isBare(w) {
			if risk, found := placeOf(ctx, u, future, w, moved); found {
				risk.Object, risk.Pools = w.Key(), moved.pools()
				report(risk)
			}
		}
	}
	lackOfRoom(ctx, u, pools, report)
}

func placeOf(ctx context.Context, u *Upgrade, future *future, w *inventory.Workload, moved pods) (_ Risk, found bool) {
	say := func(field, what string) Risk {
		return Risk{Field: field, Message: fmt.Sprintf("the pods of %s %s.", w.Ref, what)}
	}
	pinned := func(field, node string) Risk {
		return say(field, fmt.Sprintf("are pinned to the node %q, and would fit no node that replaces it. Select a label of its pool instead", text.Shorten(node)))
	}
	if w.NodeName != "" {
		return pinned("nodeName", w.NodeName), true
	}
	if i := slices.IndexFunc(w.Volumes, func(v inventory.Volume) bool { return v.Pins }); i >= 0 {
		return say("volumes", fmt.Sprintf("are pinned by the local volume %s, and would fit no node that replaces its own. Delete the claim once its node is gone, or move to network storage", nameOf(w.Volumes[i]))), true
	}
	for _, pod := range moved {
		switch {
		case ctx.Err() != nil:
			return notChecked("the pods of "+w.String(), ctx.Err()), true
		case pod.Placement.TooLong:
			return notChecked("the pods of "+w.String(), text.Reason("their node affinity and tolerations are too long")), true
		case pod.Placement.Pinned != "":
			return pinned("nodeSelector", pod.Placement.Pinned), true
		}
		if fit := future.fitOf(pod.Placement); fit.why != "" && !w.OfGardener {
			risk := say("nodeSelector", fit.why+fit.doubt)
			risk.Unproven = fit.doubt != ""
			return risk, true
		}
		if pool := future.pools.find(pod.Node.Pool); (pool == nil || !pool.ownVersion) && !w.OfGardener && asksForOtherVersion(pod.Placement, u.To) {
			risk := say("nodeSelector", fmt.Sprintf("ask for a %s that no node would have afterwards. Select the pool instead", v1beta1constants.LabelWorkerKubernetesVersion))
			risk.Minor, risk.OnNodes = minor(u.To), true
			return risk, true
		}
	}
	return Risk{}, false
}

func asksForOtherVersion(p *inventory.Placement, to int) bool {
	return !slices.ContainsFunc(p.Terms, func(term labels.Requirements) bool {
		return !slices.ContainsFunc(term, func(r labels.Requirement) bool {
			return r.Key() == v1beta1constants.LabelWorkerKubernetesVersion && r.Operator() == selection.In &&
				!slices.ContainsFunc(r.ValuesUnsorted(), func(version string) bool { return inventory.MinorOf(version) == to })
		})
	})
}

// future is the nodes after the upgrade.
type future struct {
	pools Pools
	// likely is what they will be, and best the most that can be hoped for. doubt says what lies between the two.
	likely, best []site
	doubt        string
	fits         map[*inventory.Placement]fit
}

type fit struct{ why, doubt string }

func (f *future) fitOf(p *inventory.Placement) fit {
	found, known := f.fits[p]
	if !known {
		if found.why = misfit(p, f.likely); found.why != "" && misfit(p, f.best) == "" {
			found.doubt = f.doubt
		}
		f.fits[p] = found
	}
	return found
}

// isByHand reports whether a field manager is a person who has changed a node that existed.
func isByHand(manager string) bool {
	return slices.Contains([]string{"kubectl-label", "kubectl-edit", "kubectl-patch", "k9s"}, manager)
}

func futureOf(u *Upgrade, pools Pools) *future {
	f := &future{pools: pools, fits: map[*inventory.Placement]fit{}, doubt: ". That does not matter if the nodes are upgraded in place"}
	// byProgram are the labels that a controller has set, and byHand those that nothing but people has.
	byProgram, byHand, otherwise := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, node := range u.Nodes {
		for key := range node.Labels {
			if setter := node.Setters[key]; isByHand(setter) {
				byHand.Insert(key)
			} else if otherwise.Insert(key); setter != "" && !strings.HasPrefix(setter, "kubectl") {
				byProgram.Insert(key)
			}
		}
		if node.Pool == "" || len(pools) == 0 || pools.keeps(node) {
			same := site{labels: node.Labels, taints: node.Taints}
			if f.best = append(f.best, same); !pools.keeps(node) {
				same.lost = func(key string) bool { return isByHand(node.Setters[key]) }
			}
			f.likely = append(f.likely, same)
		}
	}
	for _, pool := range pools {
		f.doubt = ". That does not matter if the program that has labelled the present nodes labels the new ones"
		isGiven := func(key string) bool {
			return isOfPlatform(key) && !pools.defines(key) && (!byHand.Has(key) || otherwise.Has(key))
		}
		f.likely = append(f.likely, site{labels: pool.labels, taints: pool.taints, open: isGiven})
		f.best = append(f.best, site{labels: pool.labels, taints: pool.taints, open: func(key string) bool {
			return isGiven(key) || byProgram.Has(key) && !pools.defines(key)
		}})
	}
	return f
}
