package releases

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/releases"
)

// The clock is synctest's, so waiting takes no time.
func TestAReleaseThatBreaksShootsTurnsBad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const shoots = 16 // They are observed in parallel.
		f, apis := controllertest.New(t), &controller.APIs{}
		f.Discover(apis, kinds.Shoot)
		for i := range shoots {
			shoot := controllertest.Shoot(fmt.Sprint("garden-", i), gardencorev1beta1.ConditionFalse)
			shoot.Annotations = controllertest.Annotation(v1alpha1.AnnotationRollout, v1alpha1.Rollout{
				At: metav1.Now(), Before: string(health.Healthy), Generation: 1, Brought: []v1alpha1.Release{{Kubernetes: shoot.Spec.Kubernetes.Version}},
			})
			f.Must(f.API.Create(t.Context(), shoot))
		}
		run := func(duration time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), duration)
			defer cancel()
			f.Must((&reconciler{f.Server, apis, f.Load.NewLimiter()}).Start(ctx))
		}
		expect := func(verdict v1alpha1.ReleaseVerdict, pending, broken int) {
			t.Helper()
			records := f.Policy().Status.Releases
			if len(records) != 1 {
				t.Fatalf("want one record, got %+v", records)
			}
			if got := releases.Summarize(records[0], v1alpha1.Releases{}); records[0].Verdict != verdict || got.Pending != pending || got.Broken != broken {
				t.Errorf("want %s with %d pending and %d broken, got %+v", verdict, pending, broken, records[0])
			}
		}

		f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
		run(5 * time.Second)
		f.ExpectWrites("under the kill switch", 0)

		f.SetPolicy(v1alpha1.PolicySpec{})
		run(30 * time.Second)
		f.ExpectWrites("in several rounds within the grace period", 1)
		expect(v1alpha1.ReleaseUnproven, shoots, 0)

		time.Sleep(5 * time.Minute)
		run(30 * time.Second)
		f.ExpectWrites("in several rounds after it", 1)
		expect(v1alpha1.ReleaseBad, 0, shoots)
		f.ExpectEvents("ReleaseHeld", 1)
	})
}
