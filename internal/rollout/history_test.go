package rollout

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// object takes one rollout after another.
type object struct {
	metav1.ObjectMeta
	now time.Time
}

func newObject() *object { return &object{now: time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)} }

func (o *object) rollOut(after time.Duration, change Change) History {
	o.now, change.Before = o.now.Add(after), health.Healthy
	encoded, _ := json.Marshal(NewStamp(o, HistoryOf(o), change, o.now))
	o.Annotations = map[string]string{v1alpha1.AnnotationRollout: string(encoded)}
	return HistoryOf(o)
}

// images are more than a stamp lists by name.
func images(tag string) (list []v1alpha1.Release) {
	for i := range 100 {
		list = append(list, v1alpha1.Release{To: fmt.Sprint("Deployment/a/w", i), Image: "app:" + tag})
	}
	return list
}

func bump(from, to string) Change {
	return Change{Replaced: images(from), Brought: images(to)}
}

func TestEveryImageThatWasLeftWithinADayIsARollback(t *testing.T) {
	o := newObject()
	o.rollOut(0, bump("1", "2"))
	o.rollOut(time.Hour, Change{})
	history := o.rollOut(time.Hour, bump("2", "3"))
	for tag, want := range map[string]bool{"1": true, "2": true, "3": false, "4": false} {
		for _, image := range images(tag) {
			if history.IsRollback(image) != want {
				t.Fatalf("%v: want %t", image, want)
			}
		}
	}
	if gap := history.Gap(o.now); gap != "" {
		t.Error(gap)
	}

	o.rollOut(time.Hour, bump("3", "1"))
	if history = o.rollOut(time.Hour, bump("1", "2")); history.IsRollback(images("1")[99]) || history.IsRollback(images("3")[99]) {
		t.Error("a second try of what a rollback has taken back counts as a rollback")
	}
}

func TestTheHistoryIsBoundedAndSaysWhenItHasOverflowed(t *testing.T) {
	o := newObject()
	for i := range 600 {
		history := o.rollOut(time.Minute, Change{Configurations: []string{Digest("a", fmt.Append(nil, i))}})
		if overflowed := i >= mostDigests; history.Had(Digest("a", []byte("0"))) == overflowed || (history.Gap(o.now) != "") != overflowed {
			t.Fatalf("after %d rollouts the gap is %q", i+1, history.Gap(o.now))
		}
	}
	if size := len(o.Annotations[v1alpha1.AnnotationRollout]); size > 8<<10 {
		t.Errorf("the stamp has %d bytes", size)
	}
	if history := o.rollOut(25*time.Hour, Change{}); len(history.Last.Earlier) > 0 {
		t.Errorf("a day later it still holds %v", history.Last.Earlier)
	}
}
