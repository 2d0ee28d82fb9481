package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// module is a small project, as the content of each file.
var module = map[string]string{
	"go.mod":              "module example.com/m\ngo 1.26\n",
	"cmd/webhook/main.go": `package main; import "flag"; func main() { flag.Int("port", 0, ""); flag.Bool("fail-closed", false, ""); flag.Parse() }`,
	"internal/a/a.go":     `package a; type Options struct{}; func Helper() {}; const reviews = "healthgate_reviews_total"`,
	"internal/b/b.go":     `package b; type Options struct{}; type Other int`,
	"extra/extra.go":      `package extra`,
	"lib/lib.go": `package lib
import ("example.com/m/internal/a"; "example.com/m/internal/b")
var _ b.Other
const Rule = "unknown-kind"
type Stamp struct { At int ` + "`json:\"at,omitempty\"`" + `; Options a.Options }
func (*Stamp) Use(a.Options) {}
func Serve(a.Options) {}
func Make(int) (o a.Options) { return }
func Count(int) {}`,
	"manifests/chart/values.yaml": "image: {tag: a, repository: b}",
	"manifests/chart/values.schema.json": `{"additionalProperties": false, "definitions": {"source": {"enum": ["builtIn", "files"]}},
		"properties": {"url": {}, "source": {"$ref": "#/definitions/source"}}}`,
	"manifests/chart/crds/a.yaml": `---
spec:
  names: {kind: Policy}
  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {properties: {checks: {items: {properties: {name: {}}}}}}}}]`,
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, content := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		content[name] = &fstest.MapFile{Data: []byte(text)}
	}
	must(t, os.CopyFS(dir, content))
	return dir
}

// edit replaces a text in one of the module's files.
type edit struct{ file, from, to string }

func loadModule(t *testing.T, edits ...edit) tree {
	t.Helper()
	files := maps.Clone(module)
	for _, e := range edits {
		if !strings.Contains(files[e.file], e.from) {
			t.Fatalf("%s lacks %q", e.file, e.from)
		}
		files[e.file] = strings.Replace(files[e.file], e.from, e.to, 1)
	}
	loaded, err := load(write(t, files))
	must(t, err)
	return loaded
}

// breaks runs the checks that need neither the plugin nor the real webhooks package.
func breaks(released, current tree) error {
	errs := []error{compareAPI(released, current)}
	for _, read := range []func(tree) ([]string, error){typeKeys, serverFlags, chartValues, chartSchema, crdFields, metrics} {
		errs = append(errs, nameList{"name", read}.compare(released, current))
	}
	return errors.Join(errs...)
}

func TestAdditionsAndInternalChangesPass(t *testing.T) {
	must(t, breaks(loadModule(t), loadModule(t,
		edit{"lib/lib.go", "func Count", "func More() {}\nfunc Count"},
		edit{"lib/lib.go", "Serve(a.Options)", "Serve(string, b.Other)"},
		edit{"lib/lib.go", "Use(a.Options)", "Use()"},
		edit{"lib/lib.go", "Options a.Options", "Options b.Options"},
		edit{"internal/a/a.go", `func Helper() {}; const reviews = "healthgate_reviews_total"`, ""},
		edit{"internal/b/b.go", "type Other", `const moved, added = "healthgate_reviews_total", "healthgate_more"; type Other`},
		edit{"cmd/webhook/main.go", "flag.Parse", `flag.Int("more", 0, ""); flag.Parse`},
		edit{"manifests/chart/values.yaml", "tag: a", "tag: c, more: d"},
		edit{"manifests/chart/values.schema.json", `{"$ref": "#/definitions/source"}`, `{"enum": ["more", "files", "builtIn"]}`},
		edit{"manifests/chart/crds/a.yaml", "name: {}", "name: {}, more: {}"},
	)))
}

func TestEveryBreakIsNamed(t *testing.T) {
	cases := map[string]edit{
		"lib: Count: changed from":          {"lib/lib.go", "Count(int)", "Count(a.Options)"},
		"lib: Make: changed from":           {"lib/lib.go", "Make(int)", "Make()"},
		"lib: Serve: removed":               {"lib/lib.go", "func Serve", "func serve"},
		"lib: Rule: value changed":          {"lib/lib.go", "unknown-kind", "kind-unknown"},
		"lib: Stamp.Options: changed from":  {"lib/lib.go", "Options a.Options", "Options b.Other"},
		`lib.Stamp.At as "at": removed`:     {"lib/lib.go", `"at,`, `"time,`},
		"example.com/m/extra: removed":      {"extra/extra.go", "package", "//go:build ignore\n\npackage"},
		"--fail-closed: removed":            {"cmd/webhook/main.go", "fail-closed", "fail-closed-now"},
		"healthgate_reviews_total: removed": {"internal/a/a.go", `= "healthgate_reviews_total"`, `= 0 // "healthgate_reviews_total"`},
		".image.tag: removed":               {"manifests/chart/values.yaml", "tag: a, ", ""},
		".url: removed":                     {"manifests/chart/values.schema.json", `"url": {}, `, ""},
		`.source = "files": removed`:        {"manifests/chart/values.schema.json", `, "files"`, ""},
		"Policy/v1 .checks[].name: removed": {"manifests/chart/crds/a.yaml", "name: {}", "title: {}"},
	}
	got := fmt.Sprint(breaks(loadModule(t), loadModule(t, slices.Collect(maps.Values(cases))...)))
	for want := range cases {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
	if lines := strings.Count(got, "\n") + 1; lines != len(cases) {
		t.Errorf("want %d breaks, got:\n%s", len(cases), got)
	}
}

func TestAReleaseInWhichNothingIsFoundFails(t *testing.T) {
	got := fmt.Sprint(errors.Join(compareAPI(tree{}, tree{}), nameList{"metric", metrics}.compare(tree{}, tree{})))
	if want := "Go API: found no package in the release\nmetric: found none in the release"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestCommandsAndFlagsAreReadFromTheHelp(t *testing.T) {
	pages := map[string]string{
		"":               "Usage:\n  plugin [command]\n\nAvailable Commands:\n  releases    List them\n\nFlags:\n      --as string   Who\n",
		"releases":       "Examples:\n  --no-flag\n\nAvailable Commands:\n  clear       Clear one\n",
		"releases clear": "Flags:\n      --reason string   Why, not --this\n\nGlobal Flags:\n  -n, --namespace string   Where\n",
	}
	got, err := commandsUnder(nil, func(path []string) (string, error) { return pages[strings.Join(path, " ")], nil })
	want := []string{"releases", "releases clear", "releases clear --reason", "releases clear --namespace", "releases clear -n for --namespace", "--as"}
	if must(t, err); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestReleasesAreListedOneALine(t *testing.T) {
	got, err := releases(write(t, map[string]string{releasesFile: "# A comment.\nabc\n\ndef # v2\n"}))
	if must(t, err); !slices.Equal(got, []string{"abc", "def"}) {
		t.Errorf("got %q", got)
	}
	if _, err := releases(write(t, map[string]string{releasesFile: "# A comment.\n"})); err == nil {
		t.Error("an empty list passes")
	}
}

func TestAReleaseComesFromTheHistory(t *testing.T) {
	root := write(t, map[string]string{"a/file": "released"})
	git := func(args ...string) string {
		output, err := command(root, "git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgSign=false"}, args...)...)
		must(t, err)
		return strings.TrimSpace(output)
	}
	git("init")
	git("add", ".")
	git("commit", "--message=Release")
	must(t, os.WriteFile(filepath.Join(root, "a", "file"), []byte("edited"), 0o600))

	dir, err := extract(root, git("rev-parse", "HEAD"))
	must(t, err)
	content, err := os.ReadFile(filepath.Join(dir, "a", "file"))
	if must(t, err); string(content) != "released" {
		t.Errorf("got %q", content)
	}
	if _, err := extract(root, strings.Repeat("1", 40)); !strings.Contains(fmt.Sprint(err), "git fetch --unshallow") {
		t.Errorf("a missing commit gives %v", err)
	}
}
