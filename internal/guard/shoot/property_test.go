package shoot

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestNoRevertOfANodeRollIsEverDenied(t *testing.T) {
	random, w := rand.New(rand.NewPCG(2, 7)), guardtest.World{TB: t}
	edits := []func(*gardencorev1beta1.Worker){
		func(pool *gardencorev1beta1.Worker) { pool.Machine.Type += "r" },
		func(pool *gardencorev1beta1.Worker) { pool.Name += "r" },
		func(pool *gardencorev1beta1.Worker) { *pool.Machine.Image.Version = "1" + *pool.Machine.Image.Version },
		func(pool *gardencorev1beta1.Worker) { pool.Volume.VolumeSize = "1" + pool.Volume.VolumeSize },
	}
	for round := range 200 {
		shoot := &gardencorev1beta1.Shoot{}
		shoot.Spec.Kubernetes.Version = "1.34.1"
		for i := range 1 + random.IntN(4) {
			shoot.Spec.Provider.Workers = append(shoot.Spec.Provider.Workers, gardencorev1beta1.Worker{
				Name: fmt.Sprint("pool-", i), Maximum: 2, Volume: &gardencorev1beta1.Volume{VolumeSize: "1Gi"},
				Machine: gardencorev1beta1.Machine{Type: "large", Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1.0.0")}},
			})
		}
		var history []gardencorev1beta1.ShootSpec
		for range 1 + random.IntN(3) {
			next := shoot.DeepCopy()
			for i, picked := range guardtest.SomeOf(random, len(next.Spec.Provider.Workers)) {
				if picked {
					edits[random.IntN(len(edits))](&next.Spec.Provider.Workers[i])
				}
			}
			guardtest.SetStamp(t, next, Kind.Review(w.Env(), shoot, next).Stamp(t.Context()))
			next.Status.Conditions = []gardencorev1beta1.Condition{guardtest.Condition("APIServerAvailable", []string{"True", "False"}[random.IntN(2)], time.Hour)}
			history, shoot = append(history, shoot.Spec), next
		}
		shoot.Status.Conditions[0] = guardtest.Condition([]string{"APIServerAvailable", "ControlPlaneHealthy"}[random.IntN(2)], "False", time.Hour)

		for _, spec := range history {
			reverted := shoot.DeepCopy()
			reverted.Spec = spec
			if verdict := Kind.Review(w.Env(), shoot, reverted).Judge(t.Context()); !verdict.Allowed() {
				t.Fatalf("round %d: %s", round, verdict.Denial())
			}
			unstamped := shoot.DeepCopy()
			if unstamped.Annotations = nil; Kind.Review(w.Env(), unstamped, reverted).Judge(t.Context()).Allowed() {
				t.Fatalf("round %d: the same roll passes although it reverts nothing", round)
			}
		}
	}
}
