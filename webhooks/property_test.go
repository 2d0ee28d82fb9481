package webhooks

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/policy"
)

func reviewFor(h hook, old, object string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "UPDATE", "namespace": "a",
		"kind": {"group": %q, "version": %q, "kind": %q}, "subResource": %q, "oldObject": %s, "object": %s}}`, h.group, h.versions[0], h.kind, h.subresource, old, object)
}

// upgrading is a cluster in which Gardener's machines are to be paused. On the other platforms nothing is.
var upgrading = sync.OnceValue(func() client.Client {
	optIn := &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
	optIn.Spec.Remediation.GardenerMachines = true
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{v1alpha1.AnnotationSettledVersions: `{"pool": "older"}`}}}
	cluster.Spec.Shoot.Raw = []byte(`{"spec": {"provider": {"workers": [{"name": "pool"}]}}}`)
	return fake.NewClientBuilder().WithScheme(lookup.Scheme).WithObjects(optIn, cluster).Build()
})

// stillServer has a clock that stands, so that the same request gets the same answer.
func stillServer(t *testing.T) *server {
	t.Helper()
	s, _ := newServer(t)
	s.now, s.Recorder = func() time.Time { return time.Unix(1e9, 0) }, &events.FakeRecorder{}
	s.Direct, s.Policies = upgrading(), &policy.Source{Reader: upgrading()}
	return s
}

// randomObject has the parts that patches touch, in every shape that an API server may send them.
func randomObject(random *rand.Rand, h hook) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	someOf := func(items ...string) string {
		random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		return strings.Join(items[:random.IntN(len(items)+1)], ",")
	}
	conditions := func(field string) string {
		var all []string
		for _, typ := range []string{"ResourcesApplied", "APIServerAvailable", "WorkloadsHealthy", "ConfigurationValid", "UpgradeAllowed", "Other"} {
			all = append(all, fmt.Sprintf(`{"type": %q, "status": %q, "reason": %q, "lastTransitionTime": "2000-01-01T00:00:00Z", "future": 1}`,
				typ, oneOf("True", "False", "Unknown"), oneOf("Checked", "HealthGateOld")))
		}
		return fmt.Sprintf("%q: %s", field, oneOf("null", "["+someOf(all...)+"]", "["+someOf(all...)+"]"))
	}
	annotations := someOf(`"a/b~c": "d"`, `"healthgate.dev/health": "healthy"`, `"healthgate.dev/rollout": `+oneOf(`""`, `"garbled"`, `"{}"`, `"{\"passed\":\"7\"}"`),
		`"healthgate.dev/pause": "garbled"`, `"healthgate.dev/history": `+oneOf(`""`, `"garbled"`), `"cluster.x-k8s.io/paused": `+oneOf(`""`, `"healthgate"`))
	return fmt.Sprintf(`{"apiVersion": "%s/%s", "kind": %q, "metadata": {%s "name": "a", "namespace": "a", "resourceVersion": "7"}, %s
		"spec": {"class": "seed", "secretRefs": [{"name": %q}], "kubernetes": {"version": %q}}}`, h.group, h.versions[0], h.kind,
		oneOf("", `"annotations": null,`, `"annotations": {`+annotations+`},`, `"annotations": {`+annotations+`},`),
		oneOf("", `"status": null,`, `"status": {`+someOf(conditions("conditions"), conditions("constraints"))+`},`),
		oneOf("old", "new", "broken"), oneOf("1.34.1", "1.35.0"))
}

// expectSoundPatch reports whether there was a patch.
func expectSoundPatch(t *testing.T, s *server, h hook, old, object string) bool {
	t.Helper()
	response := post(t, s, h.path(), reviewFor(h, old, object))
	if !response.Allowed {
		t.Fatalf("%s refuses: %+v", h.path(), response.Result)
	}
	if response.Patch == nil {
		return false
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	if err != nil {
		t.Fatal(err)
	}
	patched, err := patch.Apply([]byte(object))
	if err != nil {
		t.Fatalf("%s: %s does not apply to %s: %v", h.path(), response.Patch, object, err)
	}
	if again := post(t, s, h.path(), reviewFor(h, old, string(patched))); again.Patch != nil {
		t.Fatalf("%s patches its own result %s with %s", h.path(), patched, again.Patch)
	}
	return true
}

func TestEveryPatchAppliesAndIsIdempotent(t *testing.T) {
	random, s := rand.New(rand.NewPCG(3, 7)), stillServer(t)
	for _, h := range slices.DeleteFunc(slices.Clone(hooks), func(h hook) bool { return !h.mutating }) {
		patches := 0
		for range 150 {
			if expectSoundPatch(t, s, h, randomObject(random, h), randomObject(random, h)) {
				patches++
			}
		}
		if patches == 0 {
			t.Errorf("%s never patched", h.path())
		}
	}
}

// FuzzReview sends any bytes as a whole review, and as the two objects of a sound one.
func FuzzReview(f *testing.F) {
	random := rand.New(rand.NewPCG(4, 7))
	for i, h := range hooks {
		old, object := randomObject(random, h), randomObject(random, h)
		f.Add(uint8(i), old, object)
		f.Add(uint8(i), "", reviewFor(h, old, object))
	}
	f.Fuzz(func(t *testing.T, route uint8, old, object string) {
		if strings.Contains(old+object, "hangs") || strings.Contains(old+object, "panics") {
			return // These names make the test's cluster misbehave.
		}
		h, s := hooks[int(route)%len(hooks)], stillServer(t)
		body := object
		// The API server encodes objects anew, so they have no key twice.
		var decoded [2]map[string]any
		isSound := json.Unmarshal([]byte(old), &decoded[0]) == nil && json.Unmarshal([]byte(object), &decoded[1]) == nil &&
			!slices.ContainsFunc(decoded[:], func(obj map[string]any) bool { _, has := obj["metadata"].(map[string]any); return !has })
		if isSound {
			encoded := func(obj map[string]any) string { text, _ := json.Marshal(obj); return string(text) }
			old, object = encoded(decoded[0]), encoded(decoded[1])
			body = reviewFor(h, old, object)
		}
		if response := post(t, s, h.path(), body); response.Result.Code >= 500 || strings.Contains(fmt.Sprint(response.Warnings), "internal error") {
			t.Fatalf("%s: %+v", h.path(), response)
		}
		if isSound && h.mutating {
			expectSoundPatch(t, s, h, old, object)
		}
	})
}
