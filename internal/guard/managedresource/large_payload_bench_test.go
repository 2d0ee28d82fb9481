package managedresource

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/internal/load"
)

// seedCRDs returns the files of Gardener's example/seed-crds by the plural of their kind. Only the module of the
// end-to-end tests depends on Gardener as a whole.
func seedCRDs(b *testing.B) (plurals []string, crds map[string]string) {
	b.Helper()
	module, err := exec.CommandContext(b.Context(), "go", "-C", "../../../test", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener").Output()
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "example", "seed-crds", "*.yaml"))
	if err != nil || len(files) == 0 {
		b.Fatal(`Gardener's source is missing. Run "go -C test mod download".`, err)
	}
	crds = map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			b.Fatal(err)
		}
		_, plural, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), ".yaml"), "_")
		plurals, crds[plural] = append(plurals, plural), string(text)
	}
	return plurals, crds
}

// BenchmarkSeedCRDs times all reviews of an update to one document of 23 MiB, each as on a replica with cold caches.
func BenchmarkSeedCRDs(b *testing.B) {
	plurals, crds := seedCRDs(b)
	// Each edit is to the end of its document, which is the last that a parser finds.
	secretWith := func(name, edited, storage string) *corev1.Secret {
		var packed bytes.Buffer
		writer := brotli.NewWriter(&packed)
		for _, plural := range plurals {
			text := crds[plural]
			if before, after, found := strings.Cut(text, "\n    storage: true"); found && plural == edited {
				text = before + "\n" + storage + after
			}
			if _, err := writer.Write([]byte(text)); err != nil {
				b.Fatal(err)
			}
		}
		if err := writer.Close(); err != nil {
			b.Fatal(err)
		}
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"data.yaml.br": packed.Bytes()}}
	}
	stored := secretWith("old", "", "")
	for _, edit := range []struct{ name, storage, denial string }{
		{"typo", "     storage: true", "payload-undecodable"},
		{"invalid", "    storage: false", "object-invalid"},
		{"sound", "    storage: true\n    deprecated: true", ""},
	} {
		// These have 52 kB, 0.8 MiB, and 2.8 MiB, which is the most.
		for _, plural := range []string{"workers", "prometheuses", "vmclusters"} {
			b.Run(edit.name+"/"+plural, func(b *testing.B) {
				r := newScenario(b)
				env := r.Env(stored, secretWith("new", plural, edit.storage))
				budget := load.NewBudget(256 << 20)
				for b.Loop() {
					lease := budget.Lease(load.Review, "default")
					ctx, review := load.WithLease(b.Context(), lease), Kind.Review(env, r.old, r.mr)
					stamp, clean := review.Stamp(ctx), review.IsClean(ctx)
					if lease.Close(); stamp == nil || stamp.Before == "Unknown" || clean != (edit.denial == "") {
						b.Fatalf("the stamp is %+v, and clean is %t", stamp, clean)
					}
					if clean {
						continue
					}
					lease = budget.Lease(load.Review, "default")
					verdict := Kind.Review(env, r.old, r.mr).Judge(load.WithLease(b.Context(), lease))
					if lease.Close(); !strings.Contains(verdict.Denial(), edit.denial) {
						b.Fatal(verdict.Findings)
					}
				}
			})
		}
	}
}
