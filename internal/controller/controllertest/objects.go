package controllertest

import (
	"encoding/json"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// HealthChecks are OpenShift's.
var HealthChecks = schema.GroupVersionKind{Group: "machine.openshift.io", Version: "v1beta1", Kind: "MachineHealthCheck"}

// HealthCheck returns one with the name "workers", and with the record of a pause unless that is nil.
func HealthCheck(namespace string, pause *v1alpha1.Pause) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(HealthChecks)
	obj.SetNamespace(namespace)
	obj.SetName("workers")
	if pause != nil {
		obj.SetAnnotations(Annotation(v1alpha1.AnnotationPause, pause))
	}
	return obj
}

// Annotation returns one whose value is JSON.
func Annotation(key string, value any) map[string]string {
	encoded, err := json.Marshal(value)
	utilruntime.Must(err)
	return map[string]string{key: string(encoded)}
}

// Shoot returns one with the name "a" on Kubernetes 1.34.1. It has just been reconciled, and its only condition has had
// the status for an hour.
func Shoot(namespace string, status gardencorev1beta1.ConditionStatus) *gardencorev1beta1.Shoot {
	return &gardencorev1beta1.Shoot{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "a", Generation: 2},
		Spec:       gardencorev1beta1.ShootSpec{Kubernetes: gardencorev1beta1.Kubernetes{Version: "1.34.1"}, Provider: gardencorev1beta1.Provider{Type: "demo"}},
		Status: gardencorev1beta1.ShootStatus{
			ObservedGeneration: 2,
			LastOperation:      &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateSucceeded, LastUpdateTime: metav1.Now()},
			Conditions: []gardencorev1beta1.Condition{
				{Type: gardencorev1beta1.ShootControlPlaneHealthy, Status: status, LastTransitionTime: metav1.NewTime(time.Now().Add(-time.Hour))},
			},
		},
	}
}
