package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/cluster/files"
)

var servedResources = map[string][]metav1.APIResource{
	"v1": {
		{Name: "events", Kind: "Event", Namespaced: true}, {Name: "namespaces", Kind: "Namespace"},
		{Name: "pods", Kind: "Pod", Namespaced: true}, {Name: "secrets", Kind: "Secret", Namespaced: true},
	},
	"apps/v1":                            {{Name: "deployments", Kind: "Deployment", Namespaced: true}},
	"core.gardener.cloud/v1beta1":        {{Name: "shoots", Kind: "Shoot", Namespaced: true}, {Name: "cloudprofiles", Kind: "CloudProfile"}},
	"extensions.gardener.cloud/v1alpha1": {{Name: "clusters", Kind: "Cluster"}},
	"resources.gardener.cloud/v1alpha1":  {{Name: "managedresources", ShortNames: []string{"mr"}, Kind: "ManagedResource", Namespaced: true}},
	"healthgate.dev/v1alpha1": {
		{Name: "healthgatepolicies", Kind: "HealthGatePolicy"}, {Name: "releases", Kind: "Release"}, {Name: "seedreports", Kind: "SeedReport", Namespaced: true},
	},
}

// smallAPI serves manifests on loopback. It has discovery, gets, lists by labels, and merge patches.
type smallAPI struct {
	*httptest.Server
	t *testing.T

	mutex     sync.Mutex
	objects   []*unstructured.Unstructured
	forbidden []string
	down      bool
}

func newSmallAPI(t *testing.T, manifests ...string) *smallAPI {
	t.Helper()
	api := &smallAPI{t: t}
	api.put(manifests...)
	api.Server = httptest.NewServer(api)
	t.Cleanup(api.Close)
	return api
}

// put adds objects, or replaces those of the same names.
func (a *smallAPI) put(manifests ...string) {
	objects := must(files.Read([]string{"-"}, strings.NewReader(strings.Join(manifests, "\n---\n"))))
	files.New(objects, "a", nil) // This fills in the namespaces.
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, obj := range objects {
		obj.SetResourceVersion("1")
		a.objects = append(slices.DeleteFunc(a.objects, func(other *unstructured.Unstructured) bool {
			return other.GetKind() == obj.GetKind() && other.GetNamespace() == obj.GetNamespace() && other.GetName() == obj.GetName()
		}), obj.Unstructured)
	}
}

func (a *smallAPI) forbid(resources ...string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.forbidden = resources
}

// setDown makes it drop each connection.
func (a *smallAPI) setDown(down bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.down = down
}

func (a *smallAPI) flags() []string {
	return []string{"--server", a.URL, "--cache-dir", a.t.TempDir(), "-n", "a"}
}

// run expects the exit code, and returns both outputs.
func (a *smallAPI) run(exitCode int, args ...string) string {
	a.t.Helper()
	got := call(a.t, "", append(a.flags(), args...)...)
	if got.ExitCode != exitCode {
		a.t.Fatalf("%q: %+v", args, got)
	}
	return got.Stdout + got.Stderr
}

func (a *smallAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.down {
		// The client would try again for ten seconds after a plain EOF.
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "gone\n")
			conn.Close()
		}
		return
	}
	w.Header().Set("Content-Type", "application/json")
	answer, failure := a.answer(r)
	if failure != nil {
		failure.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		w.WriteHeader(int(failure.ErrStatus.Code))
		answer = must(json.Marshal(failure.ErrStatus))
	}
	_, _ = w.Write(answer)
}

func (a *smallAPI) answer(r *http.Request) ([]byte, *apierrors.StatusError) {
	var groups metav1.APIGroupList
	for version, resources := range servedResources {
		gv, prefix := must(schema.ParseGroupVersion(version)), "/api/v1"
		if gv.Group != "" {
			prefix = path.Join("/apis", version)
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: gv.Group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: version, Version: gv.Version}}})
		}
		if r.URL.Path == prefix {
			return must(json.Marshal(metav1.APIResourceList{GroupVersion: version, APIResources: resources})), nil
		}
		if rest, found := strings.CutPrefix(r.URL.Path, prefix+"/"); found {
			parts, namespace := strings.Split(rest, "/"), ""
			if len(parts) > 2 {
				namespace, parts = parts[1], parts[2:]
			}
			if i := slices.IndexFunc(resources, func(resource metav1.APIResource) bool { return resource.Name == parts[0] }); i >= 0 {
				return a.answerFor(r, version, resources[i], namespace, path.Join(parts[1:]...))
			}
		}
	}
	switch r.URL.Path {
	case "/api":
		return must(json.Marshal(metav1.APIVersions{Versions: []string{"v1"}})), nil
	case "/apis":
		return must(json.Marshal(groups)), nil
	default:
		return nil, apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path)
	}
}

func (a *smallAPI) answerFor(r *http.Request, version string, resource metav1.APIResource, namespace, name string) ([]byte, *apierrors.StatusError) {
	if slices.Contains(a.forbidden, resource.Name) {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: resource.Name}, name, io.EOF)
	}
	list, selector := &unstructured.UnstructuredList{}, must(labels.Parse(r.URL.Query().Get("labelSelector")))
	list.SetAPIVersion(version)
	list.SetKind(resource.Kind + "List")
	for _, obj := range a.objects {
		switch {
		case obj.GetKind() != resource.Kind, namespace != "" && obj.GetNamespace() != namespace, !selector.Matches(labels.Set(obj.GetLabels())):
		case obj.GetName() != name:
			list.Items = append(list.Items, *obj)
		case r.Method == http.MethodPatch:
			patched := must(jsonpatch.MergePatch(must(obj.MarshalJSON()), must(io.ReadAll(r.Body))))
			if err := obj.UnmarshalJSON(patched); err != nil {
				return nil, apierrors.NewBadRequest(err.Error())
			}
			return patched, nil
		default:
			return must(obj.MarshalJSON()), nil
		}
	}
	if name != "" {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: resource.Name}, name)
	}
	return must(list.MarshalJSON()), nil
}
