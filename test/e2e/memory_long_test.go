//go:build long

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/healthgate/healthgate/test/fixture"
)

// seedCRDs returns the 23 MiB of CRDs that Gardener puts on every seed, with a comment that sets each document apart
// from those of any other copy.
func (e env) seedCRDs(comment string) string {
	e.Helper()
	module, err := exec.CommandContext(e.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener").Output()
	e.must(err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "example", "seed-crds", "*.yaml"))
	e.must(err)
	var text strings.Builder
	for _, file := range files {
		fmt.Fprintf(&text, "---\n%s\n# %s\n", e.read(file), comment)
	}
	if text.Len() < 20<<20 {
		e.Fatalf("Gardener's example has only %d bytes", text.Len())
	}
	return text.String()
}

func TestSixteenCopiesOfTheSeedCRDsFitIntoTheServer(t *testing.T) {
	e := onOwnForMemory(t)
	tenants := make([]env, 16)
	for i := range tenants {
		tenants[i] = e.in(t)
		tenants[i].store(tenants[i].compressedSecret("crds", e.seedCRDs(fmt.Sprint("copy ", i))))
	}
	for _, o := range atOnce(tenants, func(e env) *outcome { return e.createWith("crds") }) {
		if o.denial != "" {
			t.Fatal(o.denial)
		}
	}
	typo := e.writeSecret(fixture.WithTypo(e.deployment("api", "1")))
	awaitAll := func(when string) {
		t.Helper()
		for _, tenant := range tenants {
			e.expect(e.createWith(typo), "payload-undecodable", "")
			tenant.awaitCondition("ConfigurationValid", "True")
		}
		e.expectServerWithinMemory(when)
	}
	awaitAll("with sixteen copies")
	e.restartAfresh(tenants...)
	awaitAll("with sixteen copies, after a restart")
	if e.metric(`healthgate_payload_waits_total{priority="background"}`) == 0 {
		t.Error("waiting does not show in the metric")
	}
}

func TestAnUpdateOfOneOfTheSeedCRDsIsJudged(t *testing.T) {
	e := onOwnForMemory(t)
	crds := e.seedCRDs("first")
	if o := e.createWith(e.store(e.compressedSecret("first", crds))); o.denial != "" {
		t.Fatal(o.denial)
	}
	// The reconciler has then parsed the payload, and takes no more time from the reviews.
	e.awaitCondition("ConfigurationValid", "True")
	update := func(name, crd, storage string) *outcome {
		t.Helper()
		at := strings.Index(crds, "\n  name: "+crd+"\n")
		secret := e.store(e.compressedSecret(name, crds[:at]+strings.Replace(crds[at:], "\n    storage: true", "\n"+storage, 1)))
		start := time.Now()
		defer func() { t.Logf("the update %q took %v", name, time.Since(start)) }()
		return e.patch(fixture.ManagedResource(e.ns, addon), pointTo(secret))
	}
	const largest, large = "vmclusters.operator.victoriametrics.com", "prometheuses.monitoring.coreos.com"
	e.expect(update("typo", largest, "     storage: true"), "payload-undecodable", "")
	e.expect(update("invalid", large, "    storage: false"), "object-invalid", "")
	e.expectAdmitted(update("sound", large, "    storage: true\n    deprecated: true"))
	if stamp := e.kubectl(0, "", "get", "mr/addon", "-o", `jsonpath={.metadata.annotations.healthgate\.dev/rollout}`); !strings.Contains(stamp, `"passed"`) {
		t.Errorf("the stamp does not say that the update has passed: %s", stamp)
	}
	e.expectServerWithinMemory("with updates of one CRD")
}

func TestTheCommandLineJudgesTheSeedCRDsWithinItsMemory(t *testing.T) {
	e := onOwnForMemory(t)
	crds := e.seedCRDs("first")
	first := e.compressedSecret("first", crds)
	expectClean := func(output string) {
		t.Helper()
		if !strings.HasSuffix(output, ": allowed\n") {
			t.Errorf("want no finding, got:\n%.2000s", output)
		}
	}
	expectClean(e.runWithinMemory(0, "check", "-f", e.updateTo(first)))
	e.expectText(e.runWithinMemory(0, "apply", addon, "--class=seed", "-f", e.writeFile("crds.yaml", crds)), "created")
	e.expectText(e.runWithinMemory(0, "status", "mr/addon"), "the payload has no known defect")
	e.expectText(e.runWithinMemory(1, "wait", addon, "--timeout=30s"), "has not applied the current payload")

	typo := e.compressedSecret("typo", strings.Replace(crds, "\n  group: ", "\n   group: ", 1))
	e.expectText(e.runWithinMemory(1, "check", "-f", e.updateTo(typo)), "deny  payload-undecodable")

	// An upgrade of Gardener may change every one of them, and they all exist by then.
	e.kubectl(0, "", "apply", "--server-side", "--force-conflicts", "-f", e.writeFile("crds.yaml", crds))
	upgraded := strings.ReplaceAll(crds, "\nmetadata:\n", "\nmetadata:\n  finalizers: []\n")
	expectClean(e.runWithinMemory(0, "diff", addon, "-f", e.writeFile("upgraded.yaml", upgraded)))
	e.expectServerWithinMemory("with one copy")
}

func TestTheCommandLineTakesSmallMapsWithinItsMemory(t *testing.T) {
	e := onOwnForMemory(t)
	// Documents that are cheap to parse, the largest that a check parses, and the largest that a wait parses.
	for _, documents := range []int{124, 40, 19} {
		t.Run(fmt.Sprint(documents, " documents"), func(t *testing.T) {
			e := e.in(t)
			maps := e.compressedSecret("maps", smallMaps(documents))
			e.expectText(e.runWithinMemory(0, "check", "-f", e.updateTo(maps)), needsMoreWords)
			if o := e.createWith(e.store(maps)); o.denial != "" {
				t.Fatal(o.denial)
			}
			e.expectText(e.runWithinMemory(0, "status", "mr/addon"), needsMoreWords)
			e.runWithinMemory(1, "wait", addon, "--timeout=10s")
			small := e.writeFile("small.yaml", e.deployment("api", "1"))
			e.expectText(e.runWithinMemory(2, "diff", addon, "-f", small), needsMoreWords)
			e.expectText(e.runWithinMemory(0, "apply", addon, "--dry-run=server", "-f", small), "updated")

			if file := e.writeFile("maps.yaml", smallMaps(documents)); documents == 124 {
				e.expectText(e.runWithinMemory(0, "apply", addon, "-f", file), "updated")
			} else {
				e.expectText(e.runWithinMemory(2, "apply", addon, "-f", file), `Widget.a.example "default/w0" takes more than 24 MiB of memory`)
			}
			e.expectServerWithinMemory("with small maps")
		})
	}
}
