package shoot

import (
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// list reads condition types separated by blanks. A "!" makes one False.
func list(types string) (conditions []gardencorev1beta1.Condition) {
	for word := range strings.FieldsSeq(types) {
		typ, isFalse := strings.CutSuffix(word, "!")
		conditions = append(conditions, guardtest.Condition(typ, map[bool]string{false: "True", true: "False"}[isFalse], 0))
	}
	return conditions
}

func TestSeedConditionsComeLastAndOnlyRecordedOnesGo(t *testing.T) {
	shoot, seed := &gardencorev1beta1.Shoot{}, &gardencorev1beta1.Seed{}
	shoot.Annotations = map[string]string{v1alpha1.AnnotationSeedConditions: "Gone,B"}
	shoot.Status.Conditions, seed.Status.Conditions = list("B Gone EveryNodeReady Foreign APIServerAvailable"), list("C B!")

	got, copied := withSeedConditions(shoot, seed)
	if diff := cmp.Diff(list("EveryNodeReady Foreign APIServerAvailable C B!"), got); diff != "" || copied != "C,B" {
		t.Error(copied, diff)
	}
	got, copied = withSeedConditions(shoot, nil)
	if diff := cmp.Diff(list("EveryNodeReady Foreign APIServerAvailable"), got); diff != "" || copied != "" {
		t.Error(copied, diff)
	}
}
