package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/internal/kinds"
)

// dryRunServer serves Shoots, ManagedResources and Secrets in the namespace "default", and gives every write one answer.
type dryRunServer struct {
	// stored holds objects as YAML, by resource and name.
	stored  map[string]string
	answer  *apierrors.StatusError
	warning string

	mutex  sync.Mutex
	writes []string
}

var dryRunAPIs = map[string]string{
	"/api":    `{"versions": ["v1"]}`,
	"/api/v1": `{"groupVersion": "v1", "resources": [{"name": "secrets", "kind": "Secret", "namespaced": true}]}`,
	"/apis": `{"groups": [{"name": "core.gardener.cloud", "versions": [{"groupVersion": "core.gardener.cloud/v1beta1", "version": "v1beta1"}]},
		{"name": "resources.gardener.cloud", "versions": [{"groupVersion": "resources.gardener.cloud/v1alpha1", "version": "v1alpha1"}]}]}`,
	"/apis/core.gardener.cloud/v1beta1":       `{"resources": [{"name": "shoots", "kind": "Shoot", "namespaced": true}]}`,
	"/apis/resources.gardener.cloud/v1alpha1": `{"resources": [{"name": "managedresources", "kind": "ManagedResource", "namespaced": true}]}`,
}

func (s *dryRunServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, name, _ := strings.Cut(r.URL.Path, "/namespaces/default/")
	content, answer := dryRunAPIs[r.URL.Path]+s.stored[name], apierrors.NewNotFound(schema.GroupResource{}, name)
	if r.Method != http.MethodGet {
		body := must(io.ReadAll(r.Body))
		query := r.URL.Query()
		query.Del("timeout")
		s.mutex.Lock()
		s.writes = append(s.writes, fmt.Sprintf("%s %s?%s %s", r.Method, name, query.Encode(), strings.TrimSpace(string(body))))
		s.mutex.Unlock()
		if s.warning != "" {
			w.Header().Set("Warning", fmt.Sprintf("299 - %q", s.warning))
		}
		if answer = s.answer; answer != nil {
			content = ""
		} else if content == "" {
			content = string(body)
		}
	}
	if content != "" {
		_, _ = w.Write(must(yaml.YAMLToJSON([]byte(content))))
		return
	}
	status := answer.ErrStatus
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	w.WriteHeader(int(status.Code))
	_, _ = w.Write(must(json.Marshal(status)))
}

func (s *dryRunServer) check(t *testing.T, update string, args ...string) result {
	t.Helper()
	server := httptest.NewServer(s)
	defer server.Close()
	return call(t, update, append([]string{"check", "-f", "-", "--server", server.URL}, args...)...)
}

func TestTheServersAnswerDeniesOnlyIfItIsProof(t *testing.T) {
	shoots := schema.GroupResource{Group: kinds.Shoot.Group, Resource: "shoots"}
	unsupported := field.Invalid(field.NewPath("spec", "kubernetes", "version"), "1.36", "unsupported")
	byWebhook := func(name, message string) *apierrors.StatusError {
		return apierrors.NewBadRequest(fmt.Sprintf("admission webhook %q denied the request: %s", name, message))
	}
	for name, c := range map[string]struct {
		server   *dryRunServer
		exitCode int
		says     string
	}{
		"accepted": {&dryRunServer{}, exitFine, "\": allowed\n$"},
		"invalid": {&dryRunServer{answer: apierrors.NewInvalid(kinds.Shoot.GroupKind(), "a", field.ErrorList{field.Forbidden(field.NewPath("spec", "kubernetes", "version"), "cannot skip")})},
			exitNegative, `deny  server-dry-run: the API server would refuse Shoot "a": spec.kubernetes.version: Forbidden: cannot skip.`},
		"invalid, as a 403": {&dryRunServer{answer: apierrors.NewForbidden(shoots, "a", unsupported)}, exitNegative, `is forbidden: spec.kubernetes.version: Invalid value: "1.36": unsupported.`},
		"twice so": {&dryRunServer{answer: apierrors.NewForbidden(shoots, "a", field.ErrorList{unsupported, field.Required(field.NewPath("spec", "a"), "")}.ToAggregate())},
			exitNegative, "would refuse"},
		"a policy's 403": {&dryRunServer{answer: apierrors.NewForbidden(shoots, "a", fmt.Errorf("ValidatingAdmissionPolicy 'a' with binding 'a' denied request: is forbidden: %w", unsupported))},
			exitFine, "proves nothing"},
		"forbidden":       {&dryRunServer{answer: apierrors.NewForbidden(shoots, "a", errors.New("no right"))}, exitFine, `warn  server-dry-run: the dry run of Shoot "a" proves nothing: shoots.core.gardener.cloud "a" is forbidden: no right.`},
		"failing":         {&dryRunServer{answer: apierrors.NewInternalError(errors.New("down"))}, exitFine, "proves nothing: Internal error"},
		"another webhook": {&dryRunServer{answer: byWebhook("policy.example.com", "not you")}, exitFine, "proves nothing: admission webhook"},
		"our webhook":     {&dryRunServer{answer: byWebhook("shoots.healthgate.dev", "known-bad-release: a")}, exitNegative, `healthgate would deny Shoot "a": known-bad-release: a.`},
		"a warning":       {&dryRunServer{warning: `unknown field "spec.a"`}, exitFine, `warn  server-dry-run: the API server warns of Shoot "a": unknown field "spec.a".`},
		"our warning":     {&dryRunServer{warning: "unhealthy-upgrade: a"}, exitFine, "\": allowed\n$"},
	} {
		c.server.stored = map[string]string{"shoots/a": aShoot}
		if got := c.server.check(t, strings.Replace(aShoot, "1.34.1", "1.36.0", 1)); got.ExitCode != c.exitCode || !strings.Contains(got.Stdout+"$", c.says) {
			t.Errorf("%s: %+v", name, got)
		}
	}

	quiet := &dryRunServer{}
	if got := quiet.check(t, aShoot, "--server-dry-run=false"); got.ExitCode != exitFine || quiet.writes != nil {
		t.Errorf("%+v, after %q", got, quiet.writes)
	}
}

func TestARefusalByTheServerSaysThatNoOverrideLiftsIt(t *testing.T) {
	const sick = "status: {conditions: [{type: EveryNodeReady, status: 'False', lastTransitionTime: '2026-03-01T11:00:00Z'}]}\n"
	refusal := apierrors.NewInvalid(kinds.Shoot.GroupKind(), "a", field.ErrorList{field.Forbidden(field.NewPath("spec"), "cannot skip")})
	for answer, ending := range map[*apierrors.StatusError]string{
		nil:     "--reason \"...\"\n",
		refusal: "--reason \"...\"\nAn override lifts only healthgate's denials, and none of the API server's.\n",
	} {
		server := &dryRunServer{stored: map[string]string{"shoots/a": aShoot + sick}, answer: answer}
		if got := server.check(t, strings.Replace(aShoot, "1.34.1", "1.36.0", 1)); got.ExitCode != exitNegative || !strings.HasSuffix(got.Stdout, ending) {
			t.Errorf("%+v", got)
		}
	}
}

func TestTheDryRunOfAManagedResourceAndItsNewSecret(t *testing.T) {
	update := mrFile("a", "s") + secretFile("s", "# S3CR3T") + secretFile("unrelated", "")
	unstored := &dryRunServer{answer: apierrors.NewBadRequest(`admission webhook "managedresources.healthgate.dev" denied the request: secret-missing: a`)}
	if got := unstored.check(t, update); got.Stdout != "ManagedResource \"default/a\": allowed\n" || len(unstored.writes) != 2 ||
		!strings.HasPrefix(unstored.writes[0], "POST secrets?dryRun=All") || !strings.HasPrefix(unstored.writes[1], "POST managedresources?dryRun=All") {
		t.Errorf("%+v, after %q", got, unstored.writes)
	}

	for says, server := range map[string]*dryRunServer{
		`would refuse Secret "s": data[a] is invalid`: {answer: apierrors.NewInvalid(kinds.Secret, "s", field.ErrorList{field.Invalid(field.NewPath("data").Key("a"), "S3CR3T", "not S3CR3T")})},
		`the admission webhook "a.example" refuses`:   {answer: apierrors.NewBadRequest(`admission webhook "a.example" denied the request: S3CR3T`)},
		"answered 500":        {answer: apierrors.NewInternalError(errors.New("S3CR3T"))},
		`warns of Secret "s"`: {warning: "S3CR3T"},
	} {
		// The first finding is the Secret's.
		if lines := strings.Split(server.check(t, update).Stdout, "\n"); len(lines) < 2 || !strings.Contains(lines[1], says) || strings.Contains(lines[1], "S3CR3T") {
			t.Errorf("want %q, got %q", says, lines)
		}
	}
}

func TestTheDryRunLeavesWhatTheServerOwns(t *testing.T) {
	shoot := func(metadata, spec string) string {
		return fmt.Sprintf("{apiVersion: core.gardener.cloud/v1beta1, kind: Shoot, metadata: {name: a, namespace: default, %s}, spec: {%s}, status: {seedName: a}}", metadata, spec)
	}
	const spec = "seedName: a, purpose: testing, future: {a: [1], b: 1}, provider: {infrastructureConfig: {a: {b: 1, c: 1}}, workers: [{name: a, maximum: 1, maxSurge: 1}]}"
	update := shoot("uid: old, resourceVersion: '1'", "future: {a: [2]}, provider: {infrastructureConfig: {a: {b: 2}}, workers: [{name: a, maximum: 2}]}")
	const changes = `"future":{"a":[2]},"provider":{"infrastructureConfig":{"a":{"b":2}},"workers":[{"maxSurge":1,"maximum":2,"name":"a"}]}`
	for metadata, want := range map[string]string{
		"finalizers: [gardener]": `PATCH shoots/a?dryRun=All {"spec":{` + changes + `}}`,
		`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"uid": "old"}, "spec": {"purpose": "testing"}}'}`: `PATCH shoots/a?dryRun=All {"spec":{` + changes + `,"purpose":null}}`,
		"managedFields: [{manager: flux, operation: Apply}, {manager: gardenlet, operation: Update}]": `PATCH shoots/a?dryRun=All&fieldManager=flux&force=true {"apiVersion":"core.gardener.cloud/v1beta1","kind":"Shoot","metadata":{"name":"a","namespace":"default"},` +
			`"spec":{` + strings.Replace(changes, `"maxSurge":1,`, "", 1) + `}}`,
	} {
		server := &dryRunServer{stored: map[string]string{"shoots/a": shoot("uid: new, resourceVersion: '7', "+metadata, spec)}}
		got := server.check(t, update)
		if diff := cmp.Diff([]string{want}, server.writes); diff != "" || got.ExitCode != exitFine {
			t.Errorf("%+v\n%s", got, diff)
		}
	}
}
