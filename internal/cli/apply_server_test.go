package cli

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// storeServer is an API server that keeps what it is given, and validates nothing.
type storeServer struct {
	*httptest.Server
	t *testing.T

	mu sync.Mutex
	// objects holds JSON by the path of its URL.
	objects map[string]json.RawMessage
}

func newStoreServer(t *testing.T, gitVersion string, more ...schema.GroupVersionKind) *storeServer {
	s := &storeServer{t: t, objects: map[string]json.RawMessage{}}
	lists, groups := map[schema.GroupVersion]*metav1.APIResourceList{}, metav1.APIGroupList{}
	for _, gvk := range slices.Concat(kinds.StableIn(34), more, []schema.GroupVersionKind{kinds.ManagedResource, kinds.Shoot, storeCluster, storeRelease}) {
		gv := gvk.GroupVersion()
		if lists[gv] == nil {
			lists[gv] = &metav1.APIResourceList{GroupVersion: gv.String()}
			served := metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
			if i := slices.IndexFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == gv.Group }); i >= 0 {
				groups.Groups[i].Versions = append(groups.Groups[i].Versions, served)
			} else if gv.Group != "" {
				groups.Groups = append(groups.Groups, metav1.APIGroup{Name: gv.Group, Versions: []metav1.GroupVersionForDiscovery{served}, PreferredVersion: served})
			}
		}
		plural, singular := meta.UnsafeGuessKindToResource(gvk)
		lists[gv].APIResources = append(lists[gv].APIResources, metav1.APIResource{
			Name: plural.Resource, SingularName: singular.Resource, Kind: gvk.Kind, Namespaced: isStoredInNamespace(gvk), Verbs: []string{"get", "list"},
			ShortNames: map[bool][]string{true: {"mr"}}[gvk == kinds.ManagedResource],
		})
	}
	for gv, list := range lists {
		s.objects[storePrefix(gv)] = must(json.Marshal(list))
	}
	s.objects["/api"], s.objects["/apis"] = must(json.Marshal(metav1.APIVersions{Versions: []string{"v1"}})), must(json.Marshal(groups))
	s.objects["/version"] = must(json.Marshal(version.Info{GitVersion: gitVersion}))
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

var (
	storeCluster = extensionsv1alpha1.SchemeGroupVersion.WithKind("Cluster")
	storeRelease = v1alpha1.GroupVersion.WithKind("Release")
)

func isStoredInNamespace(gvk schema.GroupVersionKind) bool {
	return !kinds.IsClusterScoped(gvk.GroupKind()) && gvk != storeCluster && gvk != storeRelease
}

func storePrefix(gv schema.GroupVersion) string {
	return path.Join(map[bool]string{true: "/api", false: "/apis"}[gv.Group == ""], gv.String())
}

func storePath(gvk schema.GroupVersionKind, namespace, name string) string {
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	if !isStoredInNamespace(gvk) {
		return path.Join(storePrefix(gvk.GroupVersion()), plural.Resource, name)
	}
	return path.Join(storePrefix(gvk.GroupVersion()), "namespaces", namespace, plural.Resource, name)
}

func (s *storeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	body, at := must(io.ReadAll(r.Body)), r.URL.Path
	if r.Header.Get("Content-Type") == runtime.ContentTypeProtobuf && r.Method == http.MethodPost {
		body = must(json.Marshal(must(runtime.Decode(serializer.NewCodecFactory(lookup.Scheme).UniversalDeserializer(), body))))
	}
	answer, found := s.objects[at]
	switch {
	case r.URL.Query().Has("dryRun"):
		answer = body
	case r.Method == http.MethodPost:
		var obj metav1.PartialObjectMetadata
		_ = json.Unmarshal(body, &obj)
		answer, s.objects[path.Join(at, obj.Name)] = body, body
	case !found && r.Method == http.MethodGet && isCollectionPath(at):
		answer = s.list(r)
	case !found:
		w.WriteHeader(http.StatusNotFound)
		answer = []byte(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404}`)
	case r.Method == http.MethodPatch:
		answer = must(jsonpatch.MergePatch(answer, body))
		s.objects[at] = answer
	case r.Method == http.MethodDelete:
		delete(s.objects, at)
	}
	_, _ = w.Write(answer)
}

// isCollectionPath counts the parts after the version, since plurals and names take turns there.
func isCollectionPath(at string) bool {
	parts := strings.Count(at, "/") - map[bool]int{true: 2, false: 3}[strings.HasPrefix(at, "/api/")]
	return parts > 0 && parts%2 == 1
}

func (s *storeServer) list(r *http.Request) []byte {
	var list struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}
	if strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadataList") {
		list.APIVersion, list.Kind = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	for _, at := range slices.Sorted(maps.Keys(s.objects)) {
		if path.Dir(at) == r.URL.Path {
			list.Items = append(list.Items, s.objects[at])
		}
	}
	return must(json.Marshal(list))
}

// put stores manifests, by default in the namespace "default".
func (s *storeServer) put(manifests ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, manifest := range manifests {
		obj, encoded := &unstructured.Unstructured{}, must(yaml.YAMLToJSON([]byte(manifest)))
		if err := obj.UnmarshalJSON(encoded); err != nil {
			s.t.Fatal(err)
		}
		if obj.GetNamespace() == "" && isStoredInNamespace(obj.GroupVersionKind()) {
			obj.SetNamespace(metav1.NamespaceDefault)
		}
		s.objects[storePath(obj.GroupVersionKind(), obj.GetNamespace(), obj.GetName())] = must(obj.MarshalJSON())
	}
}

func fromStore[T any](s *storeServer, gvk schema.GroupVersionKind, name string) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	obj := new(T)
	if err := json.Unmarshal(s.objects[storePath(gvk, metav1.NamespaceDefault, name)], obj); err != nil {
		s.t.Fatalf("%s %q: %v", gvk.Kind, name, err)
	}
	return obj
}

// settle plays the resource manager for the ManagedResource "addon" as far as creating objects goes, and returns its payload.
func (s *storeServer) settle() (payloadText string) {
	mr := fromStore[resourcesv1alpha1.ManagedResource](s, kinds.ManagedResource, "addon")
	var secrets []*corev1.Secret
	for _, ref := range mr.Spec.SecretRefs {
		secrets = append(secrets, fromStore[corev1.Secret](s, kinds.Secret.WithVersion("v1"), ref.Name))
	}
	mr.SetGroupVersionKind(kinds.ManagedResource)
	mr.Status = resourcesv1alpha1.ManagedResourceStatus{Conditions: []gardencorev1beta1.Condition{{Type: resourcesv1alpha1.ResourcesApplied, Status: gardencorev1beta1.ConditionTrue}}}
	for _, obj := range must(managedresources.Decode(s.t.Context(), secrets, managedresources.DecodeOptions{})).Objects {
		payloadText += string(obj.Source.Bytes)
		mr.Status.Resources = append(mr.Status.Resources, resourcesv1alpha1.ObjectReference{
			ObjectReference: corev1.ObjectReference{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
			Annotations:     obj.GetAnnotations(),
		})
		if obj.GetKind() == kinds.Deployment.Kind {
			obj.Object["status"] = map[string]any{"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
		}
		s.put(string(must(obj.MarshalJSON())))
	}
	s.put(string(must(json.Marshal(mr))))
	return payloadText
}

// run expects an exit code, and returns all output.
func (s *storeServer) run(exitCode int, stdin string, args ...string) string {
	s.t.Helper()
	got := call(s.t, stdin, slices.Concat([]string{"--server", s.URL, "--cache-dir", s.t.TempDir()}, args)...)
	if got.ExitCode != exitCode {
		s.t.Fatalf("%q: %+v", args, got)
	}
	return got.Stdout + got.Stderr
}

// expectParts takes those that the text has, or with a leading "!", lacks.
func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if wanted, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == lacks {
			t.Errorf("want %q, got:\n%.3000s", part, text)
		}
	}
}
