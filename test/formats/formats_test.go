// Package formats reads the reports of "check" back with libraries that are made for their formats. It needs no sandbox.
package formats

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/joshdk/go-junit"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/healthgate/healthgate/internal/cli"
)

// The names hold what each format has to escape.
const (
	oddFile = `a: <b> & "c" #1 100%.yaml`
	oddName = "]]><x>&{0}[a](b)"
)

// inPullRequest changes to a copy of the example, in which the denied ManagedResource and its file have odd names.
func inPullRequest(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("..", "..", "examples", "pull-request"))))
	t.Chdir(dir)
	for _, side := range []string{"main", "branch"} {
		content, err := os.ReadFile(filepath.Join(side, "api.yaml"))
		must(t, err)
		must(t, os.Remove(filepath.Join(side, "api.yaml")))
		must(t, os.WriteFile(filepath.Join(side, oddFile), bytes.Replace(content, []byte("name: api"), fmt.Appendf(nil, "name: %q", oddName+"\x01"), 1), 0o600))
	}
	must(t, os.WriteFile("broken.yaml", []byte("apiVersion: v1\nkind: SECRET\nmetadata: {name: a}\n"), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func check(t *testing.T, wantExitCode int, format, update string) []byte {
	t.Helper()
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	if got := cli.Run(t.Context(), []string{"check", "-f", update, "--base", "main", "-o", format}, streams); got != wantExitCode {
		t.Fatalf("the exit code is %d:\n%s%s", got, stderr, stdout)
	}
	return stdout.Bytes()
}

// lineAt returns the text that a report points at.
func lineAt(t *testing.T, file string, line int) string {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	return strings.TrimSpace(strings.Split(string(content), "\n")[line-1])
}

func TestSARIF(t *testing.T) {
	inPullRequest(t)
	absolute, err := filepath.Abs("branch")
	must(t, err)
	findings := []string{"error object-invalid: - containerPort: http", "warning object-removed: secretRefs:"}
	for _, c := range []struct {
		update   string
		exitCode int
		want     []string
	}{
		{"branch", 1, findings},
		{absolute, 1, findings},
		{"main", 0, nil},
		{"broken.yaml", 2, []string{"error bad-input: kind: SECRET"}},
		{"missing.yaml", 2, nil},
	} {
		report, err := sarif.FromBytes(check(t, c.exitCode, "sarif", c.update))
		must(t, err)
		run := report.Runs[0]
		// The library validates what it would write, and that has these fields even if they are empty.
		run.Language, run.Tool.Driver.Language, run.NewlineSequences = "en-US", "en-US", []string{"\n"}
		must(t, report.Validate())
		var got []string
		for i, result := range run.Results {
			at := result.Locations[0].PhysicalLocation
			uri, err := url.Parse(*at.ArtifactLocation.URI)
			if must(t, err); uri.IsAbs() || *run.Tool.Driver.Rules[i].ID != *result.RuleID || strings.Contains(*run.Tool.Driver.Rules[i].ShortDescription.Text, "](") {
				t.Errorf("%s: the result %d is at %s, under %+v", c.update, i, uri, run.Tool.Driver.Rules[i])
			}
			got = append(got, fmt.Sprintf("%s %s: %s", result.Level, *result.RuleID, lineAt(t, uri.Path, *at.Region.StartLine)))
		}
		if diff := cmp.Diff(c.want, got); diff != "" || *run.Invocations[0].ExecutionSuccessful != (c.exitCode != 2) {
			t.Errorf("%s: %+v\n%s", c.update, run.Invocations[0], diff)
		}
		if c.exitCode == 1 && !strings.Contains(*run.Results[0].Message.Text, "]]><x>&{{0}}[a] (b)") {
			t.Errorf("the name is no plain text in %q", *run.Results[0].Message.Text)
		}
	}
}

func TestJUnit(t *testing.T) {
	inPullRequest(t)
	read := func(exitCode int, update string) junit.Suite {
		suites, err := junit.Ingest(check(t, exitCode, "junit", update))
		if must(t, err); len(suites) != 1 || suites[0].Properties["tests"] != fmt.Sprint(suites[0].Totals.Tests) ||
			suites[0].Properties["failures"] != fmt.Sprint(suites[0].Totals.Failed) || suites[0].Properties["errors"] != fmt.Sprint(suites[0].Totals.Error) {
			t.Fatalf("%+v", suites)
		}
		return suites[0]
	}
	pointsAt := func(test junit.Test) string {
		var line int
		_, err := fmt.Sscan(test.Properties["line"], &line)
		must(t, err)
		return lineAt(t, test.Properties["file"], line)
	}

	suite := read(1, "branch")
	if suite.Totals != (junit.Totals{Tests: 2, Passed: 1, Failed: 1}) || !strings.Contains(suite.SystemErr, "were left out") {
		t.Fatalf("%+v", suite)
	}
	// XML has no way to write most control characters.
	if denied := suite.Tests[0]; denied.Name != "shoot--demo--a/"+oddName+"\ufffd" || pointsAt(denied) != "- containerPort: http" ||
		!strings.Contains(denied.Error.Error(), oddFile+": line 37: deny object-invalid") {
		t.Errorf("%+v", denied)
	}
	if warned := suite.Tests[1]; !strings.Contains(warned.SystemOut, `warn object-removed: this update deletes PersistentVolumeClaim "uploads"`) {
		t.Errorf("%+v", warned)
	}
	if suite := read(2, "broken.yaml"); suite.Totals.Error != 1 || pointsAt(suite.Tests[0]) != "kind: SECRET" {
		t.Errorf("%+v", suite)
	}
	if suite := read(0, "main"); suite.Totals.Tests != 0 {
		t.Errorf("%+v", suite)
	}
}
