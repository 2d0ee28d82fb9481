package policy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
)

func TestAReplicaThatStartsWithoutAPolicyFollowsTheBackup(t *testing.T) {
	f, _ := withABadRelease(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn})
	f.ExpectWrites("for the status", 1)
	b := backup{f.Server, "own"}
	restart := func() {
		f.Policies = &policy.Source{Reader: f.Cache}
		f.Must(b.load(t.Context()))
	}
	restart()
	f.Reconcile(b)
	f.ExpectEvents("PolicyNotBackedUp", 1)

	f.Must(f.API.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: backupName}, Data: map[string]string{backupKey: "{broken"},
	}))
	restart()
	f.Reconcile(b)
	stored := f.Policy()
	stored.Status.Releases = append(stored.Status.Releases, v1alpha1.ReleaseRecord{Name: "b", Verdict: v1alpha1.ReleaseUnproven})
	f.Must(f.API.Status().Update(t.Context(), stored))
	f.Reconcile(b)
	f.ExpectWrites("while only the status changes", 1)

	f.Must(f.API.Delete(t.Context(), stored))
	restart()
	if current, err := f.Policies.Current(t.Context()); err != nil || current.Mode != v1alpha1.ModeWarn {
		t.Errorf("after a restart the policy is %+v: %v", current, err)
	}
}
