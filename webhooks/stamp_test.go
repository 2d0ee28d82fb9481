package webhooks

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/rollout"
)

// afterStampHook returns the submitted object as the hook's patch leaves it. The stored one has a UID and a stamp.
func afterStampHook(t *testing.T, s *server, object string, dryRun bool) *metav1.PartialObjectMetadata {
	t.Helper()
	body := strings.NewReplacer(
		managedResource("", "old"), managedResource(`"uid": "1", "generation": 1, "annotations": {"healthgate.dev/rollout": "the stored stamp"},`, "old"),
		`"dryRun": false`, fmt.Sprint(`"dryRun": `, dryRun),
	).Replace(update(object))
	patched := []byte(object)
	if encoded := post(t, s, mutatePath, body).Patch; encoded != nil {
		patch, err := jsonpatch.DecodePatch(encoded)
		if err == nil {
			patched, err = patch.Apply(patched)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	// The API server fills in a missing UID only after the mutating webhooks.
	obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: "1", Generation: 2}}
	if err := json.Unmarshal(patched, obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestOnlyARealRolloutIsSigned(t *testing.T) {
	for name, c := range map[string]struct {
		signer         *rollout.Signer
		dryRun, signed bool
	}{
		"a rollout":     {guardtest.Signer(), false, true},
		"a dry run":     {guardtest.Signer(), true, false},
		"without a key": {rollout.NewSigner(nil), false, false},
	} {
		s, _ := newServer(t)
		s.Signer = c.signer
		obj := afterStampHook(t, s, managedResource("", "image"), c.dryRun)
		stamp, believed := rollout.StampOn(obj), s.Env(nil).OwnStamp(obj)
		if len(stamp.Brought) != 1 || (stamp.Signature != "") != c.signed || (len(believed.Brought) == 1) != c.signed {
			t.Errorf("%s: the stamp is %+v, and what is believed %+v", name, stamp, believed)
		}
	}
}

func TestFullAnnotationsDoNotProtectASubmittedStamp(t *testing.T) {
	s, _ := newServer(t)
	for _, c := range []struct{ secret, submitted, want string }{
		{"image", "earlier", ""},
		{"old", "earlier", ""},
		{"image", "the stored stamp", "the stored stamp"},
	} {
		filler := strings.Repeat("x", 256<<10-len("a"+v1alpha1.AnnotationRollout+c.submitted))
		object := managedResource(fmt.Sprintf(`"annotations": {"a": %q, %q: %q},`, filler, v1alpha1.AnnotationRollout, c.submitted), c.secret)
		if got := afterStampHook(t, s, object, false).Annotations[v1alpha1.AnnotationRollout]; got != c.want {
			t.Errorf("%+v: got the stamp %q", c, got)
		}
	}
}
