package controller_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/rollout"
)

func replica(c client.Client) controller.StampKey {
	return controller.StampKey{Client: c, Namespace: "system", Signer: rollout.NewSigner(nil)}
}

func keySecret(key []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "healthgate-stamp-key"}, Data: map[string][]byte{"key": key}}
}

func expectAfterSync(t *testing.T, when string, k controller.StampKey, key []byte, failing float64) {
	t.Helper()
	k.Sync(t.Context())
	if got := testutil.ToFloat64(metrics.StampKeyFailing); !bytes.Equal(k.Signer.Key(), key) || got != failing {
		t.Errorf("%s: want the key %x and the metric %v, got %x and %v", when, key, failing, k.Signer.Key(), got)
	}
}

func TestReplicasShareOneKeyWhateverBecomesOfItsSecret(t *testing.T) {
	f := controllertest.New(t)
	first := replica(f.Direct)
	first.Sync(t.Context())
	key := first.Signer.Key()
	if len(key) != 32 || bytes.Equal(key, make([]byte, 32)) {
		t.Fatalf("the key is %x", key)
	}
	expectAfterSync(t, "a second replica", replica(f.Direct), key, 0)
	expectAfterSync(t, "at rest", first, key, 0)
	f.ExpectWrites("so far", 1)

	f.Must(f.API.Update(t.Context(), keySecret([]byte("short"))))
	expectAfterSync(t, "damaged", first, key, 1)
	expectAfterSync(t, "started while it is damaged", replica(f.Direct), nil, 1)

	f.Must(f.API.Delete(t.Context(), keySecret(nil)))
	expectAfterSync(t, "deleted", first, key, 0)
	expectAfterSync(t, "started after it is restored", replica(f.Direct), key, 0)

	other := bytes.Repeat([]byte("x"), 32)
	f.Must(f.API.Update(t.Context(), keySecret(other)))
	expectAfterSync(t, "replaced", first, other, 0)
}

func TestAReplicaThatLosesTheRaceTakesTheWinnersKey(t *testing.T) {
	winner := bytes.Repeat([]byte("w"), 32)
	loser := replica(interceptor.NewClient(controllertest.New(t).API.(client.WithWatch), interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.CreateOption) error {
			if err := c.Create(ctx, keySecret(winner)); err != nil {
				t.Fatal(err)
			}
			return c.Create(ctx, obj)
		},
	}))
	expectAfterSync(t, "beaten", loser, winner, 0)
}

func TestAKeyThatCouldNotBeStoredIsNotUsed(t *testing.T) {
	refused := replica(interceptor.NewClient(controllertest.New(t).API.(client.WithWatch), interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
			return errors.New("forbidden")
		},
	}))
	expectAfterSync(t, "refused", refused, nil, 1)
}
