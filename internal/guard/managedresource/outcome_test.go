package managedresource

import (
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestAShootsOverrideIsAnOutcomeOnlyIfNothingElseExcuses(t *testing.T) {
	override := "metadata: {annotations: {healthgate.dev/override-reason: why, healthgate.dev/override-until: '" + guardtest.Ago(-time.Hour) + "'}}"
	for shoot, want := range map[string]gate.Outcome{
		"metadata: {name: a}": gate.WouldDeny,
		override:              gate.Overridden,
		override + ", status: {hibernated: true}":                                      "",
		override + ", status: {conditions: [{type: EveryNodeReady, status: 'False'}]}": "",
	} {
		r := heldRollout(t)
		r.Policy.Mode = v1alpha1.ModeWarn
		inShoot(shoot)(r)
		if got := r.judge().Findings; len(got) != 1 || got[0].Outcome() != want {
			t.Errorf("%s: want %q, got %+v", shoot, want, got)
		}
	}
}
