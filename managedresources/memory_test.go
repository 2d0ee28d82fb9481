package managedresources

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/load"
)

// widgets returns documents of about 350 kB each once they are parsed.
func widgets(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(object("a.example/v1", "Widget", fmt.Sprint("w", i), "items:\n"+strings.Repeat("- a: b\n", 1000)))
	}
	return text.String()
}

func TestDecodingPaysForWhatItKeeps(t *testing.T) {
	const mib = 1 << 20
	packed := func(text string) []*corev1.Secret {
		return secret(map[string][]byte{"data.yaml.br": compress(t, text)})
	}
	stored := decode(t, plain(widgets(20)), DecodeOptions{})
	for name, c := range map[string]struct {
		secrets     []*corev1.Secret
		opts        DecodeOptions
		outline     bool
		least, most int64
		err         error
	}{
		"objects":                  {secrets: packed(widgets(20)), least: 7 * mib, most: 9 * mib},
		"text":                     {secrets: packed(strings.Repeat("#", 2*mib)), least: 2 * mib, most: 3 * mib},
		"objects that are shared":  {secrets: packed(widgets(21)), opts: DecodeOptions{ShareWith: stored}, least: mib / 3, most: mib},
		"an outline":               {secrets: packed(widgets(20)), outline: true, least: 1, most: mib / 16},
		"too many objects":         {secrets: packed(widgets(80)), err: load.ErrOverLimit},
		"too many for an outline":  {secrets: packed(widgets(80)), outline: true, err: load.ErrOverLimit},
		"a document too costly":    {secrets: plain("a:\n" + strings.Repeat("- a: b\n", 30_000)), err: load.ErrOverLimit},
		"aliases too costly":       {secrets: plain("a: &a [" + strings.Repeat("{a: b},", 1000) + "]\nb: [" + strings.Repeat("*a,", 50) + "]"), err: load.ErrOverLimit},
		"a bomb, which needs none": {secrets: packed(strings.Repeat("#", MaxBytes+1)), err: ErrTooLarge},
	} {
		budget := load.NewBudget(33 * mib)
		lease, read := budget.Lease(load.Review, "a"), Decode
		if c.outline {
			read = Outline
		}
		_, err := read(load.WithLease(t.Context(), lease), c.secrets, c.opts)
		lease.Trim(0)
		if held := budget.Stats().Held; !errors.Is(err, c.err) || held < c.least || held > c.most {
			t.Errorf("%s: got %v, and %d bytes stay in use", name, err, held)
		}
	}
}

func TestASharedObjectGetsEachPayloadsOwnNamespace(t *testing.T) {
	widget := object("a.example/v1", "Widget", "w", "  namespace: x\nspec: {a: b}")
	clusterScoped := decode(t, plain(configMap("a", "")+widget+object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "w", "spec: {group: a.example, scope: Cluster, names: {kind: Widget}}")), DecodeOptions{})
	namespaced := decode(t, plain(configMap("a", "")+widget), DecodeOptions{ShareWith: clusterScoped})
	first, second := clusterScoped.Objects[1], namespaced.Objects[1]
	if first.GetNamespace() != "" || second.GetNamespace() != "x" {
		t.Errorf("got the namespaces %q and %q", first.GetNamespace(), second.GetNamespace())
	}
	if reflect.ValueOf(first.Object["spec"]).Pointer() != reflect.ValueOf(second.Object["spec"]).Pointer() {
		t.Error("the document was parsed twice")
	}
}

func TestAnOutlineHasTheSameObjectsAndDefects(t *testing.T) {
	secrets := plain(widgets(2) + "---\na: [\n---\nnull\n" + object("v1", "List", "l", "items: []") +
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "w", "spec: {group: a.example, scope: Cluster, names: {kind: Widget}}") +
		configMap("misfit", "  annotations: {resources.gardener.cloud/keep-object: 'true', other: a}\ndata: ["+strings.Repeat("{a: b},", 100)+"]") +
		configMap("ignored", "  annotations: {resources.gardener.cloud/ignore: 'true'}\ndata: []"))
	summarize := func(payload *Payload) (lines []string) {
		for _, obj := range payload.Objects {
			lines = append(lines, fmt.Sprint(obj.Ref(), obj.Source, obj.GetAnnotations()["resources.gardener.cloud/keep-object"]))
		}
		for _, defect := range payload.Defects {
			lines = append(lines, fmt.Sprint(defect.Source, defect.Problem))
		}
		return lines
	}
	cache := NewCache(100_000)
	for range 2 {
		outline, err := Outline(t.Context(), secrets, DecodeOptions{Cache: cache})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(summarize(decode(t, secrets, DecodeOptions{Cache: cache})), summarize(outline)); diff != "" {
			t.Error(diff)
		}
		for _, obj := range outline.Objects {
			field, found := outline.Misfit(obj)
			if found != (obj.GetName() == "misfit") || found && field != "data" || len(obj.Object) != 3 || len(obj.GetAnnotations()) > 1 || obj.Source.Bytes != nil {
				t.Errorf("got %v with the misfit %q", obj.Object, field)
			}
		}
	}
	if got := cache.outlines.entries.Len(); got != 3 {
		t.Errorf("the cache has %d outlines, and not those of the three large documents", got)
	}
}

func TestManifestsRefuseAnObjectThatWouldExhaustMemory(t *testing.T) {
	for _, items := range []string{strings.Repeat("{\"a\": 1},", 70_000), strings.Repeat("1,", 500_000)} {
		err := new(Manifests).AddRaw("file", []byte(`{"apiVersion": "a.example/v1", "kind": "Widget", "metadata": {"name": "w"}, "items": [`+items+"1]}"))
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}
