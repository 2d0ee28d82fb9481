package remediation

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// pauseStrategy is how a platform's targets are paused and resumed. Its methods work on the object in memory.
type pauseStrategy interface {
	// isPaused reports whether the object is paused, and whether by healthgate. recorded says whether healthgate has a
	// record of pausing it.
	isPaused(obj *unstructured.Unstructured, recorded bool) (paused, ours bool)
	// pause also saves the value that it replaces in the record, for resume to restore.
	pause(obj *unstructured.Unstructured, record *v1alpha1.Pause)
	resume(obj *unstructured.Unstructured, record v1alpha1.Pause)
}

const (
	// pausedAnnotation pauses a MachineHealthCheck of OpenShift or Cluster API by its presence.
	pausedAnnotation = "cluster.x-k8s.io/paused"
	pausedSwitch     = `%s.metadata.?annotations[?"` + pausedAnnotation + `"]`
	// ourValue marks a pause as healthgate's. The platforms ignore the value, so any other one means that someone else
	// has set the pause or taken it over.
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

// setAnnotation removes the annotation if the value is empty.
func setAnnotation(obj *unstructured.Unstructured, key, value string) {
	if value == "" {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
		return
	}
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{key: value}))
}

// pauseByHealthTimeout sets disableHealthTimeout in the machine template. machine-controller-manager copies that field
// to existing machines in place, so changing it rolls no node.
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
	_ = unstructured.SetNestedField(obj.Object, true, timeoutField...) // It fails only if a parent is no map, which the CRD forbids.
}

func (pauseByHealthTimeout) resume(obj *unstructured.Unstructured, record v1alpha1.Pause) {
	unstructured.RemoveNestedField(obj.Object, timeoutField...)
	if record.Restore != nil {
		_ = unstructured.SetNestedField(obj.Object, *record.Restore, timeoutField...) // The parent maps exist, since the target was paused.
	}
}
