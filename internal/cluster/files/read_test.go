package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// configMap returns a document of three lines.
func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func readText(text string) ([]Object, error) { return Read([]string{"-"}, strings.NewReader(text)) }

func describe(objects []Object) (lines []string) {
	for _, obj := range objects {
		lines = append(lines, fmt.Sprintf("%s %s %s, %s", obj.GetAPIVersion(), obj.GetKind(), obj.GetName(), strings.TrimPrefix(obj.Origin, "standard input: ")))
	}
	return lines
}

func TestReadFindsEachObjectAndItsLine(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}`
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"documents":       {configMap("a") + "---\n" + configMap("b"), []string{"v1 ConfigMap a, line 1", "v1 ConfigMap b, line 5"}},
		"empty documents": {"---\n# gap\n---\nnull\n---\n" + configMap("a") + "---", []string{"v1 ConfigMap a, line 6"}},
		"a JSON stream":   {pod + "\n\n" + pod, []string{"v1 Pod p, line 1", "v1 Pod p, line 3"}},
		"unknown fields":  {configMap("a") + "future: 1", []string{"v1 ConfigMap a, line 1"}},
		"nested Lists":    {"kind: List\nitems: [" + pod + ", {kind: List, items: [" + pod + "]}]", []string{"v1 Pod p, line 1", "v1 Pod p, line 1"}},
		"an empty List":   {"kind: List\nitems:", nil},
		"a typed list":    {"apiVersion: batch/v1\nkind: JobList\nitems: [{metadata: {name: j}}]", []string{"batch/v1 Job j, line 1"}},
		"not a list":      {"apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}", []string{"example.com/v1 AllowList a, line 1"}},
	} {
		objects, err := readText(c.text)
		if diff := cmp.Diff(c.want, describe(objects)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestReadGivesWholeNumbersAsIntegers(t *testing.T) {
	objects, err := readText("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 3, ratio: 0.5}}")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"size": int64(3), "ratio": 0.5}, objects[0].Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestReadErrorsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range []struct{ document, want string }{
		{"a: 1\n b: 2", "line 6: mapping values are not allowed in this context"},
		{"a: 1\nb: \x07", `line 6: control character '\a' is not allowed; remove it`},
		{"- a", "line 5: a list or plain text stands where an object should"},
		{configMap("b") + configMap("c"), "line 9: a second kind in one document; is a --- missing?"},
		{"kind: Pod", "line 5: the object has no valid apiVersion and kind"},
		{"apiVersion: v1\nkind: secret\nmetadata: {name: s}", `line 6: the kind "secret" must be spelled "Secret"`},
		{"apiVersion: v1\nkind: Secret.\nmetadata: {name: s}", `line 6: there is no kind "Secret." in "v1"; did you mean "Secret"?`},
		{"apiVersion: example.com/v1\nkind: A B\nmetadata: {name: s}", `line 6: "A B" is not a valid kind; use ASCII letters and digits, and start with a letter`},
		{"apiVersion: apps/v1\nkind: sts\nmetadata: {name: s}", `line 6: there is no kind "sts" in "apps/v1"; write the kind in full, as "kubectl api-resources" lists it`},
		{"kind: Pod\napiversion: v1\nmetadata: {name: p}", `line 6: unknown field "apiversion"; did you mean "apiVersion"?`},
		{"kind: List\nitmes: []", `line 6: unknown field "itmes"; did you mean "items"?`},
		{configMap("7"), "line 7: the ConfigMap's metadata.name is missing or is not text"},
		{configMap("b") + "data:\n  port: 80", `line 9: ConfigMap "b": data.port has a value of the wrong type or form`},
		{configMap("b") + "data:\n  debug: on", `line 9: ConfigMap "b": data.debug has a value of the wrong type or form (off, on, yes and no need quotes in YAML)`},
		{"kind: List\nitems: 1", "line 6: the List's items are not a list"},
		{"kind: List\nitems:\n- 1", "line 7: items[0] is not an object"},
		{"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: p}\n- metadata: {}", "line 9: the Pod's metadata.name is missing or is not text"},
		{"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "line 5: YAML aliases make the file too large"},
	} {
		if _, err := readText(configMap("a") + "---\n" + c.document); err == nil || err.Error() != "standard input: "+c.want {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestReadWalksFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	tree := fstest.MapFS{}
	for name, content := range map[string]string{
		"state/b.yaml":        configMap("b"),
		"state/a/deep.YML":    configMap("a"),
		"state/c.json":        `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"state/.hidden.yaml":  configMap("hidden"),
		"state/.git/old.yaml": configMap("old"),
		"state/docs/d.txt":    configMap("d"),
		"broken/e.yaml":       "\nkind: [",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}

	// A file that is named is read whatever its extension.
	objects, err := Read([]string{"state/docs/d.txt", "state"}, nil)
	want := []string{
		"v1 ConfigMap d, state/docs/d.txt: line 1",
		"v1 ConfigMap a, " + filepath.FromSlash("state/a/deep.YML: line 1"),
		"v1 ConfigMap b, " + filepath.FromSlash("state/b.yaml: line 1"),
		"v1 ConfigMap c, " + filepath.FromSlash("state/c.json: line 1"),
	}
	if diff := cmp.Diff(want, describe(objects)); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}

	for path, want := range map[string]string{
		"broken":       filepath.FromSlash("broken/e.yaml: line 2: "),
		"state/docs":   "state/docs: the folder has no .yaml, .yml or .json file",
		"missing.yaml": "open missing.yaml: ",
	} {
		if _, err := Read([]string{"state", path}, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
