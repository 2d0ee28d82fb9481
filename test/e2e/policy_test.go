package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

func thePolicy() *v1alpha1.HealthGatePolicy {
	return &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
}

func TestModesTakeEffectWithoutARestart(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	typo := fixture.WithTypo(e.deployment("api", "2"))
	type rules = map[v1alpha1.RuleID]v1alpha1.Mode

	for _, step := range []struct {
		policy                v1alpha1.PolicySpec
		label, denied, warned string
	}{
		{policy: v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn}, warned: "payload-undecodable"},
		{policy: v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit}},
		{policy: v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit, Rules: rules{"payload-undecodable": v1alpha1.ModeEnforce}}, denied: "payload-undecodable"},
		{policy: v1alpha1.PolicySpec{Rules: rules{"payload-undecodable": v1alpha1.ModeOff}}},
		{policy: v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff, Rules: rules{"payload-undecodable": v1alpha1.ModeEnforce}}},
		{label: "warn", warned: "payload-undecodable"},
		{label: "off"},
		{label: "enforce", policy: v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn}, warned: "payload-undecodable"},
		{label: "nonsense", denied: "payload-undecodable"},
	} {
		e.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.ns}}, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, v1alpha1.LabelMode, step.label))
		e.must(e.SetPolicy(t.Context(), step.policy))
		e.eventually(func() error {
			if o := e.tryRollOut(typo); strings.Join(o.denied(), " ") != step.denied || strings.Join(o.warned(), " ") != step.warned {
				return fmt.Errorf("under %+v: %s", step, o.text())
			}
			return nil
		})
	}
}

func TestAuditModeLeavesOnlyTraces(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit})
	e.expectAdmitted(e.create(fixture.WithTypo(e.deployment("api", "1"))))
	e.expectText(e.awaitEvent("RolloutWouldBeDenied").Message, "payload-undecodable")
	if e.metric(`healthgate_decisions_total{action="audit",dry_run="false",rule="payload-undecodable"}`) == 0 {
		t.Error("it was not counted")
	}
}

func TestTheFirstPolicyHasTheDefaults(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	var want v1alpha1.PolicySpec
	want.Default()
	if diff := cmp.Diff(want, e.awaitPolicy(v1alpha1.ConditionValid, metav1.ConditionTrue, "").Spec); diff != "" {
		t.Errorf("the CRD's defaults are not the code's:\n%s", diff)
	}
	if e.metric(policyMissing) != 0 || strings.Contains(string(e.read(e.LogFile("healthgate"))), "was deleted") {
		t.Error("the first installation has waited for a policy")
	}
}

const policyMissing = "healthgate_policy_missing"

// deletePolicy returns once every replica has noticed.
func (e env) deletePolicy() {
	e.Helper()
	e.must(e.Client.Delete(e.Context(), thePolicy()))
	e.awaitPolicyMissing(1)
}

func (e env) awaitPolicyMissing(want int) {
	e.Helper()
	e.eventually(func() error {
		for _, replica := range e.Replicas() {
			if got := e.metricOf(replica, policyMissing); got != want {
				return fmt.Errorf("%s is %d", policyMissing, got)
			}
		}
		return nil
	})
}

// warnOfABadRelease starts two replicas under a policy that only warns, and has api:bad on record as a Bad release.
func (e env) warnOfABadRelease() {
	e.Helper()
	e.installBehindService()
	e.addReplicas(2)
	policy := shortGrace
	policy.Mode = v1alpha1.ModeWarn
	e.must(e.SetPolicy(e.Context(), policy))
	e.create(e.deployment("api", "1"))
	// No controller runs here, so the evidence comes as from a backup.
	backup := fmt.Sprintf(`apiVersion: healthgate.dev/v1alpha1
kind: Release
metadata: {name: restored}
spec: {managedResource: addon, workload: Deployment/api, image: "registry.example/api:bad"}
status:
  lastRollout: %s
  rollouts:
`, justNow())
	for _, project := range []string{"a", "b", "c"} {
		backup += fmt.Sprintf("  - {object: %[1]s/addon, project: %[1]s, at: %[2]s, brokenAt: %[2]s, before: Healthy, outcome: Broken}\n", project, justNow())
	}
	e.kubectl(0, backup, "create", "-f", "-")
	e.awaitBadInSummary("restored")
	e.awaitRelease("bad", func(r releaseRow) bool { return r.Verdict == "Bad" })
}

// expectWarningsOfTheBadRelease asks each replica, since the API server keeps its connection to one of them.
func (e env) expectWarningsOfTheBadRelease() {
	e.Helper()
	stored := e.managedResource()
	stored.TypeMeta = fixture.ManagedResource(e.ns, addon).TypeMeta
	updated := stored.DeepCopy()
	updated.Spec.SecretRefs[0].Name = e.writeSecret(e.deployment("api", "bad"))
	review, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "a", Kind: metav1.GroupVersionKind(stored.GroupVersionKind()), Operation: admissionv1.Update, DryRun: new(true),
			Namespace: e.ns, Name: addon, Object: runtime.RawExtension{Object: updated}, OldObject: runtime.RawExtension{Object: stored},
		},
	})
	e.must(err)
	caller := &http.Client{Transport: &http.Transport{TLSClientConfig: e.tlsConfig(), DisableKeepAlives: true}}
	for i, replica := range e.Replicas() {
		request, err := http.NewRequestWithContext(e.Context(), http.MethodPost, fmt.Sprintf("https://127.0.0.1:%d/validate/managedresources", replica.Port), bytes.NewReader(review))
		e.must(err)
		request.Header.Set("Content-Type", "application/json")
		response, err := caller.Do(request)
		e.must(err)
		var answer admissionv1.AdmissionReview
		e.must(errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close()))
		if !answer.Response.Allowed || !slices.Contains(rulesIn(strings.Join(answer.Response.Warnings, "\n")), knownBad) {
			e.Fatalf("replica %d does not just warn of the release: %+v", i, answer.Response)
		}
	}
}

// restartAll replaces the replicas with one that has not seen the policy.
func (e env) restartAll() {
	e.Helper()
	var stops sync.WaitGroup
	errs := make([]error, len(e.Replicas()))
	for i, replica := range e.Replicas() {
		stops.Go(func() { errs[i] = replica.Stop() })
	}
	stops.Wait()
	e.must(errors.Join(append(errs, e.StartHealthgate(e.Context(), e.freePort()))...))
	e.leader()
}

func TestADeletedPolicyStaysInForceUntilItIsReplaced(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	e.warnOfABadRelease()
	const warning = "{apiVersion: healthgate.dev/v1alpha1, kind: HealthGatePolicy, metadata: {name: default}, spec: {mode: warn}}"
	for _, replace := range []func(){
		func() { e.kubectl(0, warning, "replace", "--force", "-f", "-") },
		func() {
			e.deletePolicy()
			e.expectWarningsOfTheBadRelease()
			e.expectText(e.at(metav1.NamespaceDefault).awaitEvent("PolicyDeleted").Message, `"warn"`)
			e.restartAll()
			e.expectWarningsOfTheBadRelease()
			e.kubectl(0, warning, "create", "-f", "-")
		},
	} {
		replace()
		e.expectWarningsOfTheBadRelease()
		e.awaitRelease("bad", func(r releaseRow) bool { return r.Verdict == "Bad" })
		e.awaitPolicyMissing(0)
	}

	// Neither an uninstall nor the deletion of the CRD turns the gate on again.
	e.deletePolicy()
	e.kubectl(0, "", "healthgate", "uninstall")
	e.awaitPolicyMissing(0)
	e.kubectl(0, "", "delete", "crd/healthgatepolicies.healthgate.dev")
	e.awaitPolicyMissing(1)
	e.expectNoWebhooks()
}

func TestTheSchemaRefusesABadPolicy(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	try := func(spec string) error {
		return e.Client.Patch(t.Context(), thePolicy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll)
	}
	for _, spec := range []string{
		`{"mode":"strict"}`, `{"mode":false}`, `{"rules":{"unhealthy-rolout":"warn"}}`, `{"rules":{"unhealthy-rollout":"maybe"}}`,
		`{"gracePeriod":"soon"}`, `{"gracePeriod":"-1m"}`, `{"maxHold":"1d"}`, `{"maxHold":5}`, `{"maxHold":""}`,
	} {
		if err := try(spec); !apierrors.IsInvalid(err) {
			t.Errorf("%s: got %v", spec, err)
		}
	}
	for _, id := range registry.RuleIDs() {
		e.must(try(fmt.Sprintf(`{"rules":{%q:"off"}}`, id)))
	}
	if err := e.Client.Create(t.Context(), &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: "second"}}); !apierrors.IsInvalid(err) {
		t.Errorf("a second policy: got %v", err)
	}
}
