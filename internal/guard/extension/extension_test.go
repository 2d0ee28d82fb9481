package extension

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestAGuessShowsWithoutHidingGardenletsOwnChecks(t *testing.T) {
	for live, want := range map[string][]string{
		"status: {phase: Failed}":                                     {`"status":"True"`, "HealthGateSuspected", "its phase"},
		"status: {conditions: [{type: Reconciling, status: 'True'}]}": {`"status":"Progressing"`},
	} {
		world := guardtest.World{TB: t, Live: []string{guardtest.Object("a.example/v1 Widget", "w", live)}}
		world.Policy.Checks = []v1alpha1.Check{{
			Name: "w", ConditionType: "EveryNodeReady", AttachTo: v1alpha1.Attachment{Kind: Kinds[0].GVK.Kind},
			Object: &v1alpha1.CheckedObject{APIVersion: "a.example/v1", Kind: "Widget", Name: "w"},
		}}
		resource := Kinds[0].New()
		resource.SetNamespace("default")
		got, err := refresh(t.Context(), world.Env(), resource)
		patch, _ := json.Marshal(got.Status)
		for _, word := range want {
			if err != nil || !strings.Contains(string(patch), word) {
				t.Errorf("with %s, %s is not in %s (%v)", live, word, patch, err)
			}
		}
	}
}
