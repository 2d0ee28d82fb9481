package registration

import (
	"bytes"
	"context"
	"encoding/pem"
	"slices"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
)

func TestConfigurationsFollowThePolicyAndTheReplicasCAs(t *testing.T) {
	own := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("the leader's")})
	other := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("another replica's")})
	f := controllertest.New(t, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "owner"}})
	r := &reconciler{f.Server, Config{
		Owner: "owner", CABundle: func() []byte { return own },
		Secrets: func(_ context.Context, stored []client.ObjectKey) []client.ObjectKey { return stored },
		Webhooks: func(context.Context, v1alpha1.PolicySpec, []client.ObjectKey) ([]admissionregistrationv1.ValidatingWebhook, []admissionregistrationv1.MutatingWebhook, error) {
			return []admissionregistrationv1.ValidatingWebhook{{Name: "judge"}}, []admissionregistrationv1.MutatingWebhook{{Name: "record"}}, nil
		},
	}}
	key := client.ObjectKey{Name: v1alpha1.ConfigurationName}
	stored := []client.Object{&admissionregistrationv1.ValidatingWebhookConfiguration{}, &admissionregistrationv1.MutatingWebhookConfiguration{}}
	expect := func(when string, writes int, bundle []byte) {
		t.Helper()
		f.Reconcile(r)
		f.ExpectWrites(when, writes)
		for _, obj := range stored {
			f.Must(f.API.Get(t.Context(), key, obj))
			if configs := clientConfigs(obj); len(configs) != 1 || !bytes.Equal(configs[0].CABundle, bundle) || len(obj.GetOwnerReferences()) != 1 {
				t.Errorf("%s: want one owner and one webhook with the bundle %q, got %+v", when, bundle, obj)
			}
		}
	}
	expect("at first", 2, own)
	expect("at rest", 0, own)

	if known, err := PublishCA(t.Context(), f.API, other); known || err != nil {
		t.Errorf("a new CA counts as known: %t, %v", known, err)
	}
	expect("after another replica has added its CA", 0, slices.Concat(own, other))

	for _, obj := range stored {
		obj.SetAnnotations(map[string]string{v1alpha1.AnnotationCAAdded: time.Now().Add(-2 * keepOldCAFor).Format(time.RFC3339)})
		f.Must(f.API.Update(t.Context(), obj))
	}
	expect("when that is long ago", 2, own)

	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	f.Reconcile(r)
	f.Reconcile(r)
	f.ExpectWrites("after two rounds under the kill switch", 2)
	for _, obj := range stored {
		if err := f.API.Get(t.Context(), key, obj); !apierrors.IsNotFound(err) {
			t.Errorf("the %T is not gone: %v", obj, err)
		}
	}
}
