package health

import (
	"context"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Target is the cluster in which a check looks.
type Target string

// The targets. A check that names none looks in the seed.
const (
	TargetSeed  Target = "seed"
	TargetShoot Target = "shoot"
)

// Check contributes to one condition of an object.
type Check struct {
	// Name tells the check's Outcome from the others.
	Name          string
	ConditionType gardencorev1beta1.ConditionType
	Target        Target
	Probe         Probe

	// Precondition is optional. If it is false the check counts as passed, and its target is not contacted.
	Precondition func(context.Context, Subject) (bool, error)
	// ErrorCodes is optional. It is given the message of an Unhealthy status.
	ErrorCodes func(detail string) []gardencorev1beta1.ErrorCode
	// ProgressingThreshold is how long the condition may be Progressing before it turns False. Zero means for ever.
	// It does not apply to a Guess.
	ProgressingThreshold time.Duration
}

// Probe looks at a target. An error, like the state Unknown, means that it could not tell. Suspended counts as passed.
// The message must make sense on its own.
type Probe func(ctx context.Context, target client.Reader) (Status, error)

// Subject is the object whose conditions are computed.
type Subject struct {
	Object client.Object
	// Cluster is that of the object's namespace, or nil.
	Cluster *extensionsv1alpha1.Cluster
	// Conditions are the object's present ones. They tell how long a result has been Progressing.
	Conditions []gardencorev1beta1.Condition
}

// ErrHibernated is for Runner.Shoot to return. The checks that need the shoot then prove nothing, and are Suspended.
var ErrHibernated = errors.New("the shoot is hibernated")

// Outcome is what became of one check.
type Outcome struct {
	Name string
	Status
	// Ran is false if the check proves nothing.
	Ran   bool
	Codes []gardencorev1beta1.ErrorCode
}
