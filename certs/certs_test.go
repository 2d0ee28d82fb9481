package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

var key = client.ObjectKey{Namespace: "healthgate-system", Name: "certs"}

const host = "healthgate.healthgate-system.svc"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replica is a keeper of built-in certificates, whose clients learn of a CA at once.
type replica struct {
	*Keeper
	*secretSource
}

func start(t *testing.T, c client.Client, hosts ...string) replica {
	t.Helper()
	source := &secretSource{client: c, key: key, hosts: hosts, now: time.Now}
	k, err := NewKeeper(t.Context(), source.load, func(context.Context, []byte) (bool, error) { return true, nil })
	must(t, err)
	return replica{k, source}
}

func (k replica) follow(t *testing.T) {
	t.Helper()
	_, err := k.sync(t.Context())
	must(t, err)
}

func stored(t *testing.T, c client.Client) *corev1.Secret {
	t.Helper()
	var secret corev1.Secret
	must(t, c.Get(t.Context(), key, &secret))
	return &secret
}

// verify checks the keeper's certificate as a client with that bundle would.
func verify(t *testing.T, k replica, bundle []byte, name string) {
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
	var winner replica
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
	k.follow(t)
	for _, damaged := range []string{keyCAKey, keyCABundle, corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
		secret := stored(t, c)
		secret.Data[damaged], secret.Data["note"] = []byte("damaged"), []byte("not ours")
		must(t, c.Update(t.Context(), secret))
		k.follow(t)
		verify(t, start(t, c, host), bundle, host)
		if stored(t, c).Data["note"] == nil {
			t.Error("a foreign key was lost")
		}
	}
}

func TestANewCAIsServedOnlyOnceItIsKnown(t *testing.T) {
	c := fake.NewFakeClient()
	k := start(t, c, host)
	old, known := k.CABundle(), false
	var published []byte
	k.publish = func(_ context.Context, bundle []byte) (bool, error) {
		published = bundle
		return known, nil
	}
	secret := stored(t, c)
	secret.Annotations = map[string]string{v1alpha1.AnnotationRotate: "ca"}
	must(t, c.Update(t.Context(), secret))

	k.follow(t)
	verify(t, k, old, host)
	verify(t, k, published, host)
	both := published

	known = true
	k.follow(t)
	verify(t, k, both, host)
	if secret = stored(t, c); bytes.Contains(k.CABundle(), old) || !bytes.Equal(k.CABundle(), secret.Data[keyCABundle]) || len(secret.Annotations) > 0 {
		t.Errorf("the old CA or the request is still there: %v", secret.Annotations)
	}
}

func TestBadFilesAreNamedAndTheLastGoodOnesStay(t *testing.T) {
	dir, good := t.TempDir(), start(t, fake.NewFakeClient(), host)
	write := func(files map[string][]byte) {
		for name, content := range files {
			must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	write(good.last.data())
	good.source = InFolder(dir, host)
	good.follow(t)
	if left := time.Until(good.Expiry()); left < servingLifetime-time.Hour || left > servingLifetime {
		t.Errorf("it ends in %s", left)
	}

	other := start(t, fake.NewFakeClient(), "other.example").last
	for want, files := range map[string]map[string][]byte{
		"does not match":       {corev1.TLSPrivateKeyKey: other.key},
		"unknown authority":    {keyCABundle: other.caBundle},
		"holds no certificate": {keyCABundle: nil},
		"not " + host:          other.data(),
	} {
		write(good.last.data())
		write(files)
		if _, err := good.sync(t.Context()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("want %q, got %v", want, err)
		}
		verify(t, good, good.last.caBundle, host)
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
		k.follow(t)
		verify(t, k, bundle, host)
	}
	if bytes.Contains(k.CABundle(), first) {
		t.Error("the first CA is still in the bundle after 25 years")
	}
}
