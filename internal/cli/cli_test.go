package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/generated"
)

type result struct {
	Stdout, Stderr string
	ExitCode       int
}

// call runs a command line at the cases' time.
func call(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	args = append([]string{"--now", acceptance.Now.Format(time.RFC3339), "--kubeconfig", os.DevNull}, args...)
	exitCode := Run(t.Context(), args, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &stdout, ErrOut: &stderr})
	return result{stdout.String(), stderr.String(), exitCode}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inRepository(path string) string { return filepath.Join("..", "..", path) }

func read(path string) string { return string(must(os.ReadFile(inRepository(path)))) }

// expectCase runs a command on the case's state, and returns its verdict.
func expectCase(t *testing.T, c acceptance.Case, args ...string) checkResult {
	t.Helper()
	got := call(t, "", append(args, "--state", c.State, "-o", "json")...)
	var verdict checkResult
	if err := json.Unmarshal([]byte(got.Stdout), &verdict); err != nil || (got.ExitCode == exitFine) != verdict.Allowed || strings.Contains(got.Stdout, "null") {
		t.Fatalf("%s: %+v", c.Name, got)
	}
	rules := map[gate.Action][]string{}
	for _, f := range verdict.Findings {
		rules[f.Action] = append(rules[f.Action], string(f.Rule))
	}
	for _, fault := range c.Faults(acceptance.Outcome{Allowed: verdict.Allowed, Denied: rules[gate.Deny], Warned: rules[gate.Warn], Text: got.Stdout}) {
		t.Errorf("%s: %s:\n%s", c.Name, fault, got.Stdout)
	}
	return verdict
}

func TestAdmissionCases(t *testing.T) {
	var messages strings.Builder
	for _, c := range must(acceptance.Load(inRepository("testdata/admission"))) {
		if c.Needs != "" {
			continue // test/e2e replays all of them on API servers.
		}
		if verdict := expectCase(t, c, "check", "-f", c.Update); len(verdict.Findings) > 0 {
			fmt.Fprintf(&messages, "# %s\n%s\n", c.Name, call(t, "", "check", "-f", c.Update, "--state", c.State).Stdout)
		}
	}
	generated.File(t, "testdata/check.golden", messages.String())
}

func TestHealthCases(t *testing.T) {
	objects := inRepository("testdata/health/objects.yaml")
	var (
		want map[string][]string
		rows []healthRow
	)
	got := call(t, "", "health", "-f", objects, "-o", "json")
	if json.Unmarshal([]byte(read("testdata/health/expect.json")), &want) != nil || json.Unmarshal([]byte(got.Stdout), &rows) != nil ||
		len(rows) != len(want) || got.ExitCode != exitNegative {
		t.Fatalf("%+v", got)
	}
	for _, row := range rows {
		if !slices.Contains(want[row.Kind+"/"+row.Name], string(row.State)) {
			t.Errorf("got %+v", row)
		}
	}
	generated.File(t, "testdata/health.golden", call(t, "", "health", "-f", objects).Stdout)
}

func TestTheExamplesAreDenied(t *testing.T) {
	for example, underPolicy := range map[string]int{"typo": exitNegative, "held-rollout": exitFine, "shoot-upgrade": exitFine} {
		args := []string{"check", "-f", inRepository("examples/" + example + "/update.yaml"), "--state", inRepository("examples/" + example + "/state.yaml")}
		if got := call(t, "", args...); got.ExitCode != exitNegative {
			t.Errorf("%s: %+v", example, got)
		}
		if got := call(t, "", append(args, "--policy", inRepository("examples/policy.yaml"))...); got.ExitCode != underPolicy {
			t.Errorf("%s under the example policy: %+v", example, got)
		}
	}
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	state := read("examples/typo/state.yaml")
	var items []string
	for document := range strings.SplitSeq(state, "\n---\n") {
		items = append(items, string(must(yaml.YAMLToJSON([]byte(document+"\n")))))
	}
	crlf := strings.ReplaceAll(state, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		return must(unicode.UTF16(order, bom).NewEncoder().String(crlf))
	}
	check := func(state string) result {
		return call(t, state, "check", "-f", inRepository("examples/typo/update.yaml"), "--state", "-")
	}

	want := check(state)
	for name, variant := range map[string]string{
		"CRLF":                 crlf,
		"CR":                   strings.ReplaceAll(state, "\n", "\r"),
		"byte order marks":     "\ufeff" + strings.ReplaceAll(state, "\n---\n", "\n\ufeff---\n"),
		"UTF-16 of PowerShell": utf16(unicode.LittleEndian, unicode.UseBOM),
		"a JSON stream":        "\ufeff" + strings.Join(items, "\n"),
		"JSON documents":       strings.Join(items, "\n---\n"),
		"a List":               `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(items, ",") + `]}`,
		"an empty List":        state + "---\napiVersion: v1\nkind: List\nitems: []\n",
		"comments and gaps":    "%YAML 1.2\n---\n" + strings.ReplaceAll(state, "\n---\n", "\n...\n--- # next\n\n---\n# gap\n---\n") + "---",
		"unknown fields":       strings.ReplaceAll(state, "\nkind:", "\nfuture: {a: 1}\nkind:"),
	} {
		if diff := cmp.Diff(want, check(variant)); diff != "" || !strings.Contains(want.Stdout, `the live Deployment "api"`) {
			t.Errorf("%s:\n%s", name, diff)
		}
	}

	const advice = "line 1: control character NUL is not allowed; if the file is UTF-16 without a byte order mark, or UTF-32, save it as UTF-8"
	if got := check(utf16(unicode.BigEndian, unicode.IgnoreBOM)); got.ExitCode != exitBadInput || got.Stdout != "" || !strings.Contains(got.Stderr, advice) {
		t.Errorf("UTF-16 without a mark: %+v", got)
	}
}

func TestAPayloadIsNotReadSoKindly(t *testing.T) {
	// To the resource manager, the second byte order mark hides the separator.
	const payload = `\ufeffapiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n\ufeff---\napiVersion: v1`
	got := call(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: ""}, stringData: {a: "`+payload+`"}}
---
{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: m}, spec: {secretRefs: [{name: s}]}}`,
		"check", "-f", "-", "--state", inRepository("examples/typo/state.yaml"))
	if got.ExitCode != exitNegative || !strings.Contains(got.Stdout, "payload-undecodable") || !strings.Contains(got.Stderr, "checked as a creation") {
		t.Errorf("%+v", got)
	}
}

func TestAFolderIsReadWhole(t *testing.T) {
	if got := call(t, "", "health", "-f", inRepository("examples/held-rollout")); strings.Count(got.Stdout, "Secret/") != 2 {
		t.Errorf("%+v", got)
	}
}

func TestBadInputExitsWithItsPlaceAndCause(t *testing.T) {
	const secret, policy = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n", "apiVersion: healthgate.dev/v1alpha1\nkind: HealthGatePolicy\nmetadata: {name: default}\n"
	typo := "check -f " + inRepository("examples/typo/update.yaml")
	withPolicy := typo + " --state " + inRepository("examples/typo/state.yaml") + " --policy -"
	closed := httptest.NewServer(nil)
	closed.Close()

	for _, c := range []struct{ args, stdin, want string }{
		{"health -f -", secret + "---\na: 1\n b: S3CR3T\n", "standard input: line 6: mapping values are not allowed"},
		{"health -f -", secret + "# caf\xe9\n", "line 4: the text is neither UTF-8 nor UTF-16"},
		{"health -f -", secret + "\x00", "line 4: control character"},
		{"health -f -", secret + secret, "line 5: a second kind in one document"},
		{"health -f -", secret + "---\nkind: A\n", "line 5: the object has no valid apiVersion and kind"},
		{"health -f -", secret + "data: {a: S3CR3T!}\n", `line 4: Secret "s": data.a has a value of the wrong type or form`},
		{"health -f -", "---\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: s},\n  data: {a: '',\n    a.b: 1}}", `line 6: Secret "s": data.a.b has`},
		{"health -f -", "kind: List\nitems: [a]\n", "line 2: items[0] is not an object"},
		{"health -f -", "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "line 1: YAML aliases"},
		{"health -f -", "# nothing\n", "there is no object"},
		{"health -f missing.yaml", "", "missing.yaml: no such file"},
		{"health", "", "either as KIND/NAME or with -f"},
		{"health -f - -o yaml", secret, `--output "yaml" is not supported`},
		{"health -f - --now noon", secret, `--now "noon" is not an RFC 3339 time`},
		{"check -f - --state -", "", "only once"},
		{"check -f -", policy, "there is no ManagedResource"},
		{"check -f - --state " + inRepository("examples/typo/state.yaml"), secret, "no Secret that a ManagedResource references"},
		{"check -f " + inRepository("examples/typo"), "", `ManagedResource "shoot--demo--a/addon" differs from the one in`},
		{withPolicy, secret, "there must be one HealthGatePolicy"},
		{withPolicy, policy + "spec: {mode: strict}", `line 4: spec.mode: Unsupported value: "strict": supported values`},
		{withPolicy, policy + "spec: {mode: off}", `spec.mode has a value of the wrong type or form (off, on, yes and no need quotes`},
		{withPolicy, policy + "spec: {rules: {typo: warn}}", `spec.rules[typo]: Unsupported value: "typo"`},
		{withPolicy, policy + "spec: {maxHold: 1d}", "spec.maxHold has a value"},
		{typo + " --server " + closed.URL, "", "connection refused"},
		{"override mr/a --for 25h --reason a", "", "at most 24h"},
		{"override mr/a", "", "--reason"},
		{"apply a -f -", secret + "a: 1\n b: 2", "standard input: line 5"},
		{"apply a -f -", "---\n# nothing\n", "would delete everything"},
		{"diff a -f - --chart a", "", "either -f, or --chart"},
		{"apply a --chart a --values " + inRepository("examples/chart/templates/deployment.yaml"), "", "deployment.yaml: line "},
		{"apply a -f - --dry-run=client", secret, "must be server or none"},
		{"wait a --for=ready", "", "neither healthy nor deleted"},
		{"wait a --server " + closed.URL, "", "connection refused"},
		{"nonsense", "", "unknown command"},
	} {
		got := call(t, c.stdin, strings.Fields(c.args)...)
		if got.ExitCode != exitBadInput || got.Stdout != "" || !strings.Contains(got.Stderr, c.want) || strings.Contains(got.Stderr, "S3CR3T") {
			t.Errorf("%s: want %q, got %+v", c.args, c.want, got)
		}
	}
}
