package secrets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/match"
)

// leader is the reconciler on a fake API server, with everything in the namespace "a".
type leader struct {
	*controllertest.Fixture
	t          *testing.T
	reconciler *reconciler
	now        time.Time
	reads      int
	failure    error
}

type countingReader struct {
	client.Reader
	leader *leader
}

func (r countingReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if r.leader.reads++; r.leader.failure != nil {
		return r.leader.failure
	}
	return r.Reader.Get(ctx, key, into)
}

func newLeader(t *testing.T, objects ...client.Object) *leader {
	t.Helper()
	l := &leader{Fixture: controllertest.New(t, objects...), t: t, now: guardtest.Now}
	l.Cluster.Reader = countingReader{l.API, l}
	l.reconciler = &reconciler{l.Server, &List{now: func() time.Time { return l.now }}, flowcontrol.NewFakeAlwaysRateLimiter()}
	return l
}

func keys(names ...string) (list []client.ObjectKey) {
	for _, name := range names {
		list = append(list, client.ObjectKey{Namespace: "a", Name: name})
	}
	return list
}

func (l *leader) round() {
	l.Reconcile(l.reconciler)
	l.Reconcile(l.reconciler, client.ObjectKey{Name: "a"})
	l.now = l.now.Add(changeEvery)
}

// expect takes the names in the stored configuration and the wanted ones, with blanks between them.
func (l *leader) expect(when, stored, want string, reads int) {
	l.t.Helper()
	if got := l.reconciler.list.Current(l.t.Context(), keys(strings.Fields(stored)...)); !slices.Equal(got, keys(strings.Fields(want)...)) || l.reads != reads {
		l.t.Errorf("%s: want [%s] after %d reads, got %v after %d", when, want, reads, got, l.reads)
	}
	l.reads = 0
}

func secret(name string, immutable bool) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}, Immutable: &immutable}
}

func referencing(name string, secrets ...string) *resourcesv1alpha1.ManagedResource {
	mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}}
	for _, secret := range secrets {
		mr.Spec.SecretRefs = append(mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: secret})
	}
	return mr
}

func TestOnlyMutableSecretsOfJudgedManagedResourcesAreListed(t *testing.T) {
	addon, ignored := referencing("addon", "plain", "fixed", "dated-20260301", "late", `"] || true || ["`), referencing("ignored", "of-ignored")
	ignored.Annotations = map[string]string{resourcesv1alpha1.Ignore: "true"}
	l := newLeader(t, addon, ignored, referencing("healthgate", "of-own"),
		secret("plain", false), secret("fixed", true), secret("dated-20260301", false), secret("of-ignored", false), secret("of-own", false), secret("loose", false))
	l.Own = client.ObjectKey{Namespace: "a", Name: "healthgate"}

	l.reconciler.slowReads = flowcontrol.NewFakeNeverRateLimiter()
	l.round()
	l.expect("while names with a hash must wait", "", "plain", 3)
	l.reconciler.slowReads = flowcontrol.NewFakeAlwaysRateLimiter()
	l.Must(l.API.Create(t.Context(), secret("late", false)))
	l.round()
	l.expect("once the missing one is there", "", "dated-20260301 late plain", 2)
	l.round()
	l.expect("at rest", "", "dated-20260301 late plain", 0)

	l.Must(errors.Join(l.API.Delete(t.Context(), secret("fixed", true)), l.API.Create(t.Context(), secret("fixed", false)), l.API.Update(t.Context(), secret("plain", true))))
	addon.Status.Conditions = []gardencorev1beta1.Condition{guardtest.Condition("ResourcesApplied", "True", 0)}
	l.Must(l.API.Status().Update(t.Context(), addon))
	l.round()
	l.expect("after a new apply", "", "dated-20260301 fixed late", 4)

	l.Must(l.API.Delete(t.Context(), addon))
	l.round()
	l.now = l.now.Add(-time.Second)
	l.expect("too soon for another change", "", "dated-20260301 fixed late", 0)
	l.round()
	l.expect("without references", "", "", 0)
}

func TestANewLeaderKeepsWhatIsListedUntilItKnowsBetter(t *testing.T) {
	l := newLeader(t, referencing("addon", "fixed", "plain", "unknown"), secret("fixed", true), secret("plain", false), secret("unknown", false))
	const stored = "fixed gone plain"
	l.expect("before its cache has synced", stored, stored, 0)
	l.failure = errors.New("away")
	l.round()
	l.expect("while it cannot read", stored, "fixed plain", 3)
	l.failure = nil
	l.round()
	l.expect("in the end", stored, "plain unknown", 3)
}

func TestAFullListKeepsItsSecretsAndCountsTheRest(t *testing.T) {
	list := &List{now: time.Now}
	referenced := applyTimes{}
	for i := range 1000 {
		referenced[fmt.Sprintf("%0195d", i)] = 0
	}
	list.start(map[string]applyTimes{"a": referenced})
	for _, key := range list.follow("a", referenced) {
		list.note(key, mutable)
	}
	last := keys(fmt.Sprintf("%0195d", 999))
	got := list.Current(t.Context(), last)
	if len(got) != match.RoomForNames/200 || list.unlisted != 1000-len(got) || got[len(got)-1] != last[0] {
		t.Errorf("got %d and %d unlisted, and the last is %s", len(got), list.unlisted, got[len(got)-1])
	}
	if !slices.Equal(match.NamesIn(match.Named(got)), got) {
		t.Error("the next leader would read another list")
	}
}
