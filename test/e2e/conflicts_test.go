package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// slowApplies stops the resource manager in mid-apply, between its read of a ManagedResource and its write of the status.
type slowApplies struct {
	// held has the namespaces in which an apply has been stopped.
	held    sync.Map
	release func()
}

// holdApplies registers a webhook that keeps each write of a ConfigMap "slow" waiting, unless its version is "bad".
func (e env) holdApplies() *slowApplies {
	e.Helper()
	released := make(chan struct{})
	applies := &slowApplies{release: sync.OnceFunc(func() { close(released) })}
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, r admission.Request) admission.Response {
		if *r.DryRun {
			return admission.Allowed("").WithWarnings("the apply would be held")
		}
		applies.held.Store(r.Namespace, true)
		<-released
		return admission.Allowed("")
	})})
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "slow.example.com",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
			MatchConditions: []admissionregistrationv1.MatchCondition{
				{Name: "slow", Expression: `object.metadata.name == "slow" && object.?data.?version.orValue("") != "bad"`},
			},
			SideEffects: new(admissionregistrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)), AdmissionReviewVersions: []string{"v1"},
		}},
	}
	e.must(e.Client.Create(e.Context(), configuration))
	e.Cleanup(func() {
		applies.release()
		defer server.Close()
		e.must(e.Client.Delete(context.WithoutCancel(e.Context()), configuration))
	})
	e.eventually(func() error {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "slow"}}
		if o := e.send(func(c client.Client) error { return c.Create(e.Context(), probe, client.DryRunAll) }); len(o.warnings) == 0 {
			return errors.New("the API server does not call the webhook yet")
		}
		return nil
	})
	return applies
}

// conflictsSince reads the resource manager's log from an offset, and counts the conflicts that it has met in the
// namespace before it finished an apply.
func (e env) conflictsSince(offset int) (conflicts int, finished bool) {
	for line := range strings.Lines(string(e.resourceManagerLog()[offset:])) {
		var entry struct{ Controller, Namespace, Msg, Error string }
		switch {
		case json.Unmarshal([]byte(line), &entry) != nil, entry.Controller != "managedresource", entry.Namespace != e.ns:
		case entry.Msg == "Finished to reconcile ManagedResource":
			return conflicts, true
		case strings.Contains(entry.Error, "the object has been modified"):
			conflicts++
		}
	}
	return conflicts, false
}

func (e env) resourceManagerLog() []byte { return e.read(e.LogFile("gardener-resource-manager")) }

// versioned returns a payload whose ConfigMap is applied first. With the version "bad", the rest cannot be applied.
func (e env) versioned(version string) []string {
	deployment := e.deployment("api", "1")
	if version == "bad" {
		deployment = strings.Replace(deployment, "replicas: 2", "replicas: two", 1)
	}
	return []string{manifest("v1", "ConfigMap", e.ns, "slow", fmt.Sprintf("data: {version: %q}", version)), deployment}
}

func TestTheResourceManagerMeetsNoConflictWhileItApplies(t *testing.T) {
	own := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	policy := syncingEvery(time.Second)
	policy.Mode = v1alpha1.ModeWarn
	own.must(own.SetPolicy(t.Context(), policy))

	created, updated, reverted, inPlace := own.in(t), own.in(t), own.in(t), own.in(t)
	applies := map[string]env{"a creation": created, "an update": updated, "a revert": reverted, "a revert of the Secret in place": inPlace}
	mutable := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: inPlace.ns, Name: "mutable"}}
	edit := func(version string) {
		mutable.Data = fixture.Secret(inPlace.ns, addon, inPlace.versioned(version)...).Data
		own.must(own.Client.Update(t.Context(), mutable))
	}
	own.must(own.Client.Create(t.Context(), mutable))
	edit("good")
	own.must(own.Client.Create(t.Context(), fixture.ManagedResource(inPlace.ns, addon, mutable.Name)))
	updated.create(updated.versioned("good")...)
	reverted.create(reverted.versioned("good")...)
	running := []env{updated, reverted, inPlace}
	for _, e := range running {
		e.awaitAnnotation(e.managedResource(), "healthy")
	}
	reverted.rollOut(reverted.versioned("bad")...)
	edit("bad")
	for _, e := range []env{reverted, inPlace} {
		e.awaitCondition(configurationValid, "False")
		e.awaitAnnotation(e.managedResource(), "unhealthy")
	}

	slow := own.holdApplies()
	created.create(created.versioned("good")...)
	updated.rollOut(updated.versioned("better")...)
	reverted.rollOut(reverted.versioned("good")...)
	edit("good")
	own.eventually(func() error {
		for name, e := range applies {
			if _, held := slow.held.Load(e.ns); !held {
				return fmt.Errorf("the resource manager has not begun to apply %s", name)
			}
		}
		return nil
	})
	offset := len(own.resourceManagerLog())

	// This gives healthgate one more reason to write, and the time to do so.
	for _, e := range running {
		e.crash("api")
	}
	time.Sleep(5 * time.Second)
	slow.release()

	for name, e := range applies {
		e.eventually(func() error {
			conflicts, finished := e.conflictsSince(offset)
			if conflicts > 0 {
				t.Errorf("the resource manager met a conflict in %s", name)
			} else if !finished {
				return fmt.Errorf("the resource manager has not finished %s", name)
			}
			return nil
		})
	}
	created.awaitAnnotation(created.managedResource(), "healthy")
	for _, e := range running {
		e.awaitCondition(configurationValid, "True")
		e.awaitCondition(workloadsHealthy, "False")
		e.awaitAnnotation(e.managedResource(), "unhealthy")
	}
}
