package main

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/guard/shoot"
)

const oldMachineImage, newMachineImage = "1", "2"

// shootState is a real Shoot, so that the product's code decides what it is evidence of.
type shootState struct {
	*gardencorev1beta1.Shoot
	// wantsNodes is set from the maintenance until the nodes have the new image.
	wantsNodes bool
	// doomed is set if that image breaks it, and nodesDown once it has done so late.
	doomed, nodesDown bool
}

type lastError struct {
	description string
	codes       []gardencorev1beta1.ErrorCode
}

var (
	denial     = lastError{description: `admission webhook "managedresources.healthgate.dev" denied the request`}
	noNodes    = lastError{description: "no machine has joined"}
	quotaError = lastError{"quota exceeded", []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorInfraQuotaExceeded}}
)

func newShoot(c *cluster) *gardencorev1beta1.Shoot {
	s := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: c.Project, Name: c.name, Generation: 1, CreationTimestamp: metav1.NewTime(longAgo)}}
	s.Spec.Region, s.Spec.Kubernetes.Version = c.Region, c.Kubernetes+".0"
	s.Spec.Provider = gardencorev1beta1.Provider{Type: c.Provider, Workers: []gardencorev1beta1.Worker{{Name: "a", Machine: gardencorev1beta1.Machine{
		Architecture: &c.Architecture, Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new(oldMachineImage)},
	}}}}
	s.Status = gardencorev1beta1.ShootStatus{
		ObservedGeneration: 1, LastOperation: &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateSucceeded},
		Conditions: []gardencorev1beta1.Condition{{Type: gardencorev1beta1.ShootEveryNodeReady}},
	}
	return s
}

// maintain sets the new machine image. After a denial, the next try would be a day later.
func (w *world) maintain(c *cluster) {
	s, r := &c.shoot, w.machineImages[c.Provider]
	before := health.Shoot(s.Shoot).State
	if r.withdrawn || !w.gate.admits(c, s.Namespace, s.Name, r.id, before) {
		return
	}
	guardtest.SignStamp(s.Shoot, v1alpha1.Rollout{
		At: metav1.NewTime(w.now), Before: string(before), Generation: s.Generation, Brought: []v1alpha1.Release{{To: "a", Image: r.id.Image}},
	})
	s.Spec.Provider.Workers[0].Machine.Image.Version = new(newMachineImage)
	s.Generation, s.wantsNodes, s.doomed = s.Generation+1, true, w.strikes(r, c, before == health.Unhealthy || c.lacksQuota)
	w.reportShoot(c)
	w.enqueue(c)
}

// rollNodes returns how long the last step of a flow takes, and a function that ends it.
func (w *world) rollNodes(c *cluster) (time.Duration, func() *lastError) {
	const timeout = 10 * time.Minute
	fails := func(e *lastError) func() *lastError { return func() *lastError { return e } }
	switch s := &c.shoot; {
	case !s.wantsNodes || s.Status.ObservedGeneration < s.Generation:
		return 0, fails(nil)
	case c.lacksQuota:
		return w.between(time.Minute, 3*time.Minute), fails(&quotaError)
	case s.doomed && !w.machineImages[c.Provider].late, c.troubles > 0, w.chance(0.005): // Now and then a machine just does not come up.
		return timeout, fails(&noNodes)
	default:
		return w.between(10*time.Minute, 25*time.Minute), func() *lastError {
			if s.wantsNodes = false; s.doomed {
				w.after(w.lateness(), func() {
					s.nodesDown = true
					w.reportShootSoon(c)
				})
			}
			return nil
		}
	}
}

func (w *world) beginOperation(c *cluster) {
	s := c.shoot
	s.Status.ObservedGeneration = s.Generation
	s.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateProcessing, LastUpdateTime: metav1.NewTime(w.now)}
	w.reportShoot(c)
}

// endOperation keeps an error in lastErrors until an attempt succeeds. One with a code is not retried.
func (w *world) endOperation(c *cluster, failure *lastError) {
	status, now := &c.shoot.Status, metav1.NewTime(w.now)
	status.LastOperation, status.LastErrors = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateSucceeded, LastUpdateTime: now}, nil
	if failure != nil {
		status.LastErrors = []gardencorev1beta1.LastError{{Description: failure.description, Codes: failure.codes, LastUpdateTime: &now}}
		if status.LastOperation.State = gardencorev1beta1.LastOperationStateError; len(failure.codes) > 0 {
			status.LastOperation.State = gardencorev1beta1.LastOperationStateFailed
		}
	}
	w.reportShoot(c)
}

// reportShootSoon is for what gardenlet finds in its next health check.
func (w *world) reportShootSoon(c *cluster) {
	w.after(w.between(0, time.Minute), func() { w.reportShoot(c) })
}

func (w *world) reportShoot(c *cluster) {
	s := &c.shoot
	if s.Shoot == nil {
		s.Shoot = newShoot(c)
	}
	nodes := gardencorev1beta1.ConditionTrue
	if c.troubles > 0 || s.nodesDown {
		nodes = gardencorev1beta1.ConditionFalse
		// gardenlet pardons a fault during an operation that has no error yet.
		if s.Status.LastOperation.State == gardencorev1beta1.LastOperationStateProcessing && len(s.Status.LastErrors) == 0 {
			nodes = gardencorev1beta1.ConditionProgressing
		}
	}
	if condition := &s.Status.Conditions[0]; condition.Status != nodes {
		condition.Status, condition.LastTransitionTime = nodes, metav1.NewTime(w.now)
	}
	w.gate.ledger.See(shoot.Kind.Member(context.Background(), w.gate.env(0), s.Shoot), w.now)
}
