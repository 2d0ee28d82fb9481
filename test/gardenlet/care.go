package gardenlet

import (
	"cmp"
	"context"
	"time"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	predicateutils "github.com/gardener/gardener/pkg/controllerutils/predicate"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health/checker"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Fault is a health check of a Shoot that fails.
type Fault struct {
	Condition gardencorev1beta1.ConditionType
	// Reason is, for example, APIServerDown. That of an extension's report is its kind followed by UnhealthyReport.
	Reason, Message string
	Codes           []gardencorev1beta1.ErrorCode
}

// care is gardenlet's controller "shoot-care". It writes the conditions.
type care struct {
	client client.Client
	faults func(*gardencorev1beta1.Shoot) []Fault
	period time.Duration
}

func (c *care) addTo(mgr manager.Manager, concurrency int) error {
	pickedUpOrSucceeded := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*gardencorev1beta1.Shoot).Status, e.ObjectNew.(*gardencorev1beta1.Shoot).Status
		return before.TechnicalID != after.TechnicalID || predicateutils.ReconciliationFinishedSuccessfully(before.LastOperation, after.LastOperation)
	}}
	return builder.ControllerManagedBy(mgr).Named("shoot-care").
		For(&gardencorev1beta1.Shoot{}, builder.WithPredicates(pickedUpOrSucceeded)).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrency}).
		Complete(c)
}

func (c *care) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	shoot := &gardencorev1beta1.Shoot{}
	if err := c.client.Get(ctx, request.NamespacedName, shoot); err != nil || shoot.Status.TechnicalID == "" {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var resources resourcesv1alpha1.ManagedResourceList
	if err := c.client.List(ctx, &resources, client.InNamespace(shoot.Status.TechnicalID)); err != nil {
		return reconcile.Result{}, err
	}
	var faults []Fault
	if c.faults != nil {
		faults = c.faults(shoot.DeepCopy())
	}

	var before, after []gardencorev1beta1.Condition
	for _, conditionType := range gardenerutils.GetShootConditionTypes(helper.IsWorkerless(shoot)) {
		old := helper.GetOrInitConditionWithClock(clock.RealClock{}, shoot.Status.Conditions, conditionType)
		checked := check(ctx, old, faults, resources.Items)
		if checked.Status == gardencorev1beta1.ConditionFalse && isPardoned(shoot.Status) {
			checked = helper.UpdatedConditionWithClock(clock.RealClock{}, checked, gardencorev1beta1.ConditionProgressing, checked.Reason, checked.Message, checked.Codes...)
		}
		before, after = append(before, old), append(after, checked)
	}
	if helper.ConditionsNeedUpdate(before, after) {
		merge := func(status *gardencorev1beta1.ShootStatus) {
			status.Conditions = helper.MergeConditions(status.Conditions, after...)
		}
		if err := patchStatus(ctx, c.client, shoot, merge); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{RequeueAfter: c.period}, nil
}

func check(ctx context.Context, old gardencorev1beta1.Condition, faults []Fault, resources []resourcesv1alpha1.ManagedResource) gardencorev1beta1.Condition {
	for _, fault := range faults {
		if fault.Condition == old.Type {
			return helper.FailedCondition(clock.RealClock{}, nil, nil, old, fault.Reason, fault.Message, fault.Codes...)
		}
	}
	counts := func(mr resourcesv1alpha1.ManagedResource) bool { return conditionOf(mr) == old.Type }
	if failed := newChecker(ctx).CheckManagedResources(old, resources, counts, nil, nil); failed != nil {
		return *failed
	}
	return helper.UpdatedConditionWithClock(clock.RealClock{}, old, gardencorev1beta1.ConditionTrue, "Checked", "No check fails.")
}

// conditionOf is the condition of its Shoot that a ManagedResource counts towards.
func conditionOf(mr resourcesv1alpha1.ManagedResource) gardencorev1beta1.ConditionType {
	if mr.Spec.Class == nil {
		return gardencorev1beta1.ShootSystemComponentsHealthy
	}
	return cmp.Or(gardencorev1beta1.ConditionType(mr.Labels[v1beta1constants.LabelCareConditionType]), gardencorev1beta1.ShootControlPlaneHealthy)
}

// isPardoned tells when gardenlet shows a False condition as Progressing. Its own function for that, PardonConditions,
// is in a package that does not build.
func isPardoned(status gardencorev1beta1.ShootStatus) bool {
	switch last := status.LastOperation; {
	case last == nil:
		return true
	case last.Type == gardencorev1beta1.LastOperationTypeCreate, last.Type == gardencorev1beta1.LastOperationTypeDelete:
		return last.State != gardencorev1beta1.LastOperationStateSucceeded
	default:
		return last.State == gardencorev1beta1.LastOperationStateProcessing && len(status.LastErrors) == 0
	}
}

// seedIsHealthy is what gardenlet would report as the Seed's condition SeedSystemComponentsHealthy.
func seedIsHealthy(ctx context.Context, seed client.Reader) (bool, error) {
	var resources resourcesv1alpha1.ManagedResourceList
	if err := seed.List(ctx, &resources, client.InNamespace(v1beta1constants.GardenNamespace)); err != nil {
		return false, err
	}
	condition := gardencorev1beta1.Condition{Type: gardencorev1beta1.SeedSystemComponentsHealthy}
	hasClass := func(mr resourcesv1alpha1.ManagedResource) bool { return mr.Spec.Class != nil }
	return newChecker(ctx).CheckManagedResources(condition, resources.Items, hasClass, nil, nil) == nil, nil
}

// newChecker needs no client for ManagedResources.
func newChecker(ctx context.Context) *checker.HealthChecker {
	return checker.NewHealthChecker(log.FromContext(ctx), nil, clock.RealClock{})
}
