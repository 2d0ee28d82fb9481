package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

var apiRemoved = rule{
	id:          "api-removed",
	description: "A client or a payload uses an API that the new version no longer serves. One that goes later only warns",
	uses:        []inventory.Part{inventory.Writers, inventory.Metrics, inventory.Payloads},
	check:       checkAPIRemoved,
}

// stillInUse is how long a write counts as proof that its client is still there.
const stillInUse = 30 * 24 * time.Hour

// upgradedManagers are the field managers of programs that are upgraded with the cluster.
var upgradedManagers = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "api-priority-and-fairness-config-"}

func isUpgradedToo(manager string) bool {
	return slices.ContainsFunc(upgradedManagers, func(own string) bool {
		return manager == own || strings.HasSuffix(own, "-") && strings.HasPrefix(manager, own)
	})
}

func checkAPIRemoved(_ context.Context, u *Upgrade, report func(Risk)) {
	// explained are the APIs for whose series in the metrics a known client can account.
	explained := sets.New[schema.GroupVersionKind]()
	for _, use := range u.Uses {
		life := kinds.LifecycleOf(use.API)
		// What is gone already is not this upgrade's doing, unless a manifest still has it.
		if life.Deprecated > u.To || life.Removed <= u.Minor && use.Manager != "" {
			continue
		}
		if isUpgradedToo(use.Manager) {
			explained.Insert(use.API)
		} else if risk, found := riskOfUse(u, use, life); found {
			explained.Insert(use.API)
			report(risk)
		}
	}
	for _, requested := range u.Requested {
		api := requested.Resource.GroupVersion().WithKind(requested.Kind)
		if requested.Removed > u.Minor && !explained.Has(api) {
			// No fix takes the series away, so it must not hold anything.
			report(Risk{Minor: minor(requested.Removed), Unproven: true, Message: fmt.Sprintf(
				"%s %s is removed in Kubernetes 1.%d, and a client has asked for it since the API server started (%s). "+
					"Find the client by the annotation k8s.io/removed-release in the audit log, and move it to %s.",
				text.Word(api.GroupVersion().String()), text.Word(requested.Resource.Resource), requested.Removed, inventory.DeprecatedAPIsMetric, successor(kinds.LifecycleOf(api)))})
		}
	}
}

func riskOfUse(u *Upgrade, use *inventory.Use, life kinds.Lifecycle) (_ Risk, found bool) {
	objects := use.First.String()
	if use.Count > 1 {
		objects += " and others"
	}
	risk := Risk{Object: use.First.Key(), Field: "apiVersion", Minor: minor(life.Removed)}
	user, doubt, afterwards := "a file has "+objects+" in it", "", ""
	switch isOld, movedOn := !use.Last.IsZero() && u.Now.Sub(use.Last) > stillInUse, use.MovedOn.After(use.Last); {
	case use.Payload.Name != "":
		risk.Object, user = use.Payload.Key(), fmt.Sprintf("the payload of %s has %s in it", use.Payload, objects)
	case use.Manager == "":
	case isOld && movedOn:
		return Risk{}, false
	default:
		risk.Field, user = "metadata.managedFields", fmt.Sprintf("the client %q has written %s through it", text.Shorten(use.Manager), objects)
		// A write that changes nothing leaves the managed fields as they are.
		afterwards = " Once it is moved, this clears when it changes something in each such object, if only an annotation."
		switch {
		case use.Last.IsZero():
			doubt = " That write has no date."
		case isOld:
			doubt = " That was more than 30 days ago."
		case movedOn:
			doubt = " It has since used a newer version for another object."
		}
	}
	if use.OfGardener || use.Manager == "gardener-resource-manager" {
		doubt = " Gardener may do that itself in the upgrade."
	}
	risk.Unproven = doubt != ""
	risk.Message = fmt.Sprintf("%s %s is removed in Kubernetes 1.%d, and %s. Move it to %s.%s%s", use.API.GroupVersion(), use.API.Kind, life.Removed, user, successor(life), doubt, afterwards)
	return risk, true
}

func successor(life kinds.Lifecycle) string {
	if life.Replacement.Empty() {
		return "a version that stays"
	}
	return life.Replacement.String()
}
