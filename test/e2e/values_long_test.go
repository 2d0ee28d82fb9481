//go:build long

package e2e

import (
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// valueShapes are forms that the API server takes apart or converts. All fillings of one are equally valid.
var valueShapes = []string{
	"¤¤¤¤_¤¤¤¤!", "-§§§§", "7§§§§§", "-0.§§§Gi", "§§§.5Mi", "§§§h§§m", "§§§§ ¤¤¤ * * *", "¤¤¤¤/../¤¤¤¤", "1§§%",
	"192.0.2.1§§/8", "2001:DB8:0::§§§§", "'{¤¤¤¤'",
}

// A message names the object, key or port that is referenced, if that is a valid name.
var (
	referenceKey = regexp.MustCompile(`(?i)(name|key|port)$`)
	mayBeAName   = regexp.MustCompile(`^[-.\w§¤]+$`)
)

func TestNoAnswerDependsOnAValueWhereverItStands(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{}).forShoot()
	e.ship(manifest("v1", "ConfigMap", e.ns, "unused", "  annotations: {resources.gardener.cloud/mode: Ignore}"))
	files, err := filepath.Glob(filepath.Join("testdata", "payloads", "*.yaml"))
	e.must(err)
	r := rand.New(rand.NewPCG(*valueSeed, 0))
	var tried, denied, explained int
	for _, file := range files {
		for document := range strings.SplitSeq(strings.ReplaceAll(string(e.read(file)), "NAMESPACE", e.ns), "---\n") {
			lines := strings.Split(document, "\n")
			for i, line := range lines {
				key, _, isScalar := strings.Cut(line, ": ")
				// Messages do name the object.
				if !isScalar || key == "apiVersion" || key == "kind" || key == "  name" || key == "  namespace" {
					continue
				}
				for _, shape := range r.Perm(len(valueShapes))[:3] {
					if referenceKey.MatchString(key) && mayBeAName.MatchString(valueShapes[shape]) {
						continue
					}
					lines[i] = key + ": " + valueShapes[shape]
					answer := e.expectSameAnswer(r, strings.Join(lines, "\n"))
					if tried++; strings.Contains(answer, "cannot be applied") {
						denied++
						if !strings.Contains(answer, "is invalid.") && !strings.Contains(answer, "is invalid and") && !strings.Contains(answer, "is invalid,") {
							explained++
						} else {
							t.Log("no explanation:", answer)
						}
					}
				}
				lines[i] = line
			}
		}
	}
	t.Logf("seed %d: of %d pairs of documents %d were refused, %d with more than \"is invalid\"", *valueSeed, tried, denied, explained)
	if denied < tried/2 || explained < denied*9/10 {
		t.Error("most of the documents must be refused, and nine in ten refusals explained")
	}
}
