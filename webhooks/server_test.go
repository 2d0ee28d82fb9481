package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/policy"
)

func init() { log.SetLogger(logr.Discard()) }

// secrets is an empty cluster in which a Secret's name says how reading it goes.
type secrets struct {
	client.Reader
	released <-chan struct{}
}

func (c secrets) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	secret, ok := into.(*corev1.Secret)
	if !ok {
		return c.Reader.Get(ctx, key, into)
	}
	payload := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + key.Name + "}"
	switch key.Name {
	case "image":
		payload = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{image: a}]}"
	case "panics":
		panic("a bug")
	case "hangs":
		<-c.released
	case "missing":
		return c.Reader.Get(ctx, key, into)
	case "unreadable":
		return errors.New("refused")
	case "broken":
		payload = "a: ["
	}
	secret.Data = map[string][]byte{"data.yaml": []byte(payload)}
	return nil
}

func newServer(t *testing.T) (*server, *events.FakeRecorder) {
	t.Helper()
	empty, recorder := files.New(nil, "", nil), events.NewFakeRecorder(10)
	shared := &controller.Server{Cluster: empty.Cluster(), Policies: &policy.Source{Reader: empty}, Recorder: recorder, Load: &load.Monitor{}}
	shared.Cluster.Reader = secrets{empty, t.Context().Done()}
	return &server{Server: shared, deadline: time.Minute, now: time.Now}, recorder
}

func managedResource(metadata, secret string) string {
	return fmt.Sprintf(`{"apiVersion": "resources.gardener.cloud/v1alpha1", "kind": "ManagedResource", "future": [1],
		"metadata": {%s "name": "addon", "namespace": "a", "resourceVersion": "7"}, "spec": {"class": "seed", "secretRefs": [{"name": %q}]}}`, metadata, secret)
}

func update(object string) string {
	return `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "UPDATE", "dryRun": false,
		"kind": {"group": "resources.gardener.cloud", "version": "v1alpha1", "kind": "ManagedResource"},
		"oldObject": ` + managedResource("", "old") + `, "object": ` + object + `}}`
}

func post(t *testing.T, s *server, path, body string) *admissionv1.AdmissionResponse {
	t.Helper()
	mux := http.NewServeMux()
	for _, h := range hooks {
		mux.Handle(h.path(), s.route(h))
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	mux.ServeHTTP(recorder, request)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil {
		t.Fatal(err, recorder.Body)
	}
	return review.Response
}

const validatePath, mutatePath = "/validate/managedresources", "/mutate/managedresources"

func TestAMalformedReviewGetsAClearError(t *testing.T) {
	s, _ := newServer(t)
	good := update(managedResource("", "new"))
	for body, want := range map[string]string{
		"{":  "json",
		"{}": "request.uid and request.operation are required",
		strings.Replace(good, `"ManagedResource"}`, `"Pod"}`, 1): "takes the kind",
		strings.Replace(good, "oldObject", "other", 1):           "request.oldObject is missing",
		update(`"text"`):                  "request.object is missing or is not an object",
		good + strings.Repeat(" ", 8<<20): "too large",
	} {
		if got := post(t, s, validatePath, body); got.Allowed || got.Result.Code/100 != 4 || !strings.Contains(got.Result.Message, want) {
			t.Errorf("want %q, got %+v", want, got.Result)
		}
	}
	if got := post(t, s, validatePath, good); !got.Allowed || len(got.Warnings) > 0 {
		t.Errorf("afterwards: got %+v", got)
	}
}

func TestWhatCannotBeJudgedPassesWithAWarning(t *testing.T) {
	for object, want := range map[string]string{
		managedResource("", "panics"):   "internal error",
		managedResource("", "hangs"):    "time ran out",
		`{"spec": {"secretRefs": "a"}}`: "could not be decoded",
	} {
		s, _ := newServer(t)
		if want == "time ran out" {
			s.deadline = time.Millisecond
		}
		if got := post(t, s, validatePath, update(object)); !got.Allowed || !strings.Contains(fmt.Sprint(got.Warnings), want) {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
}

func TestARolloutThatCannotBeReadIsStampedAsUnknown(t *testing.T) {
	s, _ := newServer(t)
	if got := post(t, s, mutatePath, update(managedResource("", "panics"))); !got.Allowed || !strings.Contains(string(got.Patch), `\"rolled\":[\"*\"]`) {
		t.Errorf("got %+v with the patch %s", got, got.Patch)
	}
}

func TestOnlyARealRequestLeavesAnEvent(t *testing.T) {
	s, recorder := newServer(t)
	body := update(managedResource("", "broken"))
	dry := post(t, s, validatePath, strings.Replace(body, `"dryRun": false`, `"dryRun": true`, 1))
	if dry.Allowed || len(recorder.Events) != 0 {
		t.Fatalf("got %+v and %d Events", dry, len(recorder.Events))
	}
	if diff := cmp.Diff(dry, post(t, s, validatePath, body)); diff != "" || len(recorder.Events) != 1 {
		t.Errorf("got %d Events and another answer:\n%s", len(recorder.Events), diff)
	}
}

func TestTheStampAppliesToAnyObjectAndTouchesNothingElse(t *testing.T) {
	s, _ := newServer(t)
	fixed := time.Now()
	s.now = func() time.Time { return fixed }
	for _, metadata := range []string{"", `"annotations": null,`, `"annotations": {},`, `"annotations": {"a/b": "c"},`, `"annotations": {"healthgate.dev/rollout": "forged"},`} {
		object := managedResource(metadata, "new")
		patch, err := jsonpatch.DecodePatch(post(t, s, mutatePath, update(object)).Patch)
		if err != nil {
			t.Fatal(err)
		}
		patched, err := patch.Apply([]byte(object))
		var before, after unstructured.Unstructured
		if err != nil || before.UnmarshalJSON([]byte(object)) != nil || after.UnmarshalJSON(patched) != nil {
			t.Fatalf("%s: %v", metadata, err)
		}

		stamp := after.GetAnnotations()[v1alpha1.AnnotationRollout]
		before.SetAnnotations(labels.Merge(before.GetAnnotations(), labels.Set{
			v1alpha1.AnnotationRollout: stamp, v1alpha1.AnnotationHealth: "progressing", v1alpha1.AnnotationHistory: after.GetAnnotations()[v1alpha1.AnnotationHistory],
		}))
		if diff := cmp.Diff(before, after); diff != "" || !strings.Contains(stamp, `"before":"Healthy"`) {
			t.Errorf("%s: stamp %s\n%s", metadata, stamp, diff)
		}
		if again := post(t, s, mutatePath, update(string(patched))); again.Patch != nil {
			t.Errorf("%s: a second call patches %s", metadata, again.Patch)
		}
	}
}

func TestTheStampGivesWayToFullAnnotations(t *testing.T) {
	s, _ := newServer(t)
	full := managedResource(`"annotations": {"a": "`+strings.Repeat("x", 256<<10-10)+`"},`, "new")
	if got := post(t, s, mutatePath, update(full)); !got.Allowed || got.Patch != nil {
		t.Errorf("got the patch %s", got.Patch)
	}
}
