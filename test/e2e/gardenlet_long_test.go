//go:build long

package e2e

import (
	"fmt"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/gardenlet"
)

func TestGardenletOperatesTwentyShootsAtOnce(t *testing.T) {
	e, step := inProject(t, v1alpha1.PolicySpec{}), newHeldStep()
	e.runGardenlet(gardenlet.Options{Worker: step.run})
	for i := range 21 {
		e.quietShoot(fmt.Sprint("s", i))
	}
	for range 20 {
		step.await(e)
	}
	step.expectNone(e)
	step.results <- nil
	step.await(e)
}
