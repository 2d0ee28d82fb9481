package e2e

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector/references"
	gardenermanagedresources "github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/managedresources"
	"github.com/healthgate/healthgate/test/fixture"
)

func (e env) bundle(documents ...string) *managedresources.Bundle {
	e.Helper()
	var manifests managedresources.Manifests
	e.must(manifests.AddRaw("test", []byte(strings.Join(documents, "---\n"))))
	options := managedresources.ForSeed(e.ns)
	if e.inShoot {
		options = managedresources.ForShoot("")
	}
	bundle, err := managedresources.Build(e.key(addon), manifests, options)
	e.must(err)
	return bundle
}

func (e env) apply(want managedresources.Outcome, documents ...string) {
	e.Helper()
	if got, err := managedresources.Apply(e.Context(), e.Client, e.bundle(documents...)); got != want || err != nil {
		e.Fatalf("got %q, %v", got, err)
	}
}

func (e env) within(timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(e.Context(), timeout)
	e.Cleanup(cancel)
	return ctx
}

// expectRunning waits with the library, and then looks once.
func (e env) expectRunning(tag string) {
	e.Helper()
	e.must(managedresources.WaitUntilHealthy(e.within(time.Minute), e.Client, e.key(addon)))
	var api appsv1.Deployment
	e.must(e.target().Client.Get(e.Context(), e.key("api"), &api))
	if image := api.Spec.Template.Spec.Containers[0].Image; image != "registry.example/api:"+tag {
		e.Fatalf("it runs %s", image)
	}
}

func (e env) payloadSecrets() []string {
	e.Helper()
	return slices.DeleteFunc(strings.Fields(e.kubectl(0, "", "get", "secrets", "-o", "name")), func(name string) bool { return name == "secret/gardener-internal" })
}

func (e env) expectGone() {
	e.Helper()
	e.must(managedresources.WaitUntilDeleted(e.within(time.Minute), e.Client, e.key(addon)))
	if err := e.target().Client.Get(e.Context(), e.key("api"), &appsv1.Deployment{}); !apierrors.IsNotFound(err) {
		e.Errorf("the Deployment: got %v", err)
	}
}

func (e env) waitError(err error) *managedresources.WaitError {
	e.Helper()
	var failure *managedresources.WaitError
	if !errors.As(err, &failure) {
		e.Fatalf("got %v", err)
	}
	return failure
}

func TestTheResourceManagerAppliesUpdatesAndDeletesWhatTheLibraryWrites(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	for _, target := range []string{"seed", "shoot"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			e := shared.in(t)
			if target == "shoot" {
				e = e.forShoot()
			}
			// Noise does not compress, so this is over 1 MiB even when packed.
			var big []string
			noise, random := make([]byte, 400_000), rand.NewChaCha8([32]byte{})
			for i := range 4 {
				_, _ = random.Read(noise)
				big = append(big, manifest("v1", "ConfigMap", e.ns, fmt.Sprint("big-", i), "binaryData: {a: "+base64.StdEncoding.EncodeToString(noise)+"}"))
			}

			e.apply(managedresources.Created, append(big, e.deployment("api", "1"))...)
			e.expectRunning("1")
			if mr := e.managedResource(); len(mr.Spec.SecretRefs) < 2 || len(mr.Status.Resources) != 5 {
				t.Errorf("got %v with %d objects", mr.Spec.SecretRefs, len(mr.Status.Resources))
			}
			e.apply(managedresources.Updated, e.deployment("api", "2"))
			e.expectRunning("2")
			if err := e.target().Client.Get(t.Context(), e.key("big-0"), &corev1.ConfigMap{}); !apierrors.IsNotFound(err) {
				t.Errorf("a dropped object: got %v", err)
			}

			for range 2 {
				e.must(managedresources.Delete(t.Context(), e.Client, e.key(addon)))
				e.expectGone()
			}
			if left := e.payloadSecrets(); len(left) > 0 {
				t.Errorf("%v are left", left)
			}
		})
	}
}

func TestTheSameContentCausesNoWriteAndADenialHarmsNothing(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.apply(managedresources.Created, e.deployment("api", "1"))
	e.expectRunning("1")

	// Any write of this user's would fail.
	e.kubectl(0, "", "create", "role", "reader", "--verb=get", "--resource=secrets,managedresources")
	e.kubectl(0, "", "create", "rolebinding", "reader", "--role=reader", "--user=reader")
	e.expectText(e.kubectl(0, e.deployment("api", "1"), "healthgate", "apply", addon, "-f", "-", "--as=reader"), "unchanged")

	before := e.managedResource().Spec
	if _, err := managedresources.Apply(t.Context(), e.Client, e.bundle(strings.ReplaceAll(e.deployment("api", "2"), "app: api", "app: b"))); !apierrors.IsForbidden(err) {
		t.Fatalf("got %v", err)
	}
	if diff := cmp.Diff(before, e.managedResource().Spec); diff != "" {
		t.Error(diff)
	}
	e.expectRunning("1")
}

func TestGardenersLibraryAndOursTakeOverFromEachOther(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{})
	theirs := func(e env, tag string) {
		e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			data := map[string][]byte{"data.yaml": []byte(e.deployment("api", tag))}
			if e.inShoot {
				return gardenermanagedresources.CreateForShoot(e.Context(), e.Client, e.ns, addon, "gardener", false, data)
			}
			return gardenermanagedresources.CreateForSeed(e.Context(), e.Client, e.ns, addon, false, data)
		}))
		e.expectRunning(tag)
	}
	ours := func(e env, tag string) {
		replaced := fixture.ManagedResource(e.ns, addon)
		e.must(client.IgnoreNotFound(e.Client.Get(e.Context(), e.key(addon), replaced)))
		_, err := managedresources.Apply(e.Context(), e.Client, e.bundle(e.deployment("api", tag)))
		e.must(err)
		e.expectRunning(tag)
		// Gardener's garbage collector spares exactly what these annotations name. The replaced payload stays for a rollback.
		mr := e.managedResource()
		expected := mr.DeepCopy()
		expected.Spec.SecretRefs = append(expected.Spec.SecretRefs, replaced.Spec.SecretRefs...)
		e.must(references.InjectAnnotations(expected))
		if diff := cmp.Diff(expected.Annotations, mr.Annotations); diff != "" {
			e.Error(diff)
		}
	}
	ourDelete := func(e env) error { return managedresources.Delete(e.Context(), e.Client, e.key(addon)) }
	theirDelete := func(e env) error { return gardenermanagedresources.Delete(e.Context(), e.Client, e.ns, addon, true) }

	for name, c := range map[string]struct {
		writers []func(env, string)
		remove  func(env) error
	}{
		"we update theirs": {[]func(env, string){theirs, ours}, theirDelete},
		"they update ours": {[]func(env, string){ours, theirs}, ourDelete},
		"we delete theirs": {[]func(env, string){theirs}, ourDelete},
		"they delete ours": {[]func(env, string){ours}, theirDelete},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := shared.in(t).forShoot()
			for i, write := range c.writers {
				write(e, fmt.Sprint(i))
				if mr := e.managedResource(); mr.Labels["origin"] != "gardener" || mr.Spec.InjectLabels["shoot.gardener.cloud/no-cleanup"] != "true" {
					t.Errorf("the conventions differ: %+v", mr)
				}
			}
			current := "secret/" + e.managedResource().Spec.SecretRefs[0].Name
			e.must(c.remove(e))
			e.expectGone()
			if slices.Contains(e.payloadSecrets(), current) {
				t.Errorf("%s is left", current)
			}
		})
	}
	garden := shared.in(t)
	garden.ns = "garden"
	theirs(garden, "1")
	if diff := cmp.Diff(garden.managedResource().Labels, managedresources.ForSeed("garden").Labels); diff != "" || len(managedresources.ForSeed(shared.ns).Labels) > 0 {
		t.Error(diff)
	}
	garden.must(ourDelete(garden))
}

func TestDeleteSparesASharedSecretAndCanKeepObjects(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.apply(managedresources.Created, e.deployment("api", "1"))
	e.expectRunning("1")
	other := fixture.ManagedResource(e.ns, "other", e.managedResource().Spec.SecretRefs[0].Name)
	other.Spec.Class = new("other")
	e.must(e.Client.Create(t.Context(), other))

	e.expectText(e.kubectl(0, "", "healthgate", "delete", addon, "--keep-objects", "--wait"), "deleted")
	e.kubectl(0, "", "get", "deployment/api", "secret/"+other.Spec.SecretRefs[0].Name)
	e.expectText(e.kubectl(0, "", "healthgate", "delete", addon), "absent")
}

func TestAWaitEndsWithTheRealCause(t *testing.T) {
	shared := onShared(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit})
	t.Run("an invalid object", func(t *testing.T) {
		t.Parallel()
		e := shared.in(t)
		for document, field := range map[string]string{
			service(e.ns, "api", "{ports: [{port: 70000}]}"): "spec.ports[0].port",
			service(e.ns, "api", "{ports: [{port: high}]}"):  "spec.ports[0].port has a value of the wrong type",
		} {
			_, err := managedresources.Apply(t.Context(), e.Client, e.bundle(document))
			e.must(err)
			failure := e.waitError(managedresources.WaitUntilHealthy(e.within(time.Minute), e.Client, e.key(addon)))
			if e.expectText(failure.Cause, `Service "api"`, field); failure.Unwrap() != nil || !slices.Equal(failure.Codes(), []gardencorev1beta1.ErrorCode{"ERR_CONFIGURATION_PROBLEM"}) {
				t.Errorf("got %v", failure)
			}
			// The error of the last payload must not end the wait for the next.
			e.awaitCondition("ResourcesApplied", "False")
			e.apply(managedresources.Updated, e.deployment("api", "1"))
			e.expectRunning("1")
		}
	})
	t.Run("an unhealthy object", func(t *testing.T) {
		t.Parallel()
		e := shared.in(t)
		e.apply(managedresources.Created, e.deployment("api", "broken"))
		e.awaitCondition("ResourcesHealthy", "False")
		err := managedresources.WaitUntilHealthy(e.within(3*time.Second), e.Client, e.key(addon))
		if e.expectText(e.waitError(err).Cause, "Deployment", "/api"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a Secret edited in place", func(t *testing.T) {
		t.Parallel()
		e := shared.in(t)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "mutable"}}
		e.must(errors.Join(e.Client.Create(t.Context(), secret), e.Client.Create(t.Context(), fixture.ManagedResource(e.ns, addon, secret.Name))))
		for _, tag := range []string{"1", "2", "3"} {
			secret.Data = map[string][]byte{"a": []byte(e.deployment("api", tag) + "---\n" + e.deployment("web", "1"))}
			e.must(e.Client.Update(t.Context(), secret))
			e.expectRunning(tag)
		}
	})
	t.Run("a payload that cannot be read", func(t *testing.T) {
		t.Parallel()
		e := shared.in(t)
		e.apply(managedresources.Created, e.deployment("api", "1"))
		e.expectRunning("1")
		// More reads fail than a ManagedResource at rest has events.
		failures := 5
		e.must(managedresources.WaitUntilHealthy(e.within(20*time.Second), interceptor.NewClient(e.Client, interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
				if failures--; failures >= 0 {
					return apierrors.NewServiceUnavailable("away for a moment")
				}
				return c.Get(ctx, key, obj, opts...)
			},
		}), e.key(addon)))

		e.kubectl(0, "", "create", "role", "watcher", "--verb=get,list,watch", "--resource=managedresources")
		e.kubectl(0, "", "create", "rolebinding", "watcher", "--role=watcher", "--user=watcher")
		output := e.kubectl(1, "", "healthgate", "wait", addon, "--as=watcher", "--timeout=1m")
		if e.expectText(output, "reading its payload", "forbidden"); strings.Contains(output, "gave up waiting") {
			t.Error("it sat out a refusal")
		}
	})
	t.Run("a finalizer", func(t *testing.T) {
		t.Parallel()
		e := shared.in(t)
		e.apply(managedresources.Created, e.deployment("api", "1"), manifest("v1", "ConfigMap", e.ns, "stuck", "  finalizers: [example.com/hold]"))
		e.expectRunning("1")
		e.patch(e.managedResource(), `{"metadata":{"labels":{"group":"a"}}}`)
		selector := labels.SelectorFromSet(labels.Set{"group": "a"})
		e.must(managedresources.Delete(t.Context(), e.Client, e.key(addon)))
		e.awaitCondition("ResourcesApplied", "Progressing", "stuck")
		e.expectText(e.waitError(managedresources.WaitUntilListDeleted(e.within(2*time.Second), e.Client, e.ns, selector)).Cause, "ConfigMap/"+e.ns+"/stuck")
		e.expectText(e.kubectl(1, "", "healthgate", "wait", addon, "--for=deleted", "--timeout=2s"), "ConfigMap/stuck: Progressing", "example.com/hold", "/stuck\" is still pending")

		e.kubectl(0, "", "patch", "configmap/stuck", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		e.must(managedresources.WaitUntilListDeleted(e.within(time.Minute), e.Client, e.ns, selector))
		e.kubectl(1, "", "get", "mr/addon")
	})
}
