package guard_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/rollout"
)

// stamped is an old object with a new signed stamp, to be tampered with.
type stamped struct {
	env   *guard.Env
	obj   *metav1.ObjectMeta
	stamp v1alpha1.Rollout
}

func newStamped() *stamped {
	s := &stamped{
		env: &guard.Env{Now: guardtest.Now, Signer: guardtest.Signer()},
		obj: &metav1.ObjectMeta{Namespace: "a", Name: "b", UID: "1", Generation: 5, CreationTimestamp: metav1.NewTime(guardtest.Now.Add(-48 * time.Hour))},
		// JSON drops the fraction of a second and the zone, and the signature must outlast that.
		stamp: v1alpha1.Rollout{
			At: metav1.NewTime(guardtest.Now.Add(-time.Millisecond).In(time.FixedZone("", 3600))), Before: "Healthy", Generation: 4,
			Brought: []v1alpha1.Release{{To: "pool", Image: "os:1"}},
		},
	}
	s.stamp.Signature = s.env.Signer.Signature(s.obj, s.stamp)
	return s
}

// expect reads the stamp three times, and checks whether it is believed and how it is counted.
func (s *stamped) expect(t *testing.T, believed bool, counted string) {
	t.Helper()
	encoded, err := json.Marshal(s.stamp)
	if err != nil {
		t.Fatal(err)
	}
	s.obj.Annotations = map[string]string{v1alpha1.AnnotationRollout: string(encoded)}
	metrics.IgnoredStamps.Reset()
	for range 3 {
		if got := s.env.OwnStamp(s.obj); believed != (len(got.Brought) > 0) || believed == got.At.IsZero() {
			t.Fatalf("got the stamp %+v", got)
		}
	}
	for _, signature := range []string{"missing", "wrong"} {
		if got := testutil.ToFloat64(metrics.IgnoredStamps.WithLabelValues(signature)); got > 1 || (got == 1) != (signature == counted) {
			t.Errorf("it was counted %v times as %s", got, signature)
		}
	}
}

func TestOnlyAStampSignedForTheObjectIsEvidence(t *testing.T) {
	longAgo := metav1.NewTime(guardtest.Now.Add(-2 * time.Hour))
	for name, c := range map[string]struct {
		change   func(*stamped)
		believed bool
		counted  string
	}{
		"as written":               {func(*stamped) {}, true, ""},
		"after later updates":      {func(s *stamped) { s.obj.Generation += 3 }, true, ""},
		"in another namespace":     {func(s *stamped) { s.obj.Namespace = "c" }, false, "wrong"},
		"under another name":       {func(s *stamped) { s.obj.Name = "c" }, false, "wrong"},
		"on a recreated object":    {func(s *stamped) { s.obj.UID = "2" }, false, "wrong"},
		"with another time":        {func(s *stamped) { s.stamp.At.Time = s.stamp.At.Add(time.Second) }, false, "wrong"},
		"with another health":      {func(s *stamped) { s.stamp.Before = "Unhealthy" }, false, "wrong"},
		"with another generation":  {func(s *stamped) { s.stamp.Generation-- }, false, "wrong"},
		"with one more release":    {func(s *stamped) { s.stamp.Brought = append(s.stamp.Brought, v1alpha1.Release{Image: "os:2"}) }, false, "wrong"},
		"under another key":        {func(s *stamped) { s.env.Signer.SetKey([]byte("another")) }, false, "wrong"},
		"unsigned":                 {func(s *stamped) { s.stamp.Signature = "" }, false, "missing"},
		"unsigned, without a key":  {func(s *stamped) { s.stamp.Signature, s.env.Signer = "", rollout.NewSigner(nil) }, false, "missing"},
		"unsigned and old":         {func(s *stamped) { s.stamp.Signature, s.stamp.At = "", longAgo }, false, ""},
		"backdated, on a creation": {func(s *stamped) { s.stamp.At, s.obj.CreationTimestamp.Time = longAgo, guardtest.Now }, false, "wrong"},
		"blind":                    {func(s *stamped) { s.stamp = *rollout.BlindStamp(guardtest.Now) }, false, ""},
		"outside the server":       {func(s *stamped) { s.env.Signer = nil }, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStamped()
			c.change(s)
			s.expect(t, c.believed, c.counted)
		})
	}
}

func TestEveryFieldOfAReleaseIsSigned(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[v1alpha1.Release]()) {
		t.Run(field.Name, func(t *testing.T) {
			s := newStamped()
			reflect.ValueOf(&s.stamp.Brought[0]).Elem().FieldByIndex(field.Index).SetString("edited")
			s.expect(t, false, "wrong")
		})
	}
}

func TestAStoredSignatureStaysValid(t *testing.T) {
	s := newStamped()
	s.stamp.Signature = "cPTMJfhZdL39zTppTSgYqQ"
	s.expect(t, true, "")
}

func TestAnObjectWithoutAStampIsNotCounted(t *testing.T) {
	s := newStamped()
	s.obj.CreationTimestamp.Time = guardtest.Now
	metrics.IgnoredStamps.Reset()
	if got := s.env.OwnStamp(s.obj); !got.At.IsZero() || testutil.CollectAndCount(metrics.IgnoredStamps) > 0 {
		t.Errorf("got the stamp %+v, or a count", got)
	}
}
