package health

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// gatewayObject reads any kind of the Gateway API. A route reports for each parent, and a policy for each ancestor.
type gatewayObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions conditions    `json:"conditions"`
		Listeners  []gatewayPart `json:"listeners"`
		Parents    []gatewayPart `json:"parents"`
		Ancestors  []gatewayPart `json:"ancestors"`
	} `json:"status"`
}

type gatewayPart struct {
	Conditions conditions `json:"conditions"`
}

func (p gatewayPart) olderThan(generation int64) bool {
	return !slices.ContainsFunc(p.Conditions, func(c condition) bool { return !c.olderThan(generation) })
}

// An object of the Gateway API is unhealthy when it, or a listener of it, is not accepted, not programmed, in conflict
// or partly invalid, or has a reference that does not resolve.
func gatewayAPI(g *gatewayObject, now time.Time) Status {
	statuses := gatewayConditions(g.Status.Conditions, g.Generation, now)
	for _, parts := range []struct {
		field string
		list  []gatewayPart
	}{{"listeners", g.Status.Listeners}, {"parents", g.Status.Parents}, {"ancestors", g.Status.Ancestors}} {
		// A controller may leave the entry of a former parent behind for good.
		someAreCurrent := slices.ContainsFunc(parts.list, func(p gatewayPart) bool { return !p.olderThan(g.Generation) })
		for i, part := range parts.list {
			if someAreCurrent && part.olderThan(g.Generation) {
				continue
			}
			for _, status := range gatewayConditions(part.Conditions, g.Generation, now) {
				status.Message = fmt.Sprintf("in status.%s[%d], %s", parts.field, i, status.Message)
				statuses = append(statuses, status)
			}
		}
	}
	if len(statuses) == 0 {
		return is(Progressing, "Pending", "waiting for a controller to accept it")
	}
	return worstOf(statuses...)
}

func gatewayConditions(conds conditions, generation int64, now time.Time) (statuses []Status) {
	for _, c := range conds {
		wantsTrue := slices.Contains([]string{"Accepted", "Programmed", "ResolvedRefs"}, c.Type)
		wantsFalse := c.Type == "Conflicted" || c.Type == "PartiallyInvalid"
		switch {
		case !wantsTrue && !wantsFalse:
		case c.olderThan(generation):
			statuses = append(statuses, notObserved(generation))
		case wantsTrue && c.isTrue(), wantsFalse && c.isFalse():
			statuses = append(statuses, c.means(Healthy))
		case !c.isTrue() && !c.isFalse(), slices.Contains([]string{"Pending", "Waiting", "NotReconciled"}, c.Reason):
			// The CRDs set these as defaults, dated 1970.
			statuses = append(statuses, c.means(Progressing).since(time.Time{}))
		case c.Reason == "AddressNotAssigned", c.Reason == "NoResources":
			// A new Gateway says so until its load balancer and pods are up.
			statuses = append(statuses, c.means(Unhealthy).afterPatience(now))
		default:
			statuses = append(statuses, c.means(Unhealthy))
		}
	}
	return statuses
}
