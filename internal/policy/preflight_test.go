package policy

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestASeedsOwnPeriodGoesBeforeTheGardens(t *testing.T) {
	gardens := &v1alpha1.Preflight{Enabled: true, Period: &metav1.Duration{Duration: time.Hour}}
	for name, c := range map[string]struct {
		mode    v1alpha1.Mode
		enabled bool
		garden  *v1alpha1.Preflight
		want    time.Duration
	}{
		"neither":         {},
		"the seed":        {enabled: true, want: 10 * time.Minute},
		"the garden":      {garden: gardens, want: time.Hour},
		"both":            {enabled: true, garden: gardens, want: 10 * time.Minute},
		"the kill switch": {mode: v1alpha1.ModeOff, enabled: true, garden: gardens},
	} {
		p, errs := Compile(v1alpha1.PolicySpec{Mode: c.mode, Preflight: v1alpha1.Preflight{Enabled: c.enabled}})
		if p.Garden.Preflight = c.garden; errs != nil || p.PreflightPeriod() != c.want {
			t.Errorf("%s: got %s and %v", name, p.PreflightPeriod(), errs)
		}
	}
}
