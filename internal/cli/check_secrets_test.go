package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckJudgesSecretsThatAreEditedInPlace(t *testing.T) {
	const good, typo = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "{apiVersion: v1, kind: S3CR3T"
	secret := func(name, payload string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {a: %q}}\n", name, payload)
	}
	mr := func(name string, secrets ...string) string {
		return fmt.Sprintf("---\n{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: %s}, spec: {class: seed, secretRefs: [{name: %s}]}}\n",
			name, strings.Join(secrets, "}, {name: "))
	}
	state := filepath.Join(t.TempDir(), "state.yaml")
	stored := secret("shared", good) + secret("own", good) + secret("v1", "") + mr("one", "shared") + mr("two", "shared") + mr("three", "own", "v1") + mr("four", "missing") +
		strings.Replace(secret("fixed", good), "stringData", "immutable: true, stringData", 1) + mr("five", "fixed")
	if err := os.WriteFile(state, []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}

	for name, c := range map[string]struct {
		update  string
		denials int
		words   []string
	}{
		"only the Secret":           {secret("shared", typo), 2, []string{`"default/one": denied`, `"default/two": denied`, "override mr/one", "override mr/two"}},
		"with one of those sharing": {secret("shared", typo) + mr("two", "shared"), 2, []string{`"default/one": denied`, `"default/two": denied`}},
		"with a new one sharing":    {secret("own", typo) + mr("new", "own"), 2, []string{`"default/new": denied`, `"default/three": denied`}},
		"a harmless edit":           {secret("shared", good+" # note"), 0, []string{`"default/one": allowed`}},
		"no edit":                   {secret("own", good), 0, []string{`"default/three": allowed`}},
		"beside a renamed one":      {secret("own", typo) + secret("v2", "") + mr("three", "own", "v2"), 1, []string{`Secret "own"`}},
		"the renamed one is broken": {secret("own", good+" # note") + secret("v2", typo) + mr("three", "own", "v2"), 1, []string{`Secret "v2"`}},
		"an object moves":           {secret("own", "") + secret("v1", good), 0, nil},
		"a missing one is created":  {secret("missing", typo), 1, []string{"the webhook would not check its creation"}},
		"an immutable one":          {secret("fixed", good+" # note"), 0, []string{"the API server would refuse"}},
	} {
		got, asJSON := call(t, c.update, "check", "-f", "-", "--state", state), call(t, c.update, "check", "-f", "-", "--state", state, "-o", "json")
		var verdict checkResult
		if err := json.Unmarshal([]byte(asJSON.Stdout), &verdict); err != nil || strings.Count(asJSON.Stdout, `"action": "deny"`) != c.denials ||
			verdict.Allowed != (c.denials == 0) {
			t.Errorf("%s: %+v", name, asJSON)
		}
		if c.denials > 1 && !strings.HasPrefix(verdict.Findings[1].Message, `ManagedResource "`) {
			t.Errorf("%s: the finding does not name its ManagedResource: %+v", name, verdict)
		}
		if (got.ExitCode == exitFine) != verdict.Allowed || got.ExitCode != asJSON.ExitCode || strings.Contains(fmt.Sprint(got, asJSON), "S3CR3T") {
			t.Errorf("%s: %+v", name, got)
		}
		for _, word := range c.words {
			if !strings.Contains(got.Stdout+got.Stderr, word) {
				t.Errorf("%s: %q is not in %+v", name, word, got)
			}
		}
	}
}
