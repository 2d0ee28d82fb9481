package shoot

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/status"
)

func (i *inspected) patched(shoot *gardencorev1beta1.Shoot, patch status.Patch) *gardencorev1beta1.Shoot {
	i.Helper()
	object, errObject := json.Marshal(shoot)
	operations, errOperations := json.Marshal(append(status.Patch{}, patch...))
	decoded, errDecode := jsonpatch.DecodePatch(operations)
	object, errApply := decoded.Apply(object)
	var result gardencorev1beta1.Shoot
	if err := errors.Join(errObject, errOperations, errDecode, errApply, json.Unmarshal(object, &result)); err != nil {
		i.Fatal(err)
	}
	return &result
}

// refresh does what the leader does, and reports whether that has written anything.
func (i *inspected) refresh() bool {
	i.Helper()
	cached := i.shoot.DeepCopy()
	strip(cached)
	fromCache, errCache := refresh(i.Context(), i.env(), cached)
	found, err := refresh(i.Context(), i.env(), i.shoot.DeepCopy())
	if err != nil || errCache != nil || fromCache.Empty() != found.Empty() {
		i.Fatalf("the cache calls for %v (%v), and the whole Shoot for %v (%v)", fromCache.Status, errCache, found.Status, err)
	}
	i.shoot = i.patched(i.shoot, found.Status)
	return !found.Empty()
}

func (i *inspected) own(typ gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
	return health.FindCondition(i.shoot.Status.Constraints, typ)
}

func TestWhatUpgradeReadySays(t *testing.T) {
	sound := func(i *inspected) { i.result.Risks = nil }
	for name, c := range map[string]struct {
		edit            func(*inspected)
		reason, message string
	}{
		"a proven risk":        {func(*inspected) {}, "AtRisk", "drain-blocked: it hangs."},
		"none":                 {sound, "Ready", "an upgrade to Kubernetes 1.35"},
		"an unproven one":      {func(i *inspected) { i.risk.Unproven = true }, "ReadyWithWarnings", "it hangs"},
		"a later one":          {func(i *inspected) { i.risk.Minor = 36 }, "ReadyWithWarnings", "not yet affected"},
		"one that is past":     {func(i *inspected) { i.risk.Minor = 34 }, "Ready", ""},
		"a rule that is off":   {func(i *inspected) { i.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{i.risk.Rule: v1alpha1.ModeOff} }, "Ready", ""},
		"many placements":      {func(i *inspected) { sound(i); i.result.PlacementsAbridged = true }, "Ready", ""},
		"many risks":           {func(i *inspected) { i.result.Abridged = true }, "AtRisk", "no room for all"},
		"an unchecked part":    {func(i *inspected) { i.risk.Unchecked = true }, "NotChecked", "it hangs"},
		"a stale report":       {func(i *inspected) { i.renewed = guardtest.Now.Add(-15 * time.Minute) }, "NotChecked", "stale"},
		"just after upgrading": {func(i *inspected) { sound(i); i.result.To = 34 }, "NotChecked", "only checked the upgrade to Kubernetes 1.34"},
		"a seed without them":  {func(i *inspected) { i.reporter, i.Policy.Preflight.Enabled = "", true }, "NotChecked", "reports no pre-flight results"},
		"nobody checks":        {func(i *inspected) { i.reporter = "" }, "", ""},
		"nobody does any more": {func(i *inspected) { i.refresh(); i.reporter = "" }, "", ""},
		"the seed to come":     {func(i *inspected) { i.shoot.Status.SeedName = new("two") }, "", ""},
		"a running operation":  {func(i *inspected) { sound(i); i.operation(gardencorev1beta1.LastOperationStateProcessing) }, "Ready", ""},
		"a failed one":         {func(i *inspected) { sound(i); i.operation(gardencorev1beta1.LastOperationStateFailed) }, "AtRisk", "has failed"},
	} {
		t.Run(name, func(t *testing.T) {
			i := newInspected(t)
			c.edit(i)
			i.refresh()
			got := i.own(v1alpha1.ConstraintUpgradeReady)
			want := map[string]gardencorev1beta1.ConditionStatus{"AtRisk": "False", "NotChecked": "Unknown", "Ready": "True", "ReadyWithWarnings": "True"}[c.reason]
			if got.Status != want || strings.TrimPrefix(got.Reason, v1alpha1.ReasonPrefix) != c.reason || !strings.Contains(got.Message, c.message) || (len(got.Codes) > 0) != (want == "False") {
				t.Errorf("got %+v", got)
			}
			if i.refresh() {
				t.Error("the leader writes it again")
			}
			later := i.env()
			later.Now = later.Now.Add(time.Minute)
			if patch := injectStatus(t.Context(), later, i.shoot.DeepCopy(), i.shoot.DeepCopy(), true); len(patch) > 0 {
				t.Errorf("a minute later the webhook disagrees with the leader: %v", patch)
			}
		})
	}
}

func TestAStatusWriteNeitherDropsNorRevertsUpgradeReady(t *testing.T) {
	i := newInspected(t)
	without := i.shoot.DeepCopy()
	i.refresh()
	stale := i.shoot.DeepCopy()
	i.result.Risks = nil
	i.refresh()
	for _, submitted := range []*gardencorev1beta1.Shoot{without, stale} {
		got := i.patched(submitted, injectStatus(t.Context(), i.env(), i.shoot.DeepCopy(), submitted.DeepCopy(), true))
		if diff := cmp.Diff(i.shoot.Status.Constraints, got.Status.Constraints); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWhoeverCannotReadTheReportLeavesBothConstraints(t *testing.T) {
	for _, err := range []error{preflight.ErrNotYetRead, context.DeadlineExceeded, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))} {
		i := newInspected(t)
		i.enforceAll()
		i.refresh()
		if i.Unreadable = map[string]error{"healthgate": err}; i.refresh() || i.own(v1alpha1.ConstraintUpgradeAllowed).Status != gardencorev1beta1.ConditionFalse {
			t.Errorf("%v: got %+v", err, i.shoot.Status.Constraints)
		}
		i.Unreadable["healthgate"] = errors.New("refused")
		if i.refresh(); i.own(v1alpha1.ConstraintUpgradeAllowed).Status != gardencorev1beta1.ConditionTrue || i.own(v1alpha1.ConstraintUpgradeReady).Status != gardencorev1beta1.ConditionUnknown {
			t.Errorf("a lasting failure leaves %+v", i.shoot.Status.Constraints)
		}
	}
}

func TestTheLeaderLooksAgainWhenAResultOrAHoldEnds(t *testing.T) {
	for since, want := range map[time.Duration]time.Duration{time.Hour: 15 * time.Minute, 6*time.Hour - time.Minute: time.Minute} {
		i := newInspected(t)
		i.risk.Since = ago(since)
		if got := reportOn(t.Context(), i.env(), i.shoot).Recheck.Sub(guardtest.Now); got != want {
			t.Errorf("after %s: want %s, got %s", since, want, got)
		}
	}
}

func TestNeitherAPardonNorHibernationRenewsTheHoldOfAConstraint(t *testing.T) {
	const reason = "ProblematicWebhooks"
	i := newInspected(t)
	i.result.Risks = nil
	i.constraint("False", reason, 7*time.Hour)
	i.refresh()
	i.operation(gardencorev1beta1.LastOperationStateProcessing)
	i.constraint("Progressing", reason, 0)
	before := slices.Clone(i.shoot.Status.Constraints)
	if i.refresh(); !cmp.Equal(before, i.shoot.Status.Constraints) {
		t.Errorf("a pardon has changed the constraints: %s", cmp.Diff(before, i.shoot.Status.Constraints))
	}
	i.operation(gardencorev1beta1.LastOperationStateSucceeded)
	i.enforceAll()
	for _, step := range []struct{ status, reason, want string }{
		{"True", notChecked, ""},
		{"False", reason, "warn gardener-constraint: longer than maxHold"},
		{"True", "NoProblematicWebhooks", ""},
		{"Progressing", reason, ""},
		{"False", reason, "deny gardener-constraint"},
	} {
		i.constraint(step.status, step.reason, 0)
		i.refresh()
		guardtest.Expect(t, whatIfUpgraded(t.Context(), i.env(), i.shoot), step.want)
	}

	left := i.patched(i.shoot, removeOwn(status.Stored{Annotations: i.shoot.Annotations, Constraints: i.shoot.Status.Constraints}).Status)
	if len(left.Annotations) != 1 || len(left.Status.Constraints) != 1 || slices.ContainsFunc(left.Status.Constraints, status.IsOwn) {
		t.Errorf("an uninstall leaves %v and %+v", left.Annotations, left.Status.Constraints)
	}
}
