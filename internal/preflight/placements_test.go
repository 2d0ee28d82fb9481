package preflight

import (
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

func TestWhichReportedPlacementsAnUpdateDisplaces(t *testing.T) {
	pools := func(workers string) Pools {
		var shoot gardencorev1beta1.Shoot
		if err := yaml.UnmarshalStrict([]byte("["+workers+"]"), &shoot.Spec.Provider.Workers); err != nil {
			t.Fatal(err)
		}
		return PoolsOf(&shoot)
	}
	const (
		plain, labelled = "{name: a, maximum: 2}", "{name: a, maximum: 2, labels: {tier: db}}"
		tainted         = "{name: a, maximum: 2, taints: [{key: only, effect: NoSchedule}]}"
	)
	for name, c := range map[string]struct {
		selectors           []string
		tolerates           string
		before, after, want string
	}{
		"a label goes":             {[]string{"tier in (db)"}, "", labelled, plain, `Deployment "shop/db" ask for a node with "tier in (db)"`},
		"it moves to another pool": {[]string{"tier in (db)"}, "", labelled, plain + ", {name: b, maximum: 1, labels: {tier: db}}", ""},
		"to one without nodes":     {[]string{"tier in (db)"}, "", labelled, plain + ", {name: b, maximum: 0, labels: {tier: db}}", "tier"},
		"another term is met":      {[]string{"tier in (db)", "!tier"}, "", labelled, plain, ""},
		"a pool is renamed":        {[]string{"worker.gardener.cloud/pool in (a)"}, "", plain, "{name: b, maximum: 2}", "pool in (a)"},
		"a label of no spec":       {[]string{"gpu in (yes)"}, "", labelled, plain, ""},
		"they fit nowhere already": {[]string{"tier in (web)"}, "", labelled, plain, ""},
		"a taint comes":            {nil, "", plain, tainted, `do not tolerate the taint "only:NoSchedule"`},
		"they tolerate it":         {nil, "only", plain, tainted, ""},
		"a garbled selector":       {[]string{"tier in ("}, "", labelled, plain, ""},
		"no pool is left":          {[]string{"tier in (db)"}, "", labelled, "", ""},
	} {
		placement := releasesv1alpha1.Placement{Workload: "Deployment/shop/db", Selectors: c.selectors}
		if c.tolerates != "" {
			placement.Tolerations = []corev1.Toleration{{Key: c.tolerates, Operator: corev1.TolerationOpExists}}
		}
		got := Displaced([]releasesv1alpha1.Placement{placement}, pools(c.before), pools(c.after))
		if (len(got) == 0) != (c.want == "") || len(got) > 0 && (!strings.Contains(got[0].Message, c.want) || got[0].Object != placement.Workload) {
			t.Errorf("%s: want %q, got %+v", name, c.want, got)
		}
	}
}

func TestEachPlacementIsReportedOnce(t *testing.T) {
	term, err := labels.ParseToRequirements("tier in (db),!spot")
	if err != nil {
		t.Fatal(err)
	}
	pod := func(name string, p *inventory.Placement) *inventory.Pod {
		return &inventory.Pod{Node: &inventory.Node{}, Placement: p, Workload: &inventory.Workload{Ref: inventory.Ref{Kind: "Deployment", Namespace: "shop", Name: name}}}
	}
	picky := &inventory.Placement{Terms: []labels.Requirements{term}}
	gardeners := pod("coredns", &inventory.Placement{Terms: picky.Terms})
	gardeners.Workload.OfGardener = true
	u := &Upgrade{Cluster: &inventory.Cluster{Pods: []*inventory.Pod{
		gardeners, pod("db", picky), pod("cache", picky),
		pod("pinned", &inventory.Placement{Terms: picky.Terms, Pinned: "node-1"}),
		pod("web", &inventory.Placement{Terms: []labels.Requirements{term, nil}}),
	}}}
	want := []releasesv1alpha1.Placement{{Workload: "Deployment/shop/db", Selectors: []string{"!spot,tier in (db)"}}, {Workload: "Deployment/shop/web"}}
	if diff := cmp.Diff(want, u.Placements()); diff != "" {
		t.Error(diff)
	}
}
