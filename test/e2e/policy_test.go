package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/test/fixture"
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
	e.expectText(e.awaitEvent("RolloutAudited").Message, "payload-undecodable")
	if e.metric(`healthgate_decisions_total{action="audit",dry_run="false",rule="payload-undecodable"}`) == 0 {
		t.Error("it was not counted")
	}
}

func TestADeletedPolicyComesBackWithTheDefaults(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	e.must(e.Client.Delete(t.Context(), thePolicy()))
	e.must(e.AwaitGate(t.Context(), true))

	policy := thePolicy()
	e.must(e.Client.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))
	var want v1alpha1.PolicySpec
	want.Default()
	if diff := cmp.Diff(want, policy.Spec); diff != "" {
		t.Errorf("the CRD's defaults are not the code's:\n%s", diff)
	}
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
