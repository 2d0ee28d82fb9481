package files

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	resourcesV1 = "apiVersion: resources.gardener.cloud/v1alpha1\n"
	named       = "metadata: {name: a}\n"
	soundMR     = resourcesV1 + "kind: ManagedResource\n" + named
	soundSecret = "apiVersion: v1\nkind: Secret\n" + named
	soundShoot  = "apiVersion: core.gardener.cloud/v1beta1\nkind: Shoot\n" + named
)

func (s *Sifted) outcome() string {
	var parts []string
	for _, obj := range s.Objects {
		parts = append(parts, "kept "+obj.GetKind())
	}
	for _, fault := range s.Broken {
		parts = append(parts, fmt.Sprintf("broken %d: %s", fault.At.Line, fault.Problem))
	}
	for _, note := range s.PassedOver {
		parts = append(parts, fmt.Sprintf("noted %d: %s", note.At.Line, note.Problem))
	}
	return strings.Join(parts, "\n")
}

func TestSiftTellsOtherFilesFromBrokenOnes(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a kustomization":            {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches: [{target: {kind: Secret}}]", ""},
		"a Chart.yaml":               {"apiVersion: v1\nname: a\nversion: 1.0.0", ""},
		"values":                     {"kind: Secret\nreplicas: 2\nitems: [a]", ""},
		"a JSON patch":               {"- {op: add, path: /a, value: {kind: Secret, name: a}}", ""},
		"another object":             {"apiVersion: apps/v1\nkind: Deployment\n" + named + "spec: {replicas: two}", ""},
		"another operator's Secret":  {"apiVersion: example.com/v1\nkind: Secret\n" + named, ""},
		"a similar custom kind":      {"apiVersion: example.com/v1\nkind: ManagedResources\n" + named, ""},
		"a newer Gardener's fields":  {soundShoot + "spec: {teleport: {}, regions: [a], kubernetes: {version: '1', versio: a}}\nstatus: {seedname: a}", "kept Shoot"},
		"beside another object":      {configMap("a") + "---\n" + soundMR, "kept ManagedResource"},
		"a List":                     {"kind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: a}}, {kind: Other}]", "kept Secret"},
		"a broken file of others":    {"a: 1\n b: 2", "noted 2: passed over: mapping values"},
		"another misspelt kind":      {"apiVersion: apps/v1\nkind: DEPLOYMENT\n" + named, `noted 2: passed over: the kind "DEPLOYMENT" must be`},
		"a namesake":                 {"apiVersion: example.com/v1\nkind: ManagedResource\n" + named, "noted 2: passed over: ManagedResource in example.com/v1 is not"},
		"an unknown kind of a group": {resourcesV1 + "kind: MR\n" + named, "noted 2: passed over: MR in resources.gardener.cloud/v1alpha1 is not"},
		"SOPS":                       {soundSecret + "data: {a: 'ENC[a]'}\nsops: {version: 3}", "noted 1: passed over: it is encrypted"},

		"a syntax error":        {soundMR + "spec:\n   a: 1\n  b: 2", "broken 6: did not find expected key"},
		"a broken neighbour":    {"a: 1\n b: 2\n---\n" + soundSecret, "kept Secret\nbroken 2: mapping values"},
		"broken JSON":           {`{"apiVersion": "v1", "kind": "Secret", "metadata": {`, "broken 1:"},
		"a lost colon":          {"apiVersion: v1\nkind Secret\n" + named, "broken"},
		"a missing separator":   {soundSecret + configMap("a"), "broken 5: a second kind"},
		"a YAML list of ours":   {"- {apiVersion: v1, kind: Secret, metadata: {name: a}}", "broken 1: a list or plain text"},
		"a misspelt List":       {"apiVersion: v1\nkind: list\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: a}}]", `broken 2: the kind "list" must be spelled "List"`},
		"a kind in capitals":    {"apiVersion: v1\nkind: SECRET\n" + named, `broken 2: the kind "SECRET" must be spelled "Secret"`},
		"a misspelt kind":       {resourcesV1 + "kind: ManagedResorce\n" + named, `broken 2: there is no kind "ManagedResorce"`},
		"full-width letters":    {"apiVersion: v1\nkind: \uff33\uff45\uff43ret\n" + named, "broken 2: \"\uff33\uff45\uff43ret\" is not a valid kind"},
		"no kind":               {resourcesV1 + named, "broken 1: the object has no valid apiVersion and kind"},
		"no apiVersion":         {"kind: Shoot\n" + named, "broken 1: the object has no valid apiVersion and kind"},
		"no name":               {resourcesV1 + "kind: ManagedResource\n", "broken 1: the ManagedResource's metadata.name is missing"},
		"misspelt keys":         {"APIVersion: v1\nKind: Secret\n" + named, `broken 1: unknown field "APIVersion"; did you mean "apiVersion"?`},
		"a wrong version":       {"apiVersion: resources.gardener.cloud/v1\nkind: ManagedResource\n" + named, `broken 1: there is no ManagedResource in "resources.gardener.cloud/v1"; did you mean "resources.gardener.cloud/v1alpha1"?`},
		"a wrong group":         {"apiVersion: v1\nkind: ManagedResource\n" + named, `broken 1: there is no ManagedResource in "v1"`},
		"a misspelt field":      {soundMR + "spec:\n  secretRef: [{name: a}]", `broken 5: ManagedResource "a": unknown field "spec.secretRef"; did you mean "secretRefs"?`},
		"a field's case":        {soundSecret + "stringdata: {a: b}", `broken 4: Secret "a": unknown field "stringdata"; did you mean "stringData"?`},
		"a field's indentation": {soundMR + "spec:\nsecretRefs: [{name: a}]", `broken 5: ManagedResource "a": unknown field "secretRefs"; did you mean "spec.secretRefs"?`},
		"text that is not text": {"a: caf\xe9", "broken 1: the text is neither"},
	} {
		sifted, err := Sift([]string{Stdin}, strings.NewReader(c.text))
		if err != nil {
			t.Fatal(err)
		}
		if got := sifted.outcome(); !strings.HasPrefix(got, c.want) || strings.Count(got, "\n") != strings.Count(c.want, "\n") || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSiftPassesOverTheTemplatesOfAChartOnly(t *testing.T) {
	t.Chdir(t.TempDir())
	template := &fstest.MapFile{Data: []byte(soundSecret + "data:\n{{- toYaml .Values.data }}\n")}
	if err := os.CopyFS(".", fstest.MapFS{
		"chart/Chart.yaml": {Data: []byte("name: a")}, "chart/templates/deep/secret.yaml": template,
		"chart/templates/other.yaml": {Data: []byte("{{ a }} b")}, "templates/secret.yaml": template,
	}); err != nil {
		t.Fatal(err)
	}
	sifted, err := Sift([]string{"."}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(sifted.Broken) != 1 || !strings.HasPrefix(sifted.Broken[0].At.File, "templates") || len(sifted.PassedOver) != 1 ||
		!strings.Contains(sifted.PassedOver[0].Error(), "secret.yaml: passed over: it is a Helm template") {
		t.Error(sifted.outcome())
	}
}

func TestDoubtsNameEachFieldOnceAndAreBounded(t *testing.T) {
	const deployment = "---\napiVersion: apps/v1\nkind: Deployment\n" + named + "spec: {replcas: 2, future: 1}\n"
	policy := "---\napiVersion: healthgate.dev/v1alpha1\nkind: HealthGatePolicy\n" + named + "spec:\n"
	for i := range 12 {
		policy += fmt.Sprintf("  future%d: 1\n", i)
	}
	objects, err := readText(deployment + deployment + policy)
	if err != nil {
		t.Fatal(err)
	}
	var doubts Doubts
	doubts.Add(objects...)
	notes := doubts.Notes()
	if len(notes) != 11 || notes[0].Error() != `standard input: line 5: Deployment "a": unknown field "spec.replcas"; did you mean "replicas"?` ||
		!strings.Contains(notes[1].Error(), `"spec.future0"`) || notes[10].Error() != "and 3 more unknown fields" {
		t.Error(notes)
	}
}
