package gate

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/text"
)

// Setter is who last changed an override, as the API server has authenticated them.
type Setter struct {
	User string    `json:"user"`
	At   time.Time `json:"at"`
}

// setterRecord is the value of healthgate.dev/override-by.
type setterRecord struct {
	Setter
	// Of ties the record to one override of one object. So it is not believed after a change that the webhook has
	// missed, nor on a new object, whose UID nobody knows beforehand.
	Of string `json:"of"`
}

func overrideDigest(stored, obj metav1.Object) string {
	annotations := obj.GetAnnotations()
	return rollout.Digest(string(stored.GetUID()), fmt.Appendf(nil, "%q %q", annotations[v1alpha1.AnnotationOverrideUntil], annotations[v1alpha1.AnnotationOverrideReason]))
}

// RecordSetter returns what healthgate.dev/override-by must hold after a user's update. It is empty for no annotation.
func RecordSetter(old, updated metav1.Object, user string, now time.Time) string {
	before, after := old.GetAnnotations(), updated.GetAnnotations()
	isKept := func(key string) bool { return before[key] == after[key] }
	switch {
	case after[v1alpha1.AnnotationOverrideUntil] == "":
		return ""
	case isKept(v1alpha1.AnnotationOverrideUntil) && isKept(v1alpha1.AnnotationOverrideReason):
		return before[v1alpha1.AnnotationOverrideBy]
	}
	encoded, err := json.Marshal(setterRecord{Setter{text.Shorten(user), now.UTC().Truncate(time.Second)}, overrideDigest(old, updated)})
	utilruntime.Must(err)
	return string(encoded)
}

// SetterOf returns who has set the object's present override, or nil if that is not on record.
func SetterOf(obj metav1.Object) *Setter {
	var record setterRecord
	if json.Unmarshal([]byte(obj.GetAnnotations()[v1alpha1.AnnotationOverrideBy]), &record) != nil || record.Of != overrideDigest(obj, obj) {
		return nil
	}
	return &record.Setter
}

// OverrideFlaw says why the object's override does not count, if it has such a one. The text holds no running clock.
func OverrideFlaw(obj metav1.Object, now time.Time) string {
	if until, err := time.Parse(time.RFC3339, obj.GetAnnotations()[v1alpha1.AnnotationOverrideUntil]); err == nil && !until.After(now) {
		return "it has ended"
	}
	_, flaw := override(obj, now)
	return flaw
}
