package managedresources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, rest)
}

func configMap(name, rest string) string { return object("v1", "ConfigMap", name, rest) }

func secret(data map[string][]byte) []*corev1.Secret {
	return []*corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Data: data}}
}

func plain(text string) []*corev1.Secret { return secret(map[string][]byte{"data.yaml": []byte(text)}) }

func compress(t testing.TB, text string) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := brotli.NewWriterOptions(&packed, brotli.WriterOptions{Quality: 1, LGWin: 24})
	if _, err := writer.Write([]byte(text)); err != nil || writer.Close() != nil {
		t.Fatal("compressing failed", err)
	}
	return packed.Bytes()
}

func decode(t *testing.T, secrets []*corev1.Secret, opts DecodeOptions) *Payload {
	t.Helper()
	payload, err := Decode(t.Context(), secrets, opts)
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestObjectsComeInKeyOrderWithTheResourceManagersNamespaces(t *testing.T) {
	payload := decode(t, secret(map[string][]byte{
		"c.json":    []byte(`{"apiVersion": "other.example/v1", "kind": "Global", "metadata": {"name": "e", "namespace": "x"}}`),
		"b.yaml.br": compress(t, object("rbac.authorization.k8s.io/v1", "ClusterRole", "c", "  namespace: x")+object("a.example/v1", "Widget", "d", "")),
		"a.yaml": []byte(configMap("a", "") + "---\n# nothing\n" + configMap("b", "  namespace: x") +
			object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "w", "spec: {group: a.example, scope: Cluster, names: {kind: Widget}}")),
	}), DecodeOptions{IsClusterScoped: func(gvk schema.GroupVersionKind) bool { return gvk.Kind == "Global" }})

	var got []string
	for _, obj := range payload.Objects {
		got = append(got, fmt.Sprintf("%s/%s %s %d:%d", obj.GetNamespace(), obj.GetName(), obj.Source.Key, obj.Source.Document, obj.Source.Line))
	}
	want := []string{"default/a a.yaml 1:2", "x/b a.yaml 2:10", "/w a.yaml 3:16", "/c b.yaml.br 1:2", "/d b.yaml.br 2:8", "/e c.json 1:1"}
	if diff := cmp.Diff(want, got); diff != "" || len(payload.Defects) > 0 {
		t.Error(diff, payload.Defects)
	}
}

func TestADefectLeavesTheOtherDocumentsWhole(t *testing.T) {
	for document, want := range map[string]string{
		"---\nkind: A\nmetadata: {name: a}\n":                 "apiVersion is missing",
		"---\napiVersion: v1\nmetadata: {name: a}\n":          "kind is missing",
		object("a/b/c", "A", "a", ""):                         "not of the form group/version",
		configMap("42", ""):                                   "metadata.name is missing or is not text",
		object("v1", "List", "a", "items: []"):                "it is a List",
		object("apps/v1", "DeploymentList", "a", "items: []"): "it is a List",
		configMap("a", " data: {}"):                           "did not find expected key",
	} {
		payload := decode(t, plain(configMap("before", "")+document+object("a.example/v1", "AllowList", "after", "items: []")), DecodeOptions{})
		if len(payload.Objects) != 2 || len(payload.Defects) != 1 || !strings.Contains(payload.Defects[0].Problem, want) || payload.Defects[0].Source.Document != 2 {
			t.Errorf("%q: got %d objects and %+v", document, len(payload.Objects), payload.Defects)
		}
	}
}

func TestABrotliStreamCutAnywhereIsOneDefect(t *testing.T) {
	packed := compress(t, configMap("a", "")+configMap("b", ""))
	for length := range packed {
		payload := decode(t, secret(map[string][]byte{"data.yaml.br": packed[:length]}), DecodeOptions{})
		if len(payload.Defects) != 1 || !payload.Defects[0].Stalls {
			t.Errorf("cut at %d of %d bytes: got %+v", length, len(packed), payload.Defects)
		}
	}
}

// oversized returns payloads past the limits, each small enough for a Secret once compressed.
func oversized() map[string]string {
	laughs := "a0: &a0 lol\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	longAlias := func(times int) string {
		return "---\na: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
	}
	return map[string]string{
		"one byte too many":         strings.Repeat("#", MaxBytes+1),
		"one object too many":       strings.Repeat(configMap("a", ""), MaxObjects+1),
		"tiny JSON objects":         strings.Repeat("{}", MaxBytes/2),
		"objects after separators":  strings.Repeat("---\n", MaxBytes/4-100_000) + strings.Repeat("a: 1\n---\n", MaxObjects+1),
		"objects after blank lines": strings.Repeat("\n---\n", MaxBytes/5-100_000) + strings.Repeat("a: 1\n---\n", MaxObjects+1),
		"nested aliases":            laughs,
		"aliases of a long text":    longAlias(10_000),
		"aliases in many documents": strings.Repeat(longAlias(100), 10),
		"aliases after dense YAML":  "dense: [" + strings.Repeat("1,", MaxBytes/2-10_000) + "]\n" + laughs,
		"aliases at the token cap":  "dense: [" + strings.Repeat("1,", 249_000) + "]\n" + laughs,
	}
}

func TestAPayloadPastTheLimitsIsRefused(t *testing.T) {
	for name, text := range oversized() {
		if _, err := Decode(t.Context(), plain(text), DecodeOptions{}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	third := compress(t, strings.Repeat("#", MaxBytes/3+1))
	if err := CheckLimits(append(secret(map[string][]byte{"a.br": third, "b.br": third}), secret(map[string][]byte{"c.br": third})...)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("the limit must span keys and Secrets: got %v", err)
	}
}

func TestAPayloadAtTheLimitsIsNot(t *testing.T) {
	for _, text := range []string{strings.Repeat("#", MaxBytes), strings.Repeat(configMap("a", "")+"---\n# empty\n", MaxObjects)} {
		if err := CheckLimits(plain(text)); err != nil {
			t.Error(err)
		}
	}
	payload := decode(t, plain(configMap("a", "  labels: &labels {app: a}\ndata: *labels")), DecodeOptions{})
	if diff := cmp.Diff(map[string]any{"app": "a"}, payload.Objects[0].Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestDecodingGivesUpWithoutAVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Decode(ctx, plain(configMap("a", "")), DecodeOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after its deadline: got %v", err)
	}
	if _, err := Decode(t.Context(), plain("a: ["+strings.Repeat("1,", 1<<20)+"]"), DecodeOptions{}); err == nil || errors.Is(err, ErrTooLarge) {
		t.Errorf("on a document that would exhaust memory: got %v", err)
	}
}

func TestDiffSeesObjectsAsTheResourceManagerDoes(t *testing.T) {
	opts := DecodeOptions{Equivalences: [][]metav1.GroupKind{{{Group: "old.example", Kind: "Widget"}, {Group: "new.example", Kind: "Widget"}}}}
	before := decode(t, plain(configMap("reformatted", "data: {a: b}")+configMap("changed", "")+configMap("removed", "")+configMap("removed", "")+
		object("extensions/v1beta1", "Ingress", "moved", "")+object("old.example/v1", "Widget", "equivalent", "")+object("v1", "Secret", "other-kind", "")), opts)
	after := decode(t, plain(configMap("changed", "data: {}")+configMap("reformatted", "  namespace: default\ndata:\n  a: 'b' # same")+
		object("networking.k8s.io/v1", "Ingress", "moved", "")+object("new.example/v1", "Widget", "equivalent", "")+configMap("other-kind", "")), opts)

	var got []string
	for _, change := range Diff(before, after) {
		got = append(got, fmt.Sprintf("%s old=%t new=%t", change.Ref().Name, change.Old != nil, change.New != nil))
	}
	want := []string{
		"changed old=true new=true", "moved old=true new=true", "equivalent old=true new=true", "other-kind old=false new=true",
		"removed old=true new=false", "other-kind old=true new=false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkRefusal shows the time and the memory that it takes to refuse each oversized payload. Bytes allocated are
// an upper bound for the peak.
func BenchmarkRefusal(b *testing.B) {
	payloads := oversized()
	payloads["a gigabyte of zeros"] = string(make([]byte, 1<<30))
	for name, text := range payloads {
		secrets := secret(map[string][]byte{"data.yaml.br": compress(b, text)})
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Decode(b.Context(), secrets, DecodeOptions{}); !errors.Is(err, ErrTooLarge) {
					b.Fatal(err)
				}
			}
		})
	}
}
