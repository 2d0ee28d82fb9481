package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// cost is what updates of ManagedResources have caused: calls by kube-apiserver's count, and reviews by the replicas'.
type cost struct{ mutating, validating, allowed, denied int }

func (e env) costSoFar() (c cost) {
	e.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(e.kubectl(0, "", "get", "--raw", "/metrics")))
	e.must(err)
	for _, series := range families["apiserver_admission_webhook_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if labels["name"] == "managedresources.healthgate.dev" && labels["operation"] == "UPDATE" {
			*map[string]*int{"admit": &c.mutating, "validating": &c.validating}[labels["type"]] += int(series.GetCounter().GetValue())
		}
	}
	for _, replica := range e.Replicas() {
		c.allowed += e.metricOf(replica, `healthgate_reviews_total{allowed="true",dry_run="false",kind="ManagedResource"}`)
		c.denied += e.metricOf(replica, `healthgate_reviews_total{allowed="false",dry_run="false",kind="ManagedResource"}`)
	}
	return c
}

func (e env) expectCost(want cost, updates func()) {
	e.Helper()
	before := e.costSoFar()
	updates()
	after := e.costSoFar()
	if got := (cost{after.mutating - before.mutating, after.validating - before.validating, after.allowed - before.allowed, after.denied - before.denied}); got != want {
		e.Errorf("want %+v, got %+v", want, got)
	}
}

// settle waits for the leader's last write to a ManagedResource that no resource manager applies, and for the API
// server's cache to have it. An update that starts from an outdated object is admitted again, which is another call.
func (e env) settle() {
	e.Helper()
	e.eventually(func() error {
		mr := e.managedResource()
		if len(mr.Status.Conditions) == 0 || mr.Annotations[v1alpha1.AnnotationHealth] != "progressing" {
			return fmt.Errorf("the leader has not written yet: %+v", mr)
		}
		return e.Client.Get(e.Context(), e.key(addon), mr, &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: mr.ResourceVersion}})
	})
}

// settings is a payload without a workload, whose conditions stay the same from one version to the next.
func (e env) settings(value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: %s}\ndata: {a: %q}\n", e.ns, value)
}

func TestACleanRolloutTakesOneCall(t *testing.T) {
	withSeedAPIs.takeTurn(t).countCalls("failClosed: false", cost{mutating: 10, allowed: 10})
}

func TestFailingClosedACleanRolloutStillTakesBothCalls(t *testing.T) {
	withSeedAPIs.takeTurn(t).countCalls("failClosed: true", cost{mutating: 10, validating: 10, allowed: 10})
}

// countCalls makes ten clean rollouts, one that is denied and one that is warned of, with one replica and then two.
func (e env) countCalls(values string, tenClean cost) {
	e.installBehindService(values)
	for range 2 {
		e.addReplicas(1)
		c := e.in(e.T)
		c.expectAdmitted(c.create(c.settings("first")))
		c.settle()

		c.expectCost(tenClean, func() {
			for i := range 10 {
				c.expectAdmitted(c.rollOut(c.settings(fmt.Sprint(i))))
				c.settle()
			}
		})
		c.expectCost(cost{mutating: 1, validating: 1, denied: 1}, func() { c.expect(c.rollOut("a: ["), "payload-undecodable", "") })
		c.expectCost(cost{mutating: 1, validating: 1, allowed: 1}, func() {
			c.expect(c.rollOut(c.settings("one"), c.settings("two")), "", "payload-duplicate")
		})
		c.awaitEvent("RolloutDenied")
		c.awaitEvent("RolloutWarned")
		if events := c.events(); len(events) != 2 || events[0].Series != nil || events[1].Series != nil {
			c.Errorf("want one Event for the denial and one for the warning, got %+v", events)
		}
	}
}

func TestACopiedMarkSkipsNothingEvenWithoutTheMutatingWebhook(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.expectAdmitted(e.create(e.settings("first")))
	e.settle()
	var stamps []string
	for _, value := range []string{"second", "third"} {
		e.expectAdmitted(e.rollOut(e.settings(value)))
		if mr := e.managedResource(); e.stampOn(mr).Passed == "" {
			t.Fatalf("the clean update has no mark: %v", mr.Annotations)
		}
		stamps = append(stamps, e.managedResource().Annotations[v1alpha1.AnnotationRollout])
	}
	dryRun := e.managedResource()
	e.expectAdmitted(e.patch(dryRun, pointTo(e.writeSecret(e.settings("fourth"))), client.DryRunAll))
	stamps = append(stamps, dryRun.Annotations[v1alpha1.AnnotationRollout])

	typoWith := func(stamp string) *outcome {
		mr := e.managedResource()
		mr.Annotations[v1alpha1.AnnotationRollout], mr.Spec.SecretRefs = stamp, []corev1.LocalObjectReference{{Name: e.writeSecret("a: [")}}
		return e.send(func(c client.Client) error { return c.Update(t.Context(), mr) })
	}
	forged := fmt.Sprintf(`{"passed":%q}`, e.managedResource().ResourceVersion)
	for _, stamp := range append(stamps, forged) {
		e.expect(typoWith(stamp), "payload-undecodable", "")
	}

	e.loseMutatingWebhook()
	for _, stamp := range stamps {
		e.expect(typoWith(stamp), "payload-undecodable", "")
	}
	// This shows that the stamp alone decides now, so that the denials above are the match condition's doing.
	e.expectAdmitted(typoWith(forged))
}

// loseMutatingWebhook deletes its configuration, and leaves a replica that never gets the Lease to restore it.
func (e env) loseMutatingWebhook() {
	e.Helper()
	e.Healthgate.Kill()
	e.patch(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.HealthgateNamespace, Name: "healthgate"}}, `{"spec":{"leaseDurationSeconds":3600}}`)
	_, mutating, err := e.configurations()
	e.must(errors.Join(err, e.Client.Delete(e.Context(), mutating), e.StartHealthgate(e.Context(), e.Healthgate.Port)))
	e.eventually(func() error {
		mr := e.managedResource()
		if e.patch(mr, `{"metadata":{"annotations":{"healthgate.dev/rollout":"edited"}}}`, client.DryRunAll); mr.Annotations[v1alpha1.AnnotationRollout] != "edited" {
			return errors.New("the mutating webhook is still called")
		}
		return nil
	})
}

func TestWhatALaterWebhookChangesIsJudgedToo(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.expectAdmitted(e.create(e.settings("first")))
	e.settle()
	e.addLaterWebhook()
	rollOutThen := func(value, path, replacement string) *outcome {
		mr := e.managedResource()
		mr.Spec.SecretRefs = []corev1.LocalObjectReference{{Name: e.writeSecret(e.settings(value))}}
		mr.Annotations["path"], mr.Annotations["value"] = path, replacement
		return e.send(func(c client.Client) error { return c.Update(t.Context(), mr) })
	}

	e.expect(rollOutThen("second", "/spec/secretRefs/0/name", e.writeSecret("a: [")), "payload-undecodable", "")
	e.expectCost(cost{mutating: 2, allowed: 1}, func() { e.expectAdmitted(rollOutThen("third", "/metadata/annotations/other", "a")) })
}

// addLaterWebhook registers one after healthgate's that sets the field in the annotation "path" to the one in "value".
func (e env) addLaterWebhook() {
	e.Helper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var obj metav1.PartialObjectMetadata
		if json.Unmarshal(request.Object.Raw, &obj) != nil || obj.Annotations["path"] == "" {
			return admission.Allowed("")
		}
		return admission.Patched("", webhook.JSONPatchOp{Operation: "add", Path: obj.Annotations["path"], Value: obj.Annotations["value"]})
	})})
	e.Cleanup(server.Close)

	// The API server calls the configurations in the order of their names.
	later := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "later"}, Webhooks: []admissionregistrationv1.MutatingWebhook{{
		Name: "later.example.com", SideEffects: new(admissionregistrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		ClientConfig: admissionregistrationv1.WebhookClientConfig{
			URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.ns}},
		FailurePolicy:     new(admissionregistrationv1.Ignore),
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"managedresources"}},
		}},
	}}}
	e.must(e.Client.Create(e.Context(), later))
	e.Cleanup(func() { e.must(e.Client.Delete(context.WithoutCancel(e.Context()), later)) })
	e.eventually(func() error {
		mr := e.managedResource()
		if e.patch(mr, `{"metadata":{"annotations":{"path":"/metadata/annotations/called","value":"yes"}}}`, client.DryRunAll); mr.Annotations["called"] == "" {
			return errors.New("the later webhook is not called yet")
		}
		return nil
	})
}
