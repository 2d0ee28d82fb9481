package webhooks

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/rollout"
)

// annotateAs returns the object after a user has submitted those annotations, with a Secret that is "old" for no rollout.
func annotateAs(t *testing.T, user string, stored, submitted map[string]string, secret string) *metav1.PartialObjectMetadata {
	t.Helper()
	with := func(annotations map[string]string, secret string) string {
		encoded, _ := json.Marshal(annotations)
		return managedResource(fmt.Sprintf(`"uid": "1", "annotations": %s,`, encoded), secret)
	}
	s, _ := newServer(t)
	patched := []byte(with(submitted, secret))
	body := strings.NewReplacer(managedResource("", "old"), with(stored, "old"), `"dryRun": false`, fmt.Sprintf(`"userInfo": {"username": %q}`, user)).Replace(update(string(patched)))
	if encoded := post(t, s, mutatePath, body).Patch; encoded != nil {
		patch, err := jsonpatch.DecodePatch(encoded)
		if err == nil {
			patched, err = patch.Apply(patched)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	obj := &metav1.PartialObjectMetadata{}
	if err := json.Unmarshal(patched, obj); err != nil {
		t.Fatal(err)
	}
	if err := apivalidation.ValidateAnnotationsSize(obj.Annotations); err != nil {
		t.Error(err)
	}
	return obj
}

func TestTheSetterOfAnOverrideIsTheAuthenticatedUser(t *testing.T) {
	const until, reason, by = v1alpha1.AnnotationOverrideUntil, v1alpha1.AnnotationOverrideReason, v1alpha1.AnnotationOverrideBy
	override := map[string]string{until: "2026-03-01T13:00:00Z", reason: "a"}
	alices := annotateAs(t, "alice", nil, override, "old").Annotations
	edited := func(key, value string) map[string]string { return labels.Merge(alices, labels.Set{key: value}) }
	full := maps.Clone(alices)
	full["filler"] = strings.Repeat("x", 256<<10-len("filler"+until+override[until]+reason+"b"+by+"x"))
	full[reason], full[by] = "b", "x"

	for name, c := range map[string]struct {
		stored, submitted map[string]string
		want              string
	}{
		"a new one":                   {nil, override, "bob"},
		"a new one in another's name": {nil, alices, "bob"},
		"a longer one":                {alices, edited(until, "2026-03-01T14:00:00Z"), "bob"},
		"another reason":              {alices, edited(reason, "b"), "bob"},
		"another annotation":          {alices, edited("a", "b"), "alice"},
		"an edit of the record":       {alices, edited(by, strings.Replace(alices[by], "alice", "carol", 1)), "alice"},
		"a manifest without it":       {alices, override, "alice"},
		"a record added later":        {override, alices, ""},
		"a lifted one":                {alices, map[string]string{by: alices[by]}, ""},
		"no room":                     {alices, full, ""},
	} {
		for _, secret := range []string{"old", "image"} {
			obj, got := annotateAs(t, "bob", c.stored, c.submitted, secret), ""
			if setter := gate.SetterOf(obj); setter != nil {
				got = setter.User
			}
			if _, has := obj.Annotations[by]; got != c.want || has != (c.want != "") {
				t.Errorf("%s, with the Secret %s: got %q from %q", name, secret, got, obj.Annotations[by])
			}
			if stamped := rollout.StampOn(obj).Before != ""; stamped != (secret == "image" && name != "no room") {
				t.Errorf("%s, with the Secret %s: stamped is %t", name, secret, stamped)
			}
		}
	}
	if setter := gate.SetterOf(&metav1.ObjectMeta{UID: "2", Annotations: alices}); setter != nil {
		t.Errorf("a copy on another object names %+v", setter)
	}
}
