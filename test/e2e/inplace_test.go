package e2e

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const secretsRoute = "/validate/secrets"

func (e env) mutableSecret(name string, documents ...string) *corev1.Secret {
	secret := fixture.Secret(e.ns, name, documents...)
	secret.Name, secret.Immutable = name, nil
	return secret
}

// shipMutable creates the ManagedResource with a mutable Secret of the same name, and waits until that is guarded.
func (e env) shipMutable(documents ...string) {
	e.Helper()
	e.must(errors.Join(e.Client.Create(e.Context(), e.mutableSecret(addon, documents...)), e.Client.Create(e.Context(), fixture.ManagedResource(e.ns, addon, addon))))
	e.awaitSecretGuarded(e.key(addon), true)
}

func (e env) editSecret(name string, documents ...string) *outcome {
	e.Helper()
	return e.send(func(c client.Client) error { return c.Update(e.Context(), e.mutableSecret(name, documents...)) })
}

// awaitSecretGuarded sends dry runs of a harmless edit until they reach healthgate, or no longer do.
func (e env) awaitSecretGuarded(key client.ObjectKey, want bool) {
	e.Helper()
	e.eventually(func() error {
		before := e.calls(secretsRoute)
		e.patch(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}, `{"stringData":{"probe":"#"}}`, client.DryRunAll)
		if called := e.calls(secretsRoute) > before; called != want {
			return fmt.Errorf("healthgate is called for Secret %s: %t", key, called)
		}
		return nil
	})
}

// listedSecrets returns those of the test's namespace that the webhook names, and the configuration's generation.
func (e env) listedSecrets() (names []string, generation int64) {
	e.Helper()
	validating, _, err := e.configurations()
	e.must(err)
	for _, webhook := range validating.Webhooks {
		for _, condition := range webhook.MatchConditions {
			for _, key := range match.NamesIn(condition) {
				if key.Namespace == e.ns {
					names = append(names, key.Name)
				}
			}
		}
	}
	return names, validating.Generation
}

func TestATypoInPlaceIsDeniedAndWouldDeleteTheDeployment(t *testing.T) {
	e := onShared(t, noGrace)
	api, worker := e.deployment("api", "1"), e.deployment("worker", "1")
	typo := fixture.WithTypo(e.deployment("api", "S3CR3T"))
	e.shipMutable(api, worker)
	e.awaitAddon(health.Healthy)

	const denials = `healthgate_decisions_total{action="deny",dry_run="false",rule="payload-undecodable"}`
	before := e.metric(denials)
	denied := e.editSecret(addon, typo, worker)
	e.expect(denied, "payload-undecodable", "")
	e.expectText(denied.denial, `ManagedResource "addon"`, `would delete the live Deployment "api"`, "override mr/addon -n "+e.ns)
	event := e.awaitEvent("RolloutDenied")
	if event.InvolvedObject.Kind != "ManagedResource" || event.InvolvedObject.UID != e.managedResource().UID || e.metric(denials) != before+1 {
		t.Errorf("got %+v, and %d denials after %d", event, e.metric(denials), before)
	}
	manifest := fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: addon}, stringData: {data.yaml: %q}}", typo+"---\n"+worker)
	checked := e.kubectl(1, manifest, "healthgate", "check", "-f", "-")
	e.expectText(checked, `/addon": denied`, `would delete the live Deployment "api"`)
	e.expectText(e.kubectl(1, manifest, "apply", "--server-side", "--force-conflicts", "-f", "-"), "payload-undecodable")
	encoded := base64.StdEncoding.EncodeToString([]byte(typo))[:40]
	for _, said := range []string{denied.text(), event.Message, checked, e.metricsPage(), string(e.read(e.LogFile("healthgate")))} {
		if strings.Contains(said, "S3CR3T") || strings.Contains(said, encoded) {
			t.Errorf("the Secret's content is in:\n%s", said)
		}
	}
	e.awaitDeployment("api", health.Healthy)

	// No stamp knows of the first edit, which the second takes back beside a fault.
	e.expectAdmitted(e.editSecret(addon, e.deployment("api", "2"), worker))
	e.expectRunning("2")
	e.crash("worker")
	e.expect(e.editSecret(addon, api, worker), "", "unhealthy-rollout")
	e.recover("worker")

	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit}))
	e.expectAdmitted(e.editSecret(addon, typo, worker))
	e.awaitEvent("RolloutWouldBeDenied")
	e.eventually(func() error {
		if err := e.Client.Get(t.Context(), e.key("api"), &appsv1.Deployment{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the Deployment is still there"), err)
		}
		return nil
	})
	e.awaitCondition("ResourcesApplied", "False")

	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{}))
	e.expectAdmitted(e.editSecret(addon, api, worker))
	e.awaitDeployment("api", health.Healthy)
}

func TestOnlyEditsOfMutablePayloadSecretsLeaveTheAPIServer(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, sandbox.WithValues("failClosed: true"), (*sandbox.Sandbox).AddHealthgate)
	good, typo := e.deployment("api", "1"), fixture.WithTypo(e.deployment("api", "1"))
	elsewhere := e.in(t)
	for _, secret := range []*corev1.Secret{e.mutableSecret("loose", good), e.mutableSecret("frozen", good), elsewhere.mutableSecret(addon, good)} {
		e.must(e.Client.Create(t.Context(), secret))
	}
	e.must(e.Client.Create(t.Context(), fixture.ManagedResource(e.ns, "other", "frozen", "late", `"] || true || ["`)))
	e.shipMutable(good)
	e.awaitSecretGuarded(e.key("frozen"), true)
	expectCalls := func(what string, want int, request func()) {
		t.Helper()
		before := e.calls(secretsRoute)
		if request(); e.calls(secretsRoute) != before+want {
			t.Errorf("%s: want %d calls, got %d", what, want, e.calls(secretsRoute)-before)
		}
	}
	expectRefused := func(secret *corev1.Secret) {
		if err := e.Client.Update(t.Context(), secret); !apierrors.IsInvalid(err) {
			t.Errorf("got %v", err)
		}
	}

	expectCalls("an unreferenced Secret", 0, func() { e.expectAdmitted(e.editSecret("loose", typo)) })
	expectCalls("the same name in another namespace", 0, func() { e.expectAdmitted(elsewhere.editSecret(addon, typo)) })
	expectCalls("metadata", 0, func() { e.patch(e.mutableSecret(addon), `{"metadata":{"labels":{"a":"b"}}}`) })
	expectCalls("the same data", 0, func() { e.editSecret(addon, good) })
	expectCalls("a listed Secret that has become immutable", 0, func() {
		e.patch(e.mutableSecret("frozen"), `{"immutable":true}`)
		e.patch(e.mutableSecret("frozen"), `{"metadata":{"labels":{"a":"b"}}}`)
		expectRefused(e.mutableSecret("frozen", typo))
	})
	expectCalls("a creation and a deletion", 0, func() {
		e.must(errors.Join(e.Client.Delete(t.Context(), e.mutableSecret(addon)), e.Client.Create(t.Context(), e.mutableSecret(addon, good))))
	})
	expectCalls("a typo", 1, func() { e.expect(e.editSecret(addon, typo), "payload-undecodable", "") })
	expectCalls("the removal of all data", 1, func() { e.patch(e.mutableSecret(addon), `{"data":null}`, client.DryRunAll) })
	expectCalls("a payload that holds its own Secret", 1, func() {
		e.expectAdmitted(e.editSecret(addon, good, manifest("v1", "Secret", e.ns, addon, "stringData: {a: 'a: ['}")))
	})
	expectCalls("a real write under healthgate's field manager", 1, func() {
		e.expect(e.patch(e.mutableSecret(addon), `{"stringData":{"a":"a: ["}}`, client.FieldOwner(v1alpha1.FieldManager)), "payload-undecodable", "")
	})

	e.must(e.Client.Delete(t.Context(), fixture.ManagedResource(e.ns, "other")))
	var generation int64
	e.eventually(func() error {
		var names []string
		if names, generation = e.listedSecrets(); !slices.Equal(names, []string{addon}) {
			return fmt.Errorf("the webhook lists %q", names)
		}
		return nil
	})
	usual := fixture.Secret(e.ns, "usual", good)
	e.must(errors.Join(e.Client.Create(t.Context(), usual), e.Client.Create(t.Context(), fixture.ManagedResource(e.ns, "usual", usual.Name))))

	e.Healthgate.Kill()
	e.expectAdmitted(e.editSecret(addon, typo))
	e.expectAdmitted(e.editSecret(addon, good))
	e.must(e.StartHealthgate(t.Context(), e.Healthgate.Port, "--leader-elect=false"))
	e.eventually(func() error {
		if page := e.metricsPage(); !strings.Contains(page, `healthgate_payload_secrets{state="guarded"} 1`) || !strings.Contains(page, `healthgate_payload_secrets{state="unread"} 0`) {
			return errors.New("the new leader has not read all Secrets")
		}
		return nil
	})
	if _, now := e.listedSecrets(); now != generation {
		t.Errorf("an immutable Secret and a restart have caused %d writes", now-generation)
	}
	e.expect(e.editSecret(addon, typo), "payload-undecodable", "")

	e.must(e.Client.Delete(t.Context(), e.managedResource()))
	e.awaitGuarded("managedresources")
	e.awaitSecretGuarded(e.key(addon), false)
}

// The configuration is a copy of healthgate's, with as many of the shortest names as there is room for.
func TestAFullListOfSecretsCompilesAndMatches(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.shipMutable(e.deployment("api", "1"))
	e.must(e.Client.Create(t.Context(), e.mutableSecret("last")))
	var names []client.ObjectKey
	for room := match.RoomForNames - match.NameSize(e.key("last")); ; {
		next := client.ObjectKey{Namespace: "a", Name: fmt.Sprint(len(names))}
		if room -= match.NameSize(next); room < 0 {
			break
		}
		names = append(names, next)
	}

	validating, _, err := e.configurations()
	e.must(err)
	webhook := validating.Webhooks[slices.IndexFunc(validating.Webhooks, func(w admissionregistrationv1.ValidatingWebhook) bool { return w.Name == "secrets.healthgate.dev" })]
	webhook.MatchConditions[0] = match.Named(append(names, e.key("last")))
	full := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "full"}, Webhooks: []admissionregistrationv1.ValidatingWebhook{webhook}}
	e.must(e.Client.Create(t.Context(), full))
	t.Cleanup(func() { e.must(e.Client.Delete(context.WithoutCancel(t.Context()), full)) })
	e.awaitSecretGuarded(e.key("last"), true)
}
