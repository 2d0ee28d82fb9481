package rollout

import (
	"encoding/json"
	"fmt"
	"slices"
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

func configurations(hash string, count int) (list []v1alpha1.Release) {
	for i := range count {
		list = append(list, v1alpha1.Release{To: fmt.Sprint("Deployment/a/w", i), Configuration: hash})
	}
	return list
}

func TestConfigurationsLeaveTheHistoryOfImagesAsItIs(t *testing.T) {
	plain, mixed := newObject(), newObject()
	for i, step := range []Change{bump("1", "2"), {}, bump("2", "3"), bump("3", "1"), {}, bump("1", "2"), bump("2", "4"), {}, {}} {
		want := plain.rollOut(time.Minute, step)
		// The second change of configuration is the revert of the first.
		forth, back := fmt.Sprint(i), fmt.Sprint(i+1)
		if i > 1 {
			forth, back = fmt.Sprint("to", i), fmt.Sprint("from", i)
		}
		step.Brought, step.Replaced = append(configurations(forth, 100), step.Brought...), append(configurations(back, 100), step.Replaced...)
		got := mixed.rollOut(time.Minute, step)
		for _, image := range slices.Concat(images("1"), images("2"), images("3")) {
			if got.IsRollback(image) != want.IsRollback(image) || has(got.Last.Left, image) != has(want.Last.Left, image) {
				t.Fatalf("step %d: they differ on %v", i, image)
			}
		}
		if gap := got.Gap(mixed.now); gap != want.Gap(plain.now) {
			t.Fatalf("step %d: the gap is %q", i, gap)
		}
		for _, revert := range configurations(back, 100) {
			if revert.Fields, revert.As = "args", "w"; got.IsRollback(revert) == (i == 1) {
				t.Fatalf("step %d: %v is a rollback: %t", i, revert, i == 1)
			}
		}
	}
}

func TestAStampCountsWhatItHasNoRoomFor(t *testing.T) {
	for workloads, omitted := range map[int]int{64: 0, 70: 12} {
		stamp := newObject().rollOut(0, Change{Brought: append(images("2")[:workloads], configurations("a", workloads)...)}).Last
		if len(stamp.Brought) != 128 || stamp.Omitted != omitted {
			t.Errorf("%d workloads: it lists %d and omits %d", workloads, len(stamp.Brought), stamp.Omitted)
		}
	}
}
