package chart

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/managedresources"
)

var key = types.NamespacedName{Namespace: "seed", Name: "demo"}

// release applies one chart again and again, as the command line does.
type release struct {
	*testing.T
	client.Client
	files                            map[string]string
	values                           map[string]any
	namespace                        string
	target                           Target
	createNamespace, namespaceExists bool
	givenAPIs                        []string
	// neverApplied plays a resource manager that fails.
	neverApplied bool

	notes   string
	objects []*managedresources.Object
}

func newRelease(t *testing.T, templates ...string) *release {
	return &release{
		T: t, Client: fake.NewClientBuilder().WithScheme(lookup.Scheme).Build(), values: map[string]any{"tag": "1"}, namespace: "own",
		files: map[string]string{
			"Chart.yaml":         "apiVersion: v2\nname: demo\nversion: 0.1.0\n",
			"templates/app.yaml": object("v1 ConfigMap", "app", "", "data: {tag: '{{ .Values.tag }}'}"),
			"templates/all.yaml": strings.Join(templates, "\n---\n"),
		},
	}
}

func object(apiVersionAndKind, name, annotations, rest string) string {
	apiVersion, kind, _ := strings.Cut(apiVersionAndKind, " ")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  annotations: {%s}\n%s", apiVersion, kind, name, annotations, rest)
}

func job(name, events, spec string) string {
	return object("batch/v1 Job", name, events, "spec: { "+spec+" template: {spec: {containers: [{name: main, image: a, args: [--name=admission]}]}}}")
}

func on(events string) string { return "helm.sh/hook: '" + events + "'" }

const untilItSucceeds = ", helm.sh/hook-delete-policy: 'before-hook-creation, hook-succeeded'"

func (r *release) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *release) stored() *Stored {
	mr, err := lookup.Get[resourcesv1alpha1.ManagedResource](r.Context(), r, key.Namespace, key.Name)
	if r.must(err); mr == nil {
		return &Stored{}
	}
	if !r.neverApplied {
		mr.Status.SecretsDataChecksum = new("applied")
	}
	stored, err := ReadStored(r.Context(), r, mr)
	r.must(err)
	return stored
}

func (r *release) build() (Revision, error) {
	var files []*archive.BufferedFile
	for name, text := range r.files {
		files = append(files, &archive.BufferedFile{Name: name, Data: []byte(text)})
	}
	loaded, err := loader.LoadFiles(files)
	r.must(err)
	return Build(r.Context(), Request{
		Input: Input{Chart: loaded, Name: key.Name, Namespace: r.namespace, Values: maps.Clone(r.values), Target: r.target},
		Key:   key, Stored: r.stored(), CreateNamespace: r.createNamespace, NamespaceExists: r.namespaceExists, GivenAPIs: r.givenAPIs,
	})
}

var nameHash = regexp.MustCompile(`-[0-9a-f]{6}$`)

// apply expects the payload's names besides "app", in order, with a star for each hash.
func (r *release) apply(want managedresources.Outcome, wantNames string) {
	r.Helper()
	revision, err := r.build()
	r.must(err)
	outcome, err := managedresources.Apply(r.Context(), r, revision.Bundle)
	r.must(err)
	payload, err := managedresources.Decode(r.Context(), revision.Secrets, managedresources.DecodeOptions{})
	r.must(err)
	r.objects, r.notes = payload.Objects, strings.Join(revision.Notes, "\n")
	var names []string
	for _, obj := range payload.Objects {
		if obj.GetName() != "app" {
			names = append(names, nameHash.ReplaceAllString(obj.GetName(), "-*"))
		}
	}
	if slices.Sort(names); outcome != want || strings.Join(names, " ") != wantNames {
		r.Fatalf("got %s with %q, want %s with %q", outcome, names, want, wantNames)
	}
}

func (r *release) upgrade(wantNames string) {
	r.Helper()
	r.values["tag"] = fmt.Sprint(r.values["tag"], "+")
	r.apply(managedresources.Updated, wantNames)
	notes := r.notes
	r.apply(managedresources.Unchanged, wantNames)
	r.notes = notes
}

func (r *release) install(wantNames string) {
	r.Helper()
	r.apply(managedresources.Created, wantNames)
	notes := r.notes
	r.apply(managedresources.Unchanged, wantNames)
	r.notes = notes
}

// store writes a payload that is on no record, as -f and earlier releases do.
func (r *release) store(documents ...string) {
	r.Helper()
	var manifests managedresources.Manifests
	r.must(manifests.AddRaw("stored", []byte(strings.Join(documents, "\n---\n"))))
	bundle, err := managedresources.Build(key, manifests, managedresources.Options{})
	r.must(err)
	_, err = managedresources.Apply(r.Context(), r, bundle)
	r.must(err)
}

func (r *release) text(namePrefix string) string {
	r.Helper()
	i := slices.IndexFunc(r.objects, func(obj *managedresources.Object) bool { return strings.HasPrefix(obj.GetName(), namePrefix) })
	if i < 0 {
		r.Fatalf("there is no %s", namePrefix)
	}
	return string(r.objects[i].Source.Bytes)
}

// expect takes parts that the text has, or with a leading "!", lacks.
func (r *release) expect(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if wanted, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == lacks {
			r.Errorf("want %q, got:\n%s", part, text)
		}
	}
}

func TestEachRevisionRunsItsOwnHooksOnce(t *testing.T) {
	r := newRelease(t, job("check", on("post-install"), ""), job("both", on("Pre-Install, pre-upgrade"), "ttlSecondsAfterFinished: 0,"),
		job("migrate", on("post-upgrade"), ""), job("cleanup", on("pre-delete"), ""), job("test", on("test"), ""), job("odd", on("post-install,crd-install"), ""),
		object("v1 Pod", "pod", on("post-upgrade"), ""),
		object("v1 ConfigMap", "is-{{ .Release.IsInstall }}-{{ .Release.IsUpgrade }}-{{ .Release.Revision }}", "", ""))
	r.install("both-1-* check-1-* is-true-false-1")
	r.expect(r.text("both"), "!ttlSecondsAfterFinished", "healthgate.dev/run-of: both", "!resources.gardener.cloud/ignore")
	r.expect(r.notes, `Job "both" is a pre-install hook`, `Job "cleanup" will not run`, `Job "odd" is left out`, `!"test"`, `!"check"`)

	r.upgrade("both-2-* is-false-true-2 migrate-2-* pod-2-*")
	r.expect(r.text("pod"), `resources.gardener.cloud/ignore: "true"`)
	r.upgrade("both-3-* is-false-true-3 migrate-3-* pod-3-*")
}

func TestAJobThatIsNoHookKeepsItsName(t *testing.T) {
	r := newRelease(t, job("brief", "", "ttlSecondsAfterFinished: 60,"), job("plain", "", ""))
	r.install("brief plain")
	r.expect(r.text("brief"), "!ttlSecondsAfterFinished", `delete-on-invalid-update: "true"`, "Background")
	r.expect(r.text("plain"), "!resources.gardener.cloud")
	r.expect(r.notes, `Job "brief" loses its ttlSecondsAfterFinished`, `!"plain"`)
	r.upgrade("brief plain")
}

func TestAHookGivesWayToAnotherObjectOfItsName(t *testing.T) {
	r := newRelease(t, object("v1 ServiceAccount", "account", on("pre-install")+untilItSucceeds, ""), object("v1 ServiceAccount", "account", "", ""),
		object("v1 Secret", "twice", on("pre-install"), ""), object("v1 Secret", "twice", on("post-install"), ""))
	r.install("account twice")
	r.expect(r.text("account"), "!helm.sh/hook")
	r.expect(r.notes, `ServiceAccount "account" is rendered twice`, `Secret "twice" is rendered twice`)
}

func TestAHookThatTheChartDropsLeavesThePayloadAndStays(t *testing.T) {
	r := newRelease(t, object("v1 ConfigMap", "of-{{ .Release.Revision }}", on("pre-install,pre-upgrade"), ""),
		"apiVersion: a.example/v{{ len .Values.tag }}\nkind: Thing\nmetadata: {name: moved, annotations: {"+on("pre-install")+"}}")
	r.install("moved of-1")
	r.expect(r.text("of-1"), `keep-object: "true"`)
	r.upgrade("of-2")
	r.expect(r.notes, `ConfigMap "of-1" is a hook that the chart no longer renders. It leaves the payload, and stays`, `Thing "moved" is a hook`)

	password := object("v1 Secret", "password", on("pre-install"), "")
	earlier := newRelease(t, "{{ if .Release.IsInstall }}\n"+password+"{{ end }}")
	earlier.store(password, object("v1 Secret", "dropped", on("pre-install"), ""))
	earlier.upgrade("password")
	earlier.expect(earlier.text("password"), `keep-object: "true"`)
	earlier.expect(earlier.notes, `Secret "dropped" is a hook`, "so it is deleted")
}

func TestCreateNamespaceKeepsOneThatThePayloadHas(t *testing.T) {
	r := newRelease(t)
	r.createNamespace, r.namespaceExists = true, true
	r.install("")
	r.store(object("v1 Namespace", "own", "a: b", ""))
	r.upgrade("own")
	r.expect(r.text("own"), `keep-object: "true"`)
}

func TestARollbackBringsBackItsRevisionsRecord(t *testing.T) {
	r := newRelease(t, job("check", on("post-install,post-upgrade"), ""), object("v1 Secret", "key", "", "stringData: {a: '{{ randAlphaNum 20 }}'}"))
	r.install("check-1-* key")
	r.upgrade("check-2-* key")
	good, values := r.stored().mr.Spec, maps.Clone(r.values)
	r.namespace = "wrong"
	r.upgrade("check-3-* key")
	expectNamespace := func(want string) {
		t.Helper()
		namespace, isGuess := r.stored().Namespace()
		r.expect(fmt.Sprintf("%q %t", namespace, isGuess), want)
	}
	expectNamespace(`"wrong" false`)

	mr := r.stored().mr
	mr.Spec, r.values, r.namespace = good, values, "own"
	r.must(r.Update(t.Context(), mr))
	expectNamespace(`"own" false`)
	r.apply(managedresources.Unchanged, "check-2-* key")
	r.upgrade("check-4-* key")

	r.store("{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: wrong}}")
	expectNamespace(`"wrong" true`)
	r.store("{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: other}}")
	expectNamespace(`"" true`)

	for revision := 5; revision <= mostRecords+2; revision++ {
		r.upgrade(fmt.Sprintf("check-%d-* key", revision))
	}
	if kept := r.stored().records; len(kept) != mostRecords || kept[0].Revision != 3 {
		t.Errorf("got %+v", kept)
	}
}

func TestAChartThatMakesUpValuesStillFollowsItsTarget(t *testing.T) {
	const has = "{{ .Capabilities.APIVersions.Has `a.example/v1` }}"
	r := newRelease(t, object("v1 Secret", "key", "", "stringData: {a: '{{ randAlphaNum 20 }}'}"), job("check", on("post-install"), "a: '{{ randAlphaNum 20 }}',"),
		object("v1 ConfigMap", "settings", "", "data: {a: '"+has+"'}"),
		`{{ if .Capabilities.APIVersions.Has "b.example/v1" }}`+"\n"+object("b.example/v1 Monitor", "monitor", "", "")+"{{ end }}")
	r.install("check-1-* key settings")
	r.apply(managedresources.Unchanged, "check-1-* key settings")
	r.expect(r.notes, `Secret "key" differently each time`, "!settings")
	r.target.APIVersions = []string{"a.example/v1"}
	r.apply(managedresources.Updated, "key settings")
	r.target.APIVersions = []string{"a.example/v1", "b.example/v1"}
	r.apply(managedresources.Updated, "key monitor settings")
	r.apply(managedresources.Unchanged, "key monitor settings")
	r.givenAPIs = []string{"c.example/v1"}
	r.apply(managedresources.Updated, "key monitor settings")
}

func TestLongNamesStayValidAndApart(t *testing.T) {
	long := strings.Repeat("a", 53)
	r := newRelease(t, job(long+"-create", on("post-install"), ""), job(long+"-patch", on("post-install"), ""))
	r.install(long + "-1-* " + long + "-1-*")
}

func TestAnUpgradeKeepsWhatHelmLeavesOfAHook(t *testing.T) {
	r := newRelease(t, object("v1 Secret", "password", on("pre-install"), "stringData: {a: '{{ randAlphaNum 20 }}'}"),
		object("v1 ServiceAccount", "account", on("post-install")+untilItSucceeds, ""),
		object("apiextensions.k8s.io/v1 CustomResourceDefinition", "crd", on("pre-install")+untilItSucceeds, ""),
		object("rbac.authorization.k8s.io/v1 RoleBinding", "binding", on("pre-install,pre-upgrade"), "roleRef: {name: 'v{{ .Release.Revision }}'}"),
		"{{ if .Release.IsInstall }}\n"+object("v1 PersistentVolumeClaim", "data", on("pre-install,pre-upgrade"), "")+"{{ end }}")
	r.install("account binding crd data password")
	password := r.text("password")
	for _, revision := range []string{"v2", "v3"} {
		r.upgrade("binding crd data password")
		r.expect(r.text("password"), password)
		r.expect(r.text("binding"), revision, "delete-on-invalid-update")
		r.expect(r.text("data"), "!delete-on-invalid-update")
	}
}

func TestTheSameInputIsAnUpgradeOnlyIfTheTargetOrThePayloadHasChanged(t *testing.T) {
	r := newRelease(t, `{{ if .Capabilities.APIVersions.Has "a.example/v1/Monitor" }}`+"\n"+object("a.example/v1 Monitor", "monitor", "", "")+"{{ end }}")
	r.install("")
	r.target.APIVersions = []string{"other.example/v1"}
	r.apply(managedresources.Unchanged, "")
	r.target.APIVersions = []string{"a.example/v1/Monitor"}
	r.apply(managedresources.Updated, "monitor")

	random := newRelease(t, object("v1 Secret", "key", "", "stringData: {a: '{{ randAlphaNum 20 }}'}"))
	random.install("key")
	random.store(object("v1 Namespace", "other", "", ""))
	random.apply(managedresources.Updated, "key")
	random.createNamespace = true
	random.apply(managedresources.Updated, "key own")
	random.apply(managedresources.Unchanged, "key own")
}

func TestAnInstallThatWasNeverAppliedIsTriedAgain(t *testing.T) {
	r := newRelease(t, job("check", on("post-install"), ""))
	r.neverApplied = true
	r.install("check-1-*")
	r.upgrade("check-1-*")
}

func TestAPayloadThatIsGoneIsRepaired(t *testing.T) {
	r := newRelease(t, object("v1 Secret", "password", on("pre-install"), ""))
	r.install("password")
	r.must(r.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(key.Namespace)))
	r.upgrade("")
	r.expect(r.notes, "the stored payload cannot be read (Secret ")
}

func TestAPayloadOfAnEarlierReleaseIsUpgradedWhereItIs(t *testing.T) {
	templates := []string{job("check", on("post-install"), ""), object("apiextensions.k8s.io/v1 CustomResourceDefinition", "crd", on("crd-install"), "")}
	r := newRelease(t, append(templates, object("v1 Service", "new", "", ""))...)
	r.store(templates...)
	r.upgrade("crd new")
	r.expect(r.text("app")+r.text("new"), "!namespace")
	r.expect(r.notes, `go to "default", where the stored payload has such objects: Service "new" and ConfigMap "app"`)
}

func TestObjectsGoToTheChartsNamespace(t *testing.T) {
	r := newRelease(t, object("rbac.authorization.k8s.io/v1 ClusterRole", "role", "helm.sh/resource-policy: keep", ""),
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: listed}}, {apiVersion: v1, kind: Service, metadata: {name: placed, namespace: other}}]}")
	r.createNamespace = true
	r.install("listed own placed role")
	r.expect(r.text("listed"), "namespace: own")
	r.expect(r.text("placed"), "namespace: other")
	r.expect(r.text("role"), "!namespace", `keep-object: "true"`)
	r.expect(r.text("own"), "kind: Namespace", `keep-object: "true"`)

	r.createNamespace = false
	r.apply(managedresources.Unchanged, "listed own placed role")

	own := newRelease(t, object("v1 Namespace", "own", "a: b", ""))
	own.createNamespace = true
	own.install("own")
	own.expect(own.text("own"), "a: b", "!keep-object")
}

func TestAWebhookThatAHookPatchesIsLeftToIt(t *testing.T) {
	configuration := func(name, clientConfig string) string {
		return object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", name, "",
			"webhooks: [{name: 'a{{ .Values.rule }}', clientConfig: {"+clientConfig+"}}]")
	}
	const ignored = "resources.gardener.cloud/ignore"
	r := newRelease(t, job("patch", on("post-install"), ""), configuration("admission", ""), configuration("injected", ""))
	r.install("admission injected patch-1-*")
	r.expect(r.text("admission"), ignored)
	r.expect(r.text("injected"), "!"+ignored)
	r.upgrade("admission injected")
	r.expect(r.text("admission")+r.notes, ignored, "!has changed")
	r.values["rule"] = "b"
	r.upgrade("admission injected")
	r.expect(r.notes, `"admission" has changed, but is not updated`, "!injected")

	withCA := newRelease(t, job("patch", on("post-install"), ""), configuration("admission", "caBundle: YQ=="))
	withCA.install("admission patch-1-*")
	withCA.expect(withCA.text("admission"), "!"+ignored)
}

func TestKubeVersionIsHonouredIfTheTargetsIsKnown(t *testing.T) {
	r := newRelease(t)
	r.files["Chart.yaml"] += "kubeVersion: '>=1.33.0 <1.35.0'"
	for version, want := range map[string]string{
		"": "<nil>", "v1.34.2-gke.100": "<nil>", "1.35.0": `its kubeVersion is ">=1.33.0 <1.35.0", and the target runs Kubernetes v1.35.0`, "new": "no Kubernetes version",
	} {
		r.target.KubeVersion = version
		_, err := r.build()
		r.expect(fmt.Sprint(err), want)
	}
}

func TestTemplatesSeeTheAPIsOfTheFolderCRDs(t *testing.T) {
	r := newRelease(t, object("v1 ConfigMap", `has-{{ .Capabilities.APIVersions.Has "a.example/v1/Thing" }}-{{ .Capabilities.APIVersions.Has "a.example/v0" }}`, "", ""))
	r.files["crds/a.yaml"] = object("apiextensions.k8s.io/v1 CustomResourceDefinition", "things", on("crd-install"),
		"spec: {group: a.example, names: {kind: Thing}, scope: Namespaced, versions: [{name: v1, served: true}, {name: v0, served: false}]}")
	r.install("has-true-false things")
}

func TestATargetThatCannotBeAskedHasTheStableAPIsAndTheStoredOnes(t *testing.T) {
	r := newRelease(t)
	r.store(object("a.example/v1 Monitor", "a", "", ""), object("policy/v1beta1 PodDisruptionBudget", "a", "", ""))
	target, err := Assume("1.33.1", r.stored())
	r.must(err)
	r.expect(strings.Join(target.APIVersions, " ")+" ", " policy/v1/PodDisruptionBudget ", "autoscaling/v2 ", "v1/Service ", "a.example/v1/Monitor ",
		"!beta", "!alpha", "!resource.k8s.io", "!List ")
}
