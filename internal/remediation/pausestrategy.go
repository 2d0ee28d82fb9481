package remediation

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// pauseStrategy is the part of an object that pauses it.
type pauseStrategy interface {
	// isPaused reports whether the object is paused. recorded says whether healthgate has a record of pausing it.
	isPaused(obj *unstructured.Unstructured, recorded bool) (paused, ours bool)
	// pause pauses the object, and notes what to restore.
	pause(obj *unstructured.Unstructured, record *v1alpha1.Pause)
	resume(obj *unstructured.Unstructured, record v1alpha1.Pause)
}

const (
	// pausedAnnotation pauses a MachineHealthCheck of OpenShift or Cluster API by its presence.
	pausedAnnotation = "cluster.x-k8s.io/paused"
	pausedSwitch     = `%s.metadata.?annotations[?"` + pausedAnnotation + `"]`
	// ourValue is ignored by both. It shows when someone else has taken a pause over.
	ourValue = "healthgate"
)

type pauseByAnnotation struct{}

func (pauseByAnnotation) isPaused(obj *unstructured.Unstructured, _ bool) (paused, ours bool) {
	value, paused := obj.GetAnnotations()[pausedAnnotation]
	return paused, value == ourValue
}

func (pauseByAnnotation) pause(obj *unstructured.Unstructured, _ *v1alpha1.Pause) {
	setAnnotation(obj, pausedAnnotation, ourValue)
}

func (pauseByAnnotation) resume(obj *unstructured.Unstructured, _ v1alpha1.Pause) {
	setAnnotation(obj, pausedAnnotation, "")
}

// setAnnotation removes it if the value is empty.
func setAnnotation(obj *unstructured.Unstructured, key, value string) {
	if value == "" {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
		return
	}
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{key: value}))
}

// pauseByHealthTimeout is in a part of the template that machine-controller-manager copies to the machines in place, and
// leaves out when it looks for a reason to roll them.
type pauseByHealthTimeout struct{}

var timeoutField = []string{"spec", "template", "spec", "disableHealthTimeout"}

func (pauseByHealthTimeout) isPaused(obj *unstructured.Unstructured, recorded bool) (paused, ours bool) {
	paused, _, _ = unstructured.NestedBool(obj.Object, timeoutField...)
	return paused, paused && recorded
}

func (pauseByHealthTimeout) pause(obj *unstructured.Unstructured, record *v1alpha1.Pause) {
	record.Restore = nil
	if previous, set, _ := unstructured.NestedBool(obj.Object, timeoutField...); set {
		record.Restore = &previous
	}
	_ = unstructured.SetNestedField(obj.Object, true, timeoutField...) // It fails only on what the CRD refuses anyway.
}

func (pauseByHealthTimeout) resume(obj *unstructured.Unstructured, record v1alpha1.Pause) {
	unstructured.RemoveNestedField(obj.Object, timeoutField...)
	if record.Restore != nil {
		_ = unstructured.SetNestedField(obj.Object, *record.Restore, timeoutField...) // The field was there just now.
	}
}
