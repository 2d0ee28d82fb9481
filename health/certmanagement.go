package health

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// certManagementObject reads a Certificate or Issuer of Gardener's cert-management.
type certManagementObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		State              string     `json:"state"`
		Message            string     `json:"message"`
		Conditions         conditions `json:"conditions"`
	} `json:"status"`
}

// Either is unhealthy in the state Error or Revoked. An issuance or renewal is Progressing, although it turns Ready False.
func certManagement(c *certManagementObject) Status {
	state, ready := c.Status.State, c.Status.Conditions.get("Ready")
	switch {
	case c.Status.ObservedGeneration < c.Generation:
		return notObserved(c.Generation)
	case state == "Error", state == "Revoked":
		return ready.dates(is(Unhealthy, state, "is in state %s: %s", state, cmp.Or(c.Status.Message, "no reason is given")))
	case state != "Ready":
		return ready.dates(is(Progressing, "Pending", "waiting for cert-management"))
	case ready.absent():
		return is(Healthy, "Ready", "is ready")
	default:
		return ready.decides("cert-management")
	}
}
