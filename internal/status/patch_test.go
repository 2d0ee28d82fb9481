package status

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

type conditions = []gardencorev1beta1.Condition

// list reads types separated by blanks. healthgate has written those in lower case. A "!" makes one False.
func list(text string) conditions {
	var list conditions
	for word := range strings.FieldsSeq(text) {
		typ, isFalse := strings.CutSuffix(word, "!")
		c := gardencorev1beta1.Condition{Type: gardencorev1beta1.ConditionType(strings.ToUpper(typ[:1]) + typ[1:]), Status: "True"}
		if isFalse {
			c.Status = "False"
		}
		if string(c.Type) != typ {
			c.Reason = v1alpha1.ReasonPrefix
		}
		list = append(list, c)
	}
	return list
}

func apply(t *testing.T, document string, patch Patch) string {
	t.Helper()
	encoded, err := json.Marshal(append(Patch{}, patch...))
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		t.Fatal(err)
	}
	patched, err := decoded.Apply([]byte(document))
	if err != nil {
		t.Fatalf("%s does not apply to %s: %v", encoded, document, err)
	}
	return string(patched)
}

type object struct {
	Status struct {
		Conditions conditions `json:"conditions,omitempty"`
	} `json:"status"`
}

func TestMergeTouchesOnlyWhatIsOurs(t *testing.T) {
	if diff := cmp.Diff(list("A b! C e"), Merge(list("A b C d"), list("e b! c!"))); diff != "" {
		t.Error(diff)
	}
}

func TestAnyListCanBePatchedIntoAnyOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() conditions {
		all := list("A B C D E F")
		r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		all[r.IntN(len(all))].Status = "False"
		return all[:r.IntN(len(all))]
	}
	for range 2000 {
		var before, after object
		present, wanted := random(), random()
		before.Status.Conditions = present
		document, err := json.Marshal(before)
		if err != nil || json.Unmarshal([]byte(apply(t, string(document), PatchConditions("conditions", present, wanted))), &after) != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(wanted, after.Status.Conditions, cmpopts.EquateEmpty()); diff != "" || PatchConditions("conditions", wanted, wanted) != nil {
			t.Fatalf("from %v:\n%s", present, diff)
		}
	}
}

func TestAPatchKeepsUnknownFieldsAndNeedsNoStatus(t *testing.T) {
	report := Report{Conditions: list("b")}
	document := `{"status":{"conditions":[{"type":"Old","reason":"HealthGate"},{"type":"A","status":"True","future":1}],"future":2}}`
	if got := apply(t, document, report.Patch("conditions", list("old A"), true)); !strings.Contains(got, `[{"type":"A","status":"True","future":1},{"type":"B"`) || !strings.Contains(got, `"future":2`) {
		t.Error(got)
	}
	for _, bare := range []string{`{}`, `{"status":null}`} {
		if got := apply(t, bare, report.Patch("conditions", nil, false)); !strings.HasPrefix(got, `{"status":{"conditions":[{"type":"B"`) {
			t.Error(got)
		}
	}
}
