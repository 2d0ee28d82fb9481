package gardenlet

import (
	"cmp"
	"context"
	"time"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	errorsutils "github.com/gardener/gardener/pkg/utils/errors"
	"github.com/gardener/gardener/pkg/utils/flow"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// The IDs under which a Shoot's lastErrors list a step that has failed.
const (
	TaskControlPlane          = "Deploying the control plane and extensions"
	TaskOperatingSystemConfig = "Deploying the operating system configuration"
	TaskWorker                = "Deploying the worker pools"
)

// link is a step under its task ID. One without a step is skipped.
type link struct {
	task string
	step Step
}

func (r *operator) chainFor(shoot *gardencorev1beta1.Shoot) []link {
	if shoot.DeletionTimestamp != nil {
		return []link{{TaskControlPlane, r.redeployControlPlane}, {"Deleting the namespace in the seed", deleteNamespace}}
	}
	chain := []link{{"Deploying the namespace in the seed", deployNamespace}, {TaskControlPlane, r.controlPlane}}
	if helper.IsWorkerless(shoot) {
		return chain
	}
	return append(chain, link{TaskOperatingSystemConfig, r.operatingSystemConfig}, link{TaskWorker, r.worker})
}

// runFlow reports progress in the Shoot's status. An error of an earlier attempt stays there until its step succeeds.
func (r *operator) runFlow(ctx context.Context, shoot *gardencorev1beta1.Shoot) *helper.WrappedLastErrors {
	operation := Operation{Shoot: shoot.DeepCopy(), Namespace: shoot.Status.TechnicalID, Seed: r.client}
	graph, previous := flow.NewGraph("Shoot operation"), flow.NewTaskIDs()
	for _, l := range r.chainFor(shoot) {
		run := func(ctx context.Context) error { return l.step(ctx, operation) }
		previous = flow.NewTaskIDs(graph.Add(flow.Task{Name: l.task, Fn: run, SkipIf: l.step == nil, Dependencies: previous}))
	}

	var failedBefore []string
	for _, lastError := range shoot.Status.LastErrors {
		failedBefore = append(failedBefore, ptr.Deref(lastError.TaskID, ""))
	}
	report := func(ctx context.Context, change func(*gardencorev1beta1.ShootStatus)) {
		if err := patchStatus(ctx, r.client, shoot, change); err != nil {
			log.FromContext(ctx).Error(err, "Could not report progress")
		}
	}
	err := graph.Compile().Run(ctx, flow.Opts{
		Log:          log.FromContext(ctx),
		ErrorContext: errorsutils.NewErrorContext(graph.Name(), failedBefore),
		ErrorCleaner: func(ctx context.Context, task string) {
			report(ctx, func(status *gardencorev1beta1.ShootStatus) {
				status.LastErrors = helper.DeleteLastErrorByTaskID(status.LastErrors, task)
			})
		},
		ProgressReporter: flow.NewImmediateProgressReporter(func(ctx context.Context, stats *flow.Stats) {
			report(ctx, func(status *gardencorev1beta1.ShootStatus) {
				if last := status.LastOperation; last != nil {
					last.Progress, last.Description, last.LastUpdateTime = stats.ProgressPercent(), cmp.Or(flow.MakeDescription(stats), last.Description), metav1.Now()
				}
			})
		}),
	})
	if err != nil {
		return helper.NewWrappedLastErrors(helper.FormatLastErrDescription(err), flow.Errors(err))
	}
	return nil
}

func (o Operation) namespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: o.Namespace, Labels: map[string]string{v1beta1constants.GardenRole: v1beta1constants.GardenRoleShoot},
	}}
}

func deployNamespace(ctx context.Context, o Operation) error {
	return client.IgnoreAlreadyExists(o.Seed.Create(ctx, o.namespace()))
}

// redeployControlPlane comes first in a deletion, because cleaning up a cluster needs its controllers. It does not
// bring back what an earlier attempt has begun to delete.
func (r *operator) redeployControlPlane(ctx context.Context, o Operation) error {
	var namespace corev1.Namespace
	if err := o.Seed.Get(ctx, client.ObjectKey{Name: o.Namespace}, &namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	if r.controlPlane == nil || namespace.DeletionTimestamp != nil {
		return nil
	}
	return r.controlPlane(ctx, o)
}

// deleteNamespace takes the ManagedResources with it, and the resource manager then deletes their objects.
func deleteNamespace(ctx context.Context, o Operation) error {
	if err := o.Seed.Delete(ctx, o.namespace()); err != nil {
		return client.IgnoreNotFound(err)
	}
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	return kubernetesutils.WaitUntilResourceDeleted(ctx, o.Seed, o.namespace(), time.Second/2)
}
