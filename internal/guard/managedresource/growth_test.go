package managedresource

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/managedresources"
)

// BenchmarkGrowth reports what an object costs in a payload at the limit, over what it costs in one a tenth as large.
func BenchmarkGrowth(b *testing.B) {
	configMap := func(name string, i int) string {
		return guardtest.Object("v1 ConfigMap", name, fmt.Sprintf("data: {a: '%d'}", i))
	}
	for name, documents := range map[string]func(i int) (before, after string){
		"unchanged": func(i int) (string, string) {
			return configMap(fmt.Sprint("a", i), 0), configMap(fmt.Sprint("a", i), 0)
		},
		"refused": func(i int) (string, string) {
			return configMap(fmt.Sprint("a", i), 0), configMap(fmt.Sprint("a", i), 1)
		},
		"copies": func(i int) (string, string) { return configMap("a", i), configMap("a", -1-i) },
		"workloads": func(i int) (string, string) {
			return deployment(fmt.Sprint("a", i), "1"), deployment(fmt.Sprint("a", i), "2")
		},
		"ill": func(i int) (string, string) {
			return deployment(fmt.Sprint("a", i), "1"), deployment(fmt.Sprint("a", i), fmt.Sprint(1+i%2))
		},
		"unknown": func(i int) (string, string) {
			return configMap(fmt.Sprint("a", i), 0), guardtest.Object("v1 Typo", fmt.Sprint("a", i), "")
		},
		"unparsable": func(i int) (string, string) { return fmt.Sprint("a: [", i), fmt.Sprint("b: [", i) },
	} {
		b.Run(name, func(b *testing.B) {
			cost := func(objects int) (seconds, allocated float64) {
				r := newScenario(b)
				for i := range objects {
					before, after := documents(i)
					r.before, r.after = append(r.before, before), append(r.after, after)
					if name == "ill" && i%2 == 0 {
						r.Live = append(r.Live, before+downFor(time.Hour))
					} else if name != "copies" && name != "unparsable" {
						r.Live = append(r.Live, before+running)
					}
				}
				r.DryRun = func(obj *unstructured.Unstructured, _ bool) error {
					return apierrors.NewInvalid(schema.GroupKind{}, obj.GetName(), field.ErrorList{field.Required(field.NewPath("a"), "")})
				}
				env := r.withSecrets()
				var start, end runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&start)
				began := time.Now()
				Kind.Review(env, r.old, r.mr).Stamp(b.Context())
				verdict := Kind.Review(env, r.old, r.mr).Judge(b.Context())
				took := time.Since(began)
				if slices.ContainsFunc(verdict.Findings, func(f gate.Finding) bool { return f.Unchecked }) {
					b.Fatalf("%d objects are not checked in full: %v", objects, verdict.Findings)
				}
				runtime.ReadMemStats(&end)
				return took.Seconds() / float64(objects), float64(end.TotalAlloc-start.TotalAlloc) / float64(objects)
			}
			most := managedresources.MaxObjects
			if testing.Short() {
				most = 100
			}
			for b.Loop() {
				smallTime, smallBytes := cost(most / 10)
				largeTime, largeBytes := cost(most)
				b.ReportMetric(largeTime/smallTime, "time-ratio")
				b.ReportMetric(largeBytes/smallBytes, "memory-ratio")
			}
		})
	}
}

// BenchmarkEverydayReview judges a new image for one of three Deployments in a payload of 30 objects, packed as Gardener
// packs it. Only the warm one has the server's cache of documents.
func BenchmarkEverydayReview(b *testing.B) {
	secret := func(name, tag string) *corev1.Secret {
		var packed bytes.Buffer
		writer := brotli.NewWriter(&packed)
		fmt.Fprint(writer, deployment("a", tag), "\n---\n", deployment("b", "1"), "\n---\n", deployment("c", "1"))
		for i := range 27 {
			fmt.Fprint(writer, "\n---\n", guardtest.Object("v1 ConfigMap", fmt.Sprint("m", i), "data: {a: b, c: d}"))
		}
		if err := writer.Close(); err != nil {
			b.Fatal(err)
		}
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"data.yaml.br": packed.Bytes()}}
	}
	for name, cache := range map[string]*managedresources.Cache{"cold": nil, "warm": managedresources.NewCache(512 << 10)} {
		b.Run(name, func(b *testing.B) {
			r := newScenario(b)
			r.Live = []string{deployment("a", "1") + running, deployment("b", "1") + running, deployment("c", "1") + running}
			r.DryRun = func(*unstructured.Unstructured, bool) error { return nil }
			env := r.Env(secret("old", "1"), secret("new", "2"))
			env.Documents = cache
			b.ReportAllocs()
			for b.Loop() {
				if review := Kind.Review(env, r.old, r.mr); review.Stamp(b.Context()) == nil || !review.IsClean(b.Context()) {
					b.Fatal("it is no clean rollout")
				}
			}
		})
	}
}
