package health

import (
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// A Certificate is unhealthy when it has expired, or is not ready and no issuance is under way. A failed renewal of a
// certificate that is still valid is no fault yet.
func certificate(c *certmanagerv1.Certificate, now time.Time) Status {
	conds := conditionsOf(c.Status.Conditions, func(c certmanagerv1.CertificateCondition) condition {
		converted := newCondition(c.Type, c.Status, c.Reason, c.Message, ptr.Deref(c.LastTransitionTime, metav1.Time{}))
		converted.ObservedGeneration = c.ObservedGeneration
		return converted
	})
	ready, issuing := conds.get("Ready"), conds.get("Issuing")

	switch expiry := c.Status.NotAfter; {
	case expiry != nil && now.After(expiry.Time):
		return is(Unhealthy, "Expired", "expired at %s", expiry.UTC().Format(time.RFC3339)).since(expiry.Time)
	case ready.olderThan(c.Generation):
		return notObserved(c.Generation)
	case !ready.isTrue() && issuing.isTrue():
		return issuing.means(Progressing)
	case !ready.isTrue() && issuing.isFalse():
		return issuing.means(Unhealthy)
	default:
		return ready.decides("the first issuance")
	}
}

func issuer(i *conditioned) Status {
	ready := i.Status.Conditions.get("Ready")
	if ready.olderThan(i.Generation) {
		return notObserved(i.Generation)
	}
	return ready.decides("cert-manager to verify it")
}

func (c condition) olderThan(generation int64) bool {
	return c.ObservedGeneration != 0 && c.ObservedGeneration < generation
}
