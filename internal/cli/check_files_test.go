package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// inFolder makes a new working directory with those files.
func inFolder(t *testing.T, contents map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	tree := fstest.MapFS{}
	for name, content := range contents {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
}

// mrFile returns seven lines, of which the sixth has spec.secretRefs.
func mrFile(name string, secrets ...string) string {
	return fmt.Sprintf("---\napiVersion: resources.gardener.cloud/v1alpha1\nkind: ManagedResource\nmetadata: {name: %s}\nspec:\n  secretRefs: [{name: %s}]\n  class: seed\n",
		name, strings.Join(secrets, "}, {name: "))
}

// secretFile returns six lines, and then the payload, with a separator between its documents.
func secretFile(name string, documents ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData:\n  a.yaml: |\n    %s\n",
		name, strings.ReplaceAll(strings.Join(documents, "\n---\n"), "\n", "\n    "))
}

const (
	aConfigMap  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	aClaim      = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
	undecodable = "apiVersion: v1\nkind: ConfigMap\n metadata: S3CR3T"
	aShoot      = "---\napiVersion: core.gardener.cloud/v1beta1\nkind: Shoot\nmetadata: {name: a}\nspec:\n  kubernetes:\n    version: 1.34.1\n"
	aPolicy     = "apiVersion: healthgate.dev/v1alpha1\nkind: HealthGatePolicy\nmetadata: {name: default}\n"
)

func aDeployment(name, container string) string {
	return fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s}\nspec:\n  template:\n    spec:\n      containers:\n      - {name: a, %s}", name, container)
}

// verdictsOf runs a check, and returns a line for each object that is allowed without a word, and for each finding.
func verdictsOf(t *testing.T, args string) (lines []string) {
	t.Helper()
	got := call(t, "", strings.Fields("check -o json "+args)...)
	var result checkJSON
	if err := json.Unmarshal([]byte(got.Stdout), &result); err != nil || result.Objects == nil || result.Allowed != (got.ExitCode == exitFine) || strings.Contains(got.Stdout, "S3CR3T") {
		t.Fatalf("%s: %+v", args, got)
	}
	count := 0
	for _, obj := range result.Objects {
		if count += len(obj.Findings); len(obj.Findings) == 0 {
			lines = append(lines, obj.Name)
		}
		for _, f := range obj.Findings {
			lines = append(lines, fmt.Sprintf("%s %s %s %s:%d", obj.Name, f.Action, f.Rule, strings.ReplaceAll(f.File, `\`, "/"), f.Line))
		}
	}
	if count != len(result.Findings) {
		t.Errorf("%s: the list of all findings is not whole: %s", args, got.Stdout)
	}
	return lines
}

func TestCheckTakesManyObjectsAndPointsAtTheirLines(t *testing.T) {
	inFolder(t, map[string]string{
		"new/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
		"new/a.yaml":             mrFile("fine", "fine") + secretFile("fine", aConfigMap) + mrFile("lonely", "nowhere") + mrFile("stored-secret", "stored"),
		"new/b.yaml":             mrFile("typos", "typos"),
		"new/copy.yaml":          mrFile("typos", "typos"),
		"new/c.yaml":             secretFile("typos", undecodable, aConfigMap, undecodable+"2", aDeployment("a", "image: 7")),
		"new/d.yaml":             secretFile("edited", undecodable),
		"new/shoot.yaml":         strings.Replace(aShoot, "1.34.1", "1.35.0", 1),
		"state.yaml": mrFile("other", "edited") + secretFile("edited", aConfigMap) + secretFile("stored", undecodable) + aShoot +
			"status: {conditions: [{type: EveryNodeReady, status: 'False', lastTransitionTime: '2026-03-01T11:00:00Z'}]}\n",
	})
	want := []string{
		"fine",
		"lonely warn secret-missing new/a.yaml:20",
		"stored-secret deny payload-undecodable new/a.yaml:27",
		"typos deny payload-undecodable new/c.yaml:9",
		"typos deny payload-undecodable new/c.yaml:15",
		"typos deny object-invalid new/c.yaml:24",
		"a deny unhealthy-upgrade new/shoot.yaml:7",
		"other deny payload-undecodable new/d.yaml:9",
	}
	if diff := cmp.Diff(want, verdictsOf(t, "-f new --state state.yaml")); diff != "" {
		t.Error(diff)
	}
	if got := call(t, "", "check", "-f", "new/shoot.yaml", "--state", "state.yaml", "-o", "json"); strings.Contains(got.Stdout, `"objects"`) || !strings.Contains(got.Stdout, `"message": "this update upgrades`) {
		t.Errorf("the JSON of one object has changed: %+v", got)
	}
}

func TestARepairLiftsNoHoldOnAnUnrelatedManagedResource(t *testing.T) {
	state, update := read("examples/held-rollout/state.yaml"), read("examples/held-rollout/update.yaml")
	elsewhere := strings.NewReplacer("shoot--demo--a", "shoot--demo--b", "api:2", "api:1", "worker:1", "worker:2")
	inFolder(t, map[string]string{
		"state.yaml": state + "\n---\n" + strings.ReplaceAll(state, "shoot--demo--a", "shoot--demo--b"),
		"new/a.yaml": update, "new/b.yaml": elsewhere.Replace(update),
	})
	if got := verdictsOf(t, "-f new --state state.yaml"); len(got) != 2 || !strings.HasPrefix(got[0], "addon deny unhealthy-rollout new/a.yaml") || got[1] != "addon" {
		t.Error(got)
	}
}

func TestCheckAgainstABase(t *testing.T) {
	addon := func(documents ...string) string { return mrFile("addon", "s") + secretFile("s", documents...) }
	const needsMore = "image: b, envFrom: [{secretRef: {name: elsewhere}}]"
	strict := aPolicy + `spec:
  rules: {secret-missing: enforce, reference-broken: enforce}
  checks: [{name: a, conditionType: A, attachTo: {kind: ManagedResource}, nodes: {}}]
---
`
	for name, c := range map[string]struct {
		base, update string
		want         []string
	}{
		"nothing changes, not even an old defect": {addon(undecodable) + aShoot, "# new\n" + aShoot + addon(undecodable), nil},
		"only the Secret changes":                 {addon(aConfigMap), addon(aConfigMap, undecodable), []string{"addon deny payload-undecodable new/a.yaml:18"}},
		"an old defect stays":                     {addon(undecodable), addon(undecodable, aConfigMap), []string{"addon warn payload-undecodable new/a.yaml:16"}},
		"the Secret is renamed":                   {addon(aConfigMap, aClaim), mrFile("addon", "v2") + secretFile("v2", aConfigMap), []string{"addon warn object-removed new/a.yaml:6"}},
		"a kind is mistyped": {addon(aDeployment("a", "image: a")), addon(strings.Replace(aDeployment("a", "image: a"), "Deployment", "Deploymnet", 1)),
			[]string{"addon deny unknown-kind new/a.yaml:15"}},
		"a removed API": {addon(aConfigMap), addon("{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: a}}"), []string{"addon deny unknown-kind new/a.yaml:14"}},
		"absent objects prove nothing": {strict + addon(aDeployment("a", "image: a"), aDeployment("b", "image: a")),
			addon(aDeployment("a", needsMore), aDeployment("b", "image: a"), "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}"), []string{"addon"}},
		"nor does an absent Secret": {strict, mrFile("addon", "sealed"), []string{"addon warn secret-missing new/a.yaml:6"}},
		"nor an old status": {aShoot + "status: {conditions: [{type: EveryNodeReady, status: 'False', lastTransitionTime: '2026-03-01T11:00:00Z'}]}\n",
			strings.Replace(aShoot, "1.34.1", "1.35.0", 1), []string{"a"}},
		"a Secret in use is removed":  {addon(aConfigMap), mrFile("addon", "s"), []string{"addon warn secret-missing new/a.yaml:6"}},
		"all is removed":              {addon(aConfigMap) + aShoot, "", []string{"addon warn object-removed new/a.yaml:0", "a warn object-removed new/a.yaml:0"}},
		"its objects are kept":        {mrFile("addon", "s") + "  keepObjects: true\n", "", nil},
		"a broken base is repaired":   {"kind: ManagedResource\n a: b\n---\n" + aPolicy + "spec: {mode: wran}", addon(aConfigMap), []string{"addon"}},
		"the base's policy counts":    {aPolicy + "spec: {mode: warn}", addon(undecodable), []string{"addon warn payload-undecodable new/a.yaml:16"}},
		"the update's policy doesn't": {"", addon(undecodable) + "---\n" + aPolicy + "spec: {mode: warn}", []string{"addon deny payload-undecodable new/a.yaml:16"}},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"old/a.yaml": c.base, "new/a.yaml": c.update})
			if diff := cmp.Diff(c.want, verdictsOf(t, "-f new --base old")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatACheckAgainstABaseSays(t *testing.T) {
	const folders = "-f new --base old"
	misspelt := func(name string) string { return strings.Replace(mrFile(name, "s"), "secretRefs", "secretRef", 1) }
	withMetadata := func(metadata string) string { return mrFile("a, "+metadata, "s") }
	overridden := func(until string) string {
		return withMetadata(fmt.Sprintf("annotations: {%s: '%s', %s: known}", v1alpha1.AnnotationOverrideUntil, until, v1alpha1.AnnotationOverrideReason))
	}
	sound, broken := secretFile("s", aConfigMap), secretFile("s", undecodable)
	mr, garbled := mrFile("a", "s"), "kind: Shoot\n a: b\n"
	holding, renamed := overridden("2026-03-01T13:00:00Z"), strings.NewReplacer("name: s}", "name: v2}")
	type tree = map[string]string
	for name, c := range map[string]struct {
		args     string
		files    tree
		exitCode int
		says     string
	}{
		"the way out is in the file":          {folders, tree{"old/a.yaml": mr + sound, "new/a.yaml": renamed.Replace(mr + broken)}, exitNegative, "and healthgate.dev/override-reason.\n"},
		"and it works":                        {folders, tree{"old/a.yaml": mr + sound, "new/a.yaml": renamed.Replace(holding + broken)}, exitFine, "an override holds"},
		"for an edit in place it comes first": {folders, tree{"old/a.yaml": mr + sound, "new/a.yaml": holding + broken}, exitNegative, "Merge that first"},
		"and then works too":                  {folders, tree{"old/a.yaml": holding + sound, "new/a.yaml": holding + broken}, exitFine, "an override holds"},
		"until it ends":                       {folders, tree{"old/a.yaml": mr + sound, "new/a.yaml": overridden("2026-03-01T11:00:00Z") + broken}, exitNegative, "it ended 60m ago.\nTo go ahead"},

		"a Secret in another namespace": {folders, tree{"old/a.yaml": withMetadata("namespace: b") + sound, "new/a.yaml": withMetadata("namespace: b") + broken},
			exitFine, `note: new/a.yaml: line 9: passed over: no ManagedResource in its namespace references Secret "default/s"`},
		"a removed Secret's user counts once": {folders, tree{"old/a.yaml": mr + sound, "new/a.yaml": mr}, exitFine, "0 denied, 1 allowed, 0 unchanged"},

		"one of two broken files is repaired": {folders, tree{"old/a.yaml": misspelt("a"), "old/b.yaml": misspelt("b"), "new/a.yaml": mr + sound, "new/b.yaml": "\n" + misspelt("b")},
			exitFine, "note: new/b.yaml: line 7: passed over, since it is broken in the base too"},
		"an old file that is not text":  {folders, tree{"old/v.yaml": "# caf\xe9", "new/v.yaml": "# caf\xe9", "new/a.yaml": aShoot}, exitFine, "note: new/v.yaml: line 1: passed over, since"},
		"an old fault in a policy":      {folders, tree{"old/p.yaml": aPolicy + "spec: {mode: wran}", "new/p.yaml": aPolicy + "spec: {mode: wran}", "new/a.yaml": aShoot}, exitFine, "note: new/p.yaml: line 4: passed over, since"},
		"an old fault in a single file": {"-f new/a.yaml --base old", tree{"old/a.yaml": garbled, "new/a.yaml": garbled + aShoot}, exitFine, "broken in the base too"},
		"the same fault elsewhere":      {folders, tree{"old/a.yaml": garbled, "new/b.yaml": garbled}, exitBadInput, "error: new/b.yaml: line 2"},
		"the same fault once more":      {folders, tree{"old/a.yaml": garbled, "new/a.yaml": garbled + "---\n" + garbled}, exitBadInput, "error: new/a.yaml: line 5"},

		"two copies of a Secret": {folders, tree{"old/a.yaml": mr + sound, "new/a.yaml": mr + broken, "new/b.yaml": sound}, exitBadInput, `Secret "default/s" differs from the one in new/a.yaml`},
		"two old copies": {folders, tree{"old/a.yaml": mr + broken, "old/b.yaml": sound, "new/a.yaml": mr + broken, "new/b.yaml": sound},
			exitFine, `passed over: Secret "default/s" comes again in new/b.yaml`},
		"two copies without a base": {"-f new --state old", tree{"old/a.yaml": mr + sound, "new/a.yaml": mr + broken, "new/b.yaml": sound}, exitFine, "comes again in new/b.yaml"},

		"a removed file":       {folders + " -o github", tree{"old/x/a.yaml": aShoot, "new/b.yaml": ""}, exitFine, "::warning title=object-removed,file=new/x/a.yaml::"},
		"its test case":        {folders + " -o junit", tree{"old/x/a.yaml": aShoot, "new/b.yaml": ""}, exitFine, `name="default/a" file="new/x/a.yaml">`},
		"of the second folder": {"-f new/a -f new/b --base old/a --base old/b", tree{"old/a/a.yaml": "", "old/b/s.yaml": aShoot, "new/a/a.yaml": "", "new/b/b.yaml": ""}, exitFine, "in new/b/s.yaml\n"},
		"from rendered output": {"-f new.yaml --base old.yaml", tree{"old.yaml": aShoot + sound, "new.yaml": sound}, exitFine, "in new.yaml\n"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, c.files)
			if got := call(t, "", strings.Fields("check "+c.args)...); got.ExitCode != c.exitCode || !strings.Contains(got.Stderr+got.Stdout, c.says) {
				t.Errorf("want %q, got %+v", c.says, got)
			}
		})
	}
}

func TestSingleFilesRemoveNothingFromABaseFolder(t *testing.T) {
	inFolder(t, map[string]string{"old/a.yaml": mrFile("a", "s") + secretFile("s", aConfigMap), "old/b.yaml": aShoot, "s.yaml": secretFile("s", undecodable)})
	if diff := cmp.Diff([]string{"a deny payload-undecodable s.yaml:9"}, verdictsOf(t, "-f s.yaml --base old")); diff != "" {
		t.Error(diff)
	}
}

func TestAStateAddsWhatRunsToABase(t *testing.T) {
	var manifests, live []string
	for document := range strings.SplitSeq(read("examples/held-rollout/state.yaml"), "\n---\n") {
		if strings.Contains(document, "\nkind: Secret\n") {
			manifests = append(manifests, document)
		} else {
			live = append(live, document)
		}
	}
	untouched := "\n" + mrFile("untouched", "broken") + secretFile("broken", undecodable)
	inFolder(t, map[string]string{
		"old/a.yaml": strings.Join(manifests, "\n---\n") + untouched, "state.yaml": strings.Join(live, "\n---\n"),
		"new/a.yaml": read("examples/held-rollout/update.yaml") + untouched,
	})
	if got := verdictsOf(t, "-f new --base old --state state.yaml"); len(got) != 1 || !strings.HasPrefix(got[0], "addon deny unhealthy-rollout") {
		t.Error(got)
	}
}

func TestMisspeltInputNamesItsFileLineAndWord(t *testing.T) {
	const check, deployment = "check -f update.yaml --state state.yaml ", "apiVersion: apps/v1\nkind: DEPLOYMENT\nmetadata: {name: a}\n"
	for _, c := range []struct{ args, content, want string }{
		{check + "--policy x.yaml", aPolicy + "spec:\n  mdoe: warn", `line 5: HealthGatePolicy "default": unknown field "spec.mdoe"; did you mean "mode"?`},
		{check + "--state x.yaml", aPolicy + "spec:\n  mdoe: warn", `line 5: HealthGatePolicy "default": unknown field "spec.mdoe"`},
		{check + "-f x.yaml", aPolicy + "spec:\n  mode: wran", `line 5: spec.mode: Unsupported value: "wran"; did you mean "warn"?`},
		{check + "--policy x.yaml", aPolicy + "mode: warn", `line 4: HealthGatePolicy "default": unknown field "mode"; did you mean "spec.mode"?`},
		{check + "--policy x.yaml", aPolicy + "spec:\n  minBroken: 2", `line 5: HealthGatePolicy "default": unknown field "spec.minBroken"; did you mean "spec.releases.minBroken"?`},
		{check + "--policy x.yaml", aPolicy + "spec:\n  rules:\n    unhealthy-rolout: warn", `line 6: spec.rules[unhealthy-rolout]: Unsupported value: "unhealthy-rolout"; did you mean "unhealthy-rollout"?`},
		{check + "--policy x.yaml", aPolicy + "spec:\n  customHealth:\n  - apiVersion: apps/v1\n    kind: Deploymnet\n    current: 'true'", `line 7: spec.customHealth[0]: there is no kind "Deploymnet"`},
		{check + "--policy x.yaml", strings.Replace(aPolicy, "v1alpha1", "v1", 1), `line 1: there is no HealthGatePolicy in "healthgate.dev/v1"`},
		{check + "--state x.yaml", strings.Replace(aPolicy, "default", "main", 1), `line 3: a cluster's HealthGatePolicy must be named "default"`},
		{check + "-f x.yaml", "apiVersion: v1\nkind: SECRET\nmetadata: {name: a}", `line 2: the kind "SECRET" must be spelled "Secret"`},
		{check + "--state x.yaml", deployment, `line 2: the kind "DEPLOYMENT" must be spelled "Deployment"`},
		{"check -f x.yaml --base update.yaml", "", "the update is empty"},
		{"health -f x.yaml", deployment, `line 2: the kind "DEPLOYMENT"`},
		{"apply a -f x.yaml", "apiVersion: v1\nkind: Deployment\nmetadata: {name: a}", `line 1: there is no Deployment in "v1"; did you mean "apps/v1"?`},
		{"diff a -f x.yaml", "apiVersion: v1\nkind: ConfigMaps\nmetadata: {name: a}", `line 2: there is no kind "ConfigMaps" in "v1"; did you mean "ConfigMap"?`},
	} {
		inFolder(t, map[string]string{"update.yaml": aShoot, "state.yaml": "kind: List", "x.yaml": c.content})
		if got := call(t, "", strings.Fields(c.args)...); got.ExitCode != exitBadInput || got.Stdout != "" || !strings.Contains(got.Stderr, "error: x.yaml: "+c.want) {
			t.Errorf("%s: want %q, got %+v", c.args, c.want, got)
		}
	}
}

func TestAnEmptyStateIsAnEmptyCluster(t *testing.T) {
	got := call(t, aShoot, "check", "-f", "-", "--state", os.DevNull)
	if got.ExitCode != exitFine || !strings.Contains(got.Stderr, "note: "+os.DevNull+": the state is empty") {
		t.Errorf("%+v", got)
	}
}

func TestAFieldThatMayBeNewerGetsOnlyANote(t *testing.T) {
	inFolder(t, map[string]string{"policy.yaml": aPolicy + "spec:\n  teleport: true", "a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndtaa: {}"})
	got := call(t, "", "health", "-f", "a.yaml", "--policy", "policy.yaml")
	want := `note: a.yaml: line 4: ConfigMap "a": unknown field "dtaa"; did you mean "data"?
note: policy.yaml: line 5: HealthGatePolicy "default": unknown field "spec.teleport"
`
	if got.ExitCode != exitFine || got.Stderr != want {
		t.Errorf("%+v", got)
	}
}

func TestGitHubGetsOnlyAnnotations(t *testing.T) {
	const file = "a,b:%0A\n::stop-commands::x.yaml"
	inFolder(t, map[string]string{"new/" + file: mrFile(`"100%\n"`, "s") + secretFile("s", undecodable), "new/z.json": "{ a", "old/a.yaml": "", "bad/" + file: "kind: Shoot\n a: b"})
	const escaped = "a%2Cb%3A%250A%0A%3A%3Astop-commands%3A%3Ax.yaml"
	for _, c := range []struct {
		folder, first string
		exitCode      int
	}{
		{"new", "::error title=payload-undecodable,file=new/" + escaped + `,line=16::ManagedResource "default/100%25\n": Secret "s"`, exitNegative},
		{"bad", "::error title=bad-input,file=bad/" + escaped + ",line=2::", exitBadInput},
	} {
		got := call(t, "", "check", "-f", c.folder, "--base", "old", "-o", "github")
		if got.ExitCode != c.exitCode || !strings.HasPrefix(got.Stdout, c.first) || strings.Contains(got.Stderr, ".yaml") {
			t.Errorf("%+v", got)
		}
		for line := range strings.Lines(got.Stdout) {
			if !strings.HasPrefix(line, "::error title=") && !strings.HasPrefix(line, "::notice title=") {
				t.Errorf("%q is no annotation", line)
			}
		}
	}
}

func TestNotesOnThePolicyGoIntoEachFormat(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": aShoot, "policy.yaml": aPolicy + "spec: {'##[error]x': 1}"})
	for _, format := range []string{"github", "sarif", "junit"} {
		got := call(t, "", "check", "-f", "a.yaml", "--base", "a.yaml", "--policy", "policy.yaml", "-o", format)
		if got.ExitCode != exitFine || !strings.Contains(got.Stdout, "policy.yaml: line 4") || format == "github" && got.Stderr != "" {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

func TestTheManualShowsWhatThePullRequestGets(t *testing.T) {
	manual := read("docs/ci.md")
	t.Chdir(inRepository("examples/pull-request"))
	for _, command := range []string{"check -f branch --base main", "check -f branch --base main -o github"} {
		got := call(t, "", strings.Fields(command)...)
		if want := "$ kubectl healthgate " + command + "\n" + got.Stderr + got.Stdout + "```"; got.ExitCode != exitNegative || !strings.Contains(manual, want) {
			t.Errorf("docs/ci.md lacks:\n%s", want)
		}
	}
}
