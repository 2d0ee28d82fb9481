package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// object is a ManagedResource whose Secret has its own name as its digest.
type object struct {
	*resourcesv1alpha1.ManagedResource
	changes Changes
	by      string
}

func newObject(secret string) *object {
	o := &object{ManagedResource: &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{UID: "1", Annotations: map[string]string{}}}}
	o.unseen(secret)
	return o
}

func sign(text []byte) string { return short(sha256.Sum256(text)) }

func (o *object) digest() string  { return short(sha256.Sum256([]byte(o.Spec.SecretRefs[0].Name))) }
func (o *object) record() *Record { return Of(o.ManagedResource, o.digest()) }

func (o *object) unseen(secrets ...string) {
	o.Spec.SecretRefs = nil
	for _, name := range secrets {
		o.Spec.SecretRefs = append(o.Spec.SecretRefs, corev1.LocalObjectReference{Name: name})
	}
	o.Generation++
}

// replace ends the present payload with the outcome.
func (o *object) replace(outcome health.State, secrets ...string) {
	record, stored := o.record(), o.DeepCopy()
	o.unseen(secrets...)
	HoldSecrets(stored, o.ManagedResource)
	record.Add(Revision{Generation: o.Generation, At: metav1.NewTime(time.Unix(1e9, 0)), By: o.by, Payload: PayloadOf(o.ManagedResource, o.digest()), Changes: o.changes}, outcome)
	o.Annotations[v1alpha1.AnnotationHistory] = record.Encode(sign)
}

// play takes Secrets by turns with how each has ended: + healthy, - unhealthy, ~ still progressing, ? unseen.
func play(story string) *object {
	words := strings.Fields(story)
	o := newObject(words[0])
	for i := 1; i < len(words); i += 2 {
		if words[i] == "?" {
			o.unseen(words[i+1])
			continue
		}
		o.replace(map[string]health.State{"+": health.Healthy, "-": health.Unhealthy, "~": health.Progressing}[words[i]], words[i+1])
	}
	return o
}

func TestTheLastHealthyRevision(t *testing.T) {
	for story, want := range map[string]int{
		"a":                 0,
		"a - b":             0,
		"a + b":             1,
		"a + b + c":         2,
		"a + b ~ c - d":     1,
		"a + b ? c":         1, // How b ended is not known.
		"a + b - a":         1,
		"a + b + a":         1, // A second rollback must not undo the first.
		"a + b + a + b":     3,
		"a + b - a + c + b": 4,
	} {
		got := 0
		if revision := play(story).record().LastHealthy(); revision != nil {
			got = revision.Number
		}
		if got != want {
			t.Errorf("%s: got revision %d, want %d", story, got, want)
		}
	}
}

func TestARevisionOfAnotherClassIsNotTheLastHealthyOne(t *testing.T) {
	o := play("a + b")
	o.Spec.Class = new("seed")
	if record := o.record(); record.LastHealthy() != nil || record.Current().Gap != Unseen {
		t.Errorf("got %+v", record.Revisions)
	}
}

func TestGapsGetARevision(t *testing.T) {
	gaps := func(r *Record) (all []Gap) {
		for _, revision := range r.Revisions {
			all = append(all, revision.Gap)
		}
		return all
	}
	for name, c := range map[string]struct {
		record *Record
		want   []Gap
	}{
		"never updated":         {play("a").record(), []Gap{Created}},
		"older than the record": {play("a ? b + c").record(), []Gap{Earlier, ""}},
		"unseen":                {play("a + b ? c").record(), []Gap{Created, "", Unseen}},
		"unseen, then seen":     {play("a + b ? c + d").record(), []Gap{Created, "", Unseen, ""}},
		"edited in place":       {Of(play("a + b").ManagedResource, "other content"), []Gap{Created, "", Edited}},
		"Secrets not read":      {Of(play("a + b").ManagedResource, ""), []Gap{Created, ""}},
	} {
		if diff := cmp.Diff(c.want, gaps(c.record)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestACopiedOrGarbledRecordDoesNotCount(t *testing.T) {
	genuine := play("a + b").Annotations[v1alpha1.AnnotationHistory]
	for encoded, want := range map[string]error{
		strings.Replace(genuine, `"uid":"1"`, `"uid":"2"`, 1):          errForeign,
		strings.Replace(genuine, `"revision":2`, `"revision":1`, 1):    errGarbled,
		strings.Replace(genuine, `"revision":2`, `"revision":2e18`, 1): errGarbled,
		genuine + strings.Repeat(" ", MaxBytes):                        errGarbled,
		`{"uid":"1","revisions":[]}`:                                   errGarbled,
		"{":                                                            errGarbled,
	} {
		o := play("a + b")
		o.Annotations[v1alpha1.AnnotationHistory] = encoded
		if record := o.record(); !errors.Is(record.Discarded, want) || len(record.Revisions) != 1 || record.LastHealthy() != nil {
			t.Errorf("%.200s: got %+v", encoded, record)
		}
	}
}

func TestAnEditedRecordIsMarkedForGood(t *testing.T) {
	o := play("a - b + c")
	o.Annotations[v1alpha1.AnnotationHistory] = strings.Replace(o.Annotations[v1alpha1.AnnotationHistory], "Unhealthy", "Healthy", 1)
	o.replace(health.Healthy, "d")
	o.replace(health.Healthy, "e")
	for _, revision := range o.record().Revisions {
		if revision.Unverified != (revision.Number <= 3) {
			t.Errorf("got %+v", revision)
		}
	}
}

func TestTenRevisionsStayAndTheLastHealthyOne(t *testing.T) {
	var numbers []int
	for _, revision := range play("a + b + c" + strings.Repeat(" - d - e", 8)).record().Revisions {
		numbers = append(numbers, revision.Number)
	}
	if diff := cmp.Diff([]int{2, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19}, numbers); diff != "" {
		t.Error(diff)
	}
}

func TestATypicalRecordKeepsAllItsDetail(t *testing.T) {
	const image = "registry.example/gardener-project/releases/3rd/coredns/coredns"
	o := newObject("managedresource-shoot-core-coredns-00000000")
	o.UID, o.by, o.Spec.InjectLabels = "0b6f7b0e-5a55-4b8e-9d53-0e1c8f0c2a11", "system:serviceaccount:garden:gardenlet", map[string]string{"shoot.gardener.cloud/no-cleanup": "true"}
	o.changes = Changes{Images: []Image{NewImage("Deployment/coredns", image+":v1.12.1", image+":v1.12.2")}, Changed: []string{"Deployment/coredns"}}
	for i := range 12 {
		o.replace(health.Healthy, fmt.Sprintf("managedresource-shoot-core-coredns-%08d", i+1))
	}
	record, size := o.record(), len(o.Annotations[v1alpha1.AnnotationHistory])
	if t.Log(size, "bytes"); size > 5<<10 || len(record.Revisions) != mostRevisions || record.Revisions[0].Images[0].Previous() != image+":v1.12.1" {
		t.Errorf("got %+v", record.Revisions)
	}
}

func TestTheLargestRevisionsFitAndTheLastHealthyOneStays(t *testing.T) {
	// JSON takes six bytes for each of these.
	long := strings.Repeat("\x01", 253)
	for _, secrets := range []int{1, 7, 1000} {
		o := newObject("healthy")
		o.by, o.changes = long[:128], Changes{Images: []Image{{long, long, long}}, Added: []string{long, long, long}}
		for i, outcome := 0, health.Healthy; i < 15; i, outcome = i+1, health.Unhealthy {
			o.replace(outcome, strings.Fields(strings.Repeat(fmt.Sprintf("%0253d ", i), secrets))...)
			record := o.record()
			current, healthy := record.Current(), record.LastHealthy()
			if record.Discarded != nil || current.Gap != "" || healthy == nil || healthy.Secrets[0] != "healthy" ||
				(current.Oversized != "") != (secrets == 1000) || len(current.Added)+current.MoreObjects != 3 {
				t.Fatalf("%d Secrets, rollout %d: got %+v", secrets, i, record)
			}
		}
	}
}

func TestThePresentTheReplacedAndTheLastHealthyPayloadAreHeld(t *testing.T) {
	for story, want := range map[string]string{
		"a + b":             "a b",
		"a + b - c - d":     "a c d",
		"a + b + c + d + e": "c d e",
		"a + b - a":         "a b",
		"a + b - c - c":     "a b c",
	} {
		held := sets.New[string]()
		for key, secret := range play(story).Annotations {
			if key == resourcemanager.SecretReference(secret) {
				held.Insert(secret)
			}
		}
		if got := strings.Join(sets.List(held), " "); got != want {
			t.Errorf("%s: got %q, want %q", story, got, want)
		}
	}
}

func TestADigestTellsContentApartButNotNames(t *testing.T) {
	of := func(data ...map[string][]byte) string {
		var digest Digest
		for i := range data {
			digest.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%p", &data[i])}, Data: data[i]})
		}
		return digest.String()
	}
	a, b := map[string][]byte{"a": []byte("bc")}, map[string][]byte{"ab": []byte("c")}
	if got := sets.New(of(), of(a), of(a), of(b), of(a, b), of(b, a)); got.Len() != 5 {
		t.Errorf("got %v", got)
	}
}

func TestAnImageKeepsItsPredecessor(t *testing.T) {
	for _, c := range [][3]string{
		{"registry.example:5000/a:1", "registry.example:5000/a:2", ":1"},
		{"a:1@sha256:00", "a@sha256:11", ":1@sha256:00"},
		{"registry.example:5000/a", "registry.example:5000/a:2", "registry.example:5000/a"},
		{"a:1", "b:1", "a:1"},
		{"", "a:1", ""},
	} {
		if image := NewImage("Deployment/a", c[0], c[1]); image.From != c[2] || image.Previous() != c[0] {
			t.Errorf("%q: got %+v", c, image)
		}
	}
}
