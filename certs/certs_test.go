package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

var key = client.ObjectKey{Namespace: "healthgate-system", Name: "certs"}

const host = "healthgate.healthgate-system.svc"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, c client.Client, hosts ...string) *Keeper {
	t.Helper()
	k, err := NewKeeper(t.Context(), c, key, hosts)
	must(t, err)
	return k
}

func stored(t *testing.T, c client.Client) *corev1.Secret {
	t.Helper()
	var secret corev1.Secret
	must(t, c.Get(t.Context(), key, &secret))
	return &secret
}

// verify checks the keeper's certificate as a client with that bundle would.
func verify(t *testing.T, k *Keeper, bundle []byte, name string) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	cert, err := k.GetCertificate(nil)
	must(t, err)
	_, err = cert.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: k.now()})
	must(t, err)
}

func TestARestartWritesNothing(t *testing.T) {
	c := fake.NewFakeClient()
	first := start(t, c, host)
	version := stored(t, c).ResourceVersion
	verify(t, start(t, c, host), first.CABundle(), host)
	if stored(t, c).ResourceVersion != version {
		t.Error("the Secret was written again")
	}
}

func TestTheLoserOfARaceTakesTheWinnersCA(t *testing.T) {
	c := fake.NewFakeClient()
	var winner *Keeper
	loser := start(t, interceptor.NewClient(c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			winner = start(t, c, host)
			return c.Create(ctx, obj, opts...)
		},
	}), host)
	verify(t, loser, winner.CABundle(), host)
}

func TestANewAddressKeepsTheCAAndTheOldAddress(t *testing.T) {
	c := fake.NewFakeClient()
	bundle := start(t, c, host).CABundle()
	k := start(t, c, "127.0.0.1")
	verify(t, k, bundle, "127.0.0.1")
	verify(t, k, bundle, host)
}

func TestADeletedOrDamagedSecretGetsItsCABack(t *testing.T) {
	c := fake.NewFakeClient()
	k := start(t, c, host)
	bundle := k.CABundle()

	must(t, c.Delete(t.Context(), stored(t, c)))
	must(t, k.sync(t.Context()))
	for _, damaged := range []string{keyCAKey, keyCABundle, corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
		secret := stored(t, c)
		secret.Data[damaged], secret.Data["note"] = []byte("damaged"), []byte("not ours")
		must(t, c.Update(t.Context(), secret))
		must(t, k.sync(t.Context()))
		verify(t, start(t, c, host), bundle, host)
		if stored(t, c).Data["note"] == nil {
			t.Error("a foreign key was lost")
		}
	}
}

func TestLastMonthsBundleIsAlwaysGoodEnough(t *testing.T) {
	k := start(t, fake.NewFakeClient(), host)
	first, now := k.CABundle(), time.Now()
	k.now = func() time.Time { return now }
	for range 25 * 12 {
		bundle := k.CABundle()
		now = now.AddDate(0, 1, 0)
		verify(t, k, bundle, host)
		must(t, k.sync(t.Context()))
		verify(t, k, bundle, host)
	}
	if bytes.Contains(k.CABundle(), first) {
		t.Error("the first CA is still in the bundle after 25 years")
	}
}
