package shoot

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/stages"
)

// inspected is a healthy Shoot on 1.34 with the pools "a" and "b", in which its seed has found a budget an hour ago.
type inspected struct {
	guardtest.World
	shoot *gardencorev1beta1.Shoot
	// result is in the report of reporter, unless that is empty. risk is its only one.
	result   preflight.Result
	risk     *preflight.Risk
	reporter string
	renewed  time.Time
	user     string
}

func newInspected(t *testing.T) *inspected {
	s := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden-demo", Name: "a", Annotations: map[string]string{"a": "b"}}}
	s.Spec.CloudProfile, s.Spec.SeedName = &gardencorev1beta1.CloudProfileReference{Name: "demo"}, new("one")
	s.Spec.Kubernetes.Version = "1.34.1"
	for _, name := range []string{"a", "b"} {
		s.Spec.Provider.Workers = append(s.Spec.Provider.Workers, gardencorev1beta1.Worker{Name: name, Maximum: 2, Machine: gardencorev1beta1.Machine{
			Type: "type-" + name, Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1.0.0")},
		}})
	}
	i := &inspected{World: guardtest.World{TB: t}, shoot: s, reporter: "one", renewed: guardtest.Now}
	i.result = preflight.Result{Shoot: preflight.HashOf(client.ObjectKeyFromObject(s)), To: 35, Risks: []preflight.Risk{
		{Rule: v1alpha1.RuleDrainBlocked, Message: "it hangs.", Pools: []string{"a"}, Since: ago(time.Hour)},
	}}
	i.risk = &i.result.Risks[0]
	return i
}

func (i *inspected) enforceAll() {
	i.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{}
	for _, r := range preflightRules {
		i.Policy.Rules[r.ID] = v1alpha1.ModeEnforce
	}
}

func (i *inspected) env() *guard.Env {
	w := i.World
	if i.reporter != "" {
		spec, err := json.Marshal(releasesv1alpha1.SeedReportSpec{RenewTime: metav1.NewTime(i.renewed), Preflight: preflight.NewReport([]preflight.Result{i.result}, time.Hour)})
		if err != nil {
			i.Fatal(err)
		}
		w.Live = append(w.Live, guardtest.Object("healthgate.dev/v1alpha1 SeedReport", "healthgate, namespace: seed-"+i.reporter, "spec: "+string(spec)))
	}
	env := w.Env()
	env.User = i.user
	return env
}

func (i *inspected) operation(state gardencorev1beta1.LastOperationState) {
	i.shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: gardencorev1beta1.LastOperationTypeReconcile, State: state, LastUpdateTime: ago(time.Minute)}
}

// constraint sets Gardener's MaintenancePreconditionsSatisfied.
func (i *inspected) constraint(status, reason string, age time.Duration) {
	c := guardtest.Condition(string(gardencorev1beta1.ShootMaintenancePreconditionsSatisfied), status, age)
	c.Reason = reason
	if len(i.shoot.Status.Constraints) == 0 {
		i.shoot.Status.Constraints = []gardencorev1beta1.Condition{c}
	}
	i.shoot.Status.Constraints[0] = c
}

func TestWhichPreflightFindingsAnUpdateGets(t *testing.T) {
	type spec = gardencorev1beta1.ShootSpec
	var (
		minor   = func(s *spec) { s.Kubernetes.Version = "1.35.0" }
		patch   = func(s *spec) { s.Kubernetes.Version = "1.34.2" }
		rollA   = func(s *spec) { s.Provider.Workers[0].Machine.Image.Version = new("2.0.0") }
		rollB   = func(s *spec) { s.Provider.Workers[1].Machine.Image.Version = new("2.0.0") }
		resizeA = func(s *spec) { s.Provider.Workers[0].Machine.Type = "small" }
		removeA = func(s *spec) { s.Provider.Workers = s.Provider.Workers[1:] }
		emptyA  = func(s *spec) { s.Provider.Workers[0].Maximum = 0 }
		asItIs  = func(*inspected) {}
		sick    = func(i *inspected) {
			i.shoot.Status.Conditions = append(i.shoot.Status.Conditions, guardtest.Condition("EveryNodeReady", "False", time.Hour))
		}
		sound   = func(i *inspected) { i.result.Risks = nil }
		running = func(i *inspected) { sound(i); i.operation(gardencorev1beta1.LastOperationStateProcessing) }
		onTypeA = func(i *inspected) {
			sound(i)
			i.result.Placements = []releasesv1alpha1.Placement{{Workload: "Deployment/shop/db", Selectors: []string{"node.kubernetes.io/instance-type in (type-a)"}}}
		}
		wasSmall = func(i *inspected) {
			earlier := i.shoot.DeepCopy()
			resizeA(&earlier.Spec)
			guardtest.SetStamp(t, i.shoot, Kind.Review(i.env(), earlier, i.shoot).Stamp(t.Context()))
		}
	)
	pinned := func(pool int, version string) func(*inspected) {
		return func(i *inspected) {
			i.shoot.Spec.Provider.Workers[pool].Kubernetes = &gardencorev1beta1.WorkerKubernetes{Version: &version}
		}
	}
	breaksIn := func(minor int32, onNodes bool) func(*inspected) {
		return func(i *inspected) {
			i.risk.Rule, i.risk.Minor, i.risk.OnNodes = v1alpha1.RuleFeatureRemoved, minor, onNodes
		}
	}
	all := func(edits ...func(*inspected)) func(*inspected) {
		return func(i *inspected) {
			for _, edit := range edits {
				edit(i)
			}
		}
	}
	const denied, warned = "deny drain-blocked", "warn drain-blocked"
	for name, c := range map[string]struct {
		edit   func(*inspected)
		update func(*spec)
		want   string
	}{
		"by default":            {func(i *inspected) { i.Policy.Rules = nil }, minor, warned + ": it hangs."},
		"a minor upgrade":       {asItIs, minor, denied + ": kubectl healthgate override shoot/a"},
		"a patch":               {asItIs, patch, ""},
		"a roll of its pool":    {asItIs, rollA, denied},
		"a roll of another":     {asItIs, rollB, ""},
		"its pool is removed":   {asItIs, removeA, denied},
		"its pool is emptied":   {asItIs, emptyA, denied},
		"it was empty before":   {func(i *inspected) { emptyA(&i.shoot.Spec) }, emptyA, ""},
		"it only shrinks":       {asItIs, func(s *spec) { s.Provider.Workers[0].Maximum = 1 }, ""},
		"its pool stays behind": {pinned(0, "1.34.1"), minor, ""},
		"an update in place": {func(i *inspected) {
			i.shoot.Spec.Provider.Workers[0].UpdateStrategy = new(gardencorev1beta1.AutoInPlaceUpdate)
		}, rollA, denied},
		"a roll that may come": {asItIs, func(s *spec) { s.Provider.Workers[0].DataVolumes = []gardencorev1beta1.DataVolume{{Name: "a"}} }, warned},
		"no proof":             {func(i *inspected) { i.risk.Unproven = true }, minor, warned},

		"past maxHold":         {func(i *inspected) { i.risk.Since = ago(7 * time.Hour) }, minor, warned + ": for 7h, which is longer than maxHold"},
		"no date":              {func(i *inspected) { i.risk.Since = metav1.Time{} }, minor, warned + ": no date"},
		"a date in the future": {func(i *inspected) { i.risk.Since = ago(-time.Hour) }, minor, warned + ": no date"},
		"a forced update": {func(i *inspected) {
			i.Live = []string{guardtest.Object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {kubernetes: {versions: [{version: 1.35.0}]}}")}
		}, minor, warned + ": which has expired"},
		"waking up":  {func(i *inspected) { i.shoot.Status.IsHibernated = true }, minor, warned + ": waking up"},
		"sick nodes": {sick, rollA, "warn unhealthy-node-roll, " + warned + ": may be the cure"},
		"a rollback": {wasSmall, resizeA, warned + ": goes back"},

		"a removal in the new minor":       {breaksIn(35, false), minor, "deny feature-removed"},
		"a later one":                      {breaksIn(36, false), minor, "warn feature-removed: not yet affected"},
		"one that is past":                 {breaksIn(34, false), minor, ""},
		"one that a roll does not reach":   {breaksIn(35, true), rollA, ""},
		"a pool catches up":                {all(breaksIn(34, true), pinned(0, "1.33.0")), func(s *spec) { s.Provider.Workers[0].Kubernetes = nil }, "deny feature-removed"},
		"its pods move to newer nodes":     {all(breaksIn(34, true), pinned(0, "1.33.0")), removeA, "deny feature-removed"},
		"they may move to ones as old too": {all(breaksIn(34, true), pinned(0, "1.33.0"), pinned(1, "1.33.0")), removeA, ""},

		"pods lose their place":   {onTypeA, resizeA, "deny pods-unplaceable: instance-type"},
		"their pool is emptied":   {onTypeA, emptyA, "deny pods-unplaceable: instance-type"},
		"they lose it in a cure":  {all(onTypeA, sick), resizeA, "warn unhealthy-node-roll, warn pods-unplaceable: may be the cure"},
		"they lose it going back": {all(onTypeA, wasSmall), resizeA, "warn pods-unplaceable: goes back"},
		"they may get one":        {func(i *inspected) { i.risk.Rule = v1alpha1.RulePodsUnplaceable }, resizeA, "warn pods-unplaceable: may make a place"},

		"a stale report":            {func(i *inspected) { i.renewed = guardtest.Now.Add(-time.Hour) }, minor, warned + ": report is stale"},
		"a result for the last one": {func(i *inspected) { sound(i); i.result.To = 34 }, minor, warned + ": only checked the upgrade to Kubernetes 1.34"},
		"another seed's word":       {func(i *inspected) { i.reporter = "two" }, minor, ""},
		"a seed that should report": {func(i *inspected) { i.reporter, i.Policy.Preflight.Enabled = "", true }, minor, warned + ": reports no pre-flight results"},
		"an unreadable report": {func(i *inspected) {
			i.Policy.Preflight.Enabled, i.Unreadable = true, map[string]error{"healthgate": errors.New("refused")}
		}, minor, warned + ": refused"},
		"more than it had room for":  {func(i *inspected) { i.result.Abridged = true }, minor, denied + ", " + warned + ": lists all that is inside"},
		"none left on this pool":     {func(i *inspected) { i.result.Abridged = true }, rollB, warned + ": lists all that is inside"},
		"more placements, in a roll": {func(i *inspected) { i.result.PlacementsAbridged = true }, rollB, ""},
		"more, and other pools":      {func(i *inspected) { sound(i); i.result.PlacementsAbridged = true }, resizeA, warned + ": lists all that is inside"},
		"a running operation":        {running, minor, "deny gardener-constraint: still running"},
		"maintenance meets it":       {all(running, func(i *inspected) { i.user = stages.MaintenanceUser }), rollA, "warn gardener-constraint: cannot wait"},
		"a roll after a failure":     {func(i *inspected) { sound(i); i.operation(gardencorev1beta1.LastOperationStateFailed) }, rollA, "warn gardener-constraint: may be the cure"},
		"a constraint, with no seed": {func(i *inspected) { i.reporter = ""; i.constraint("False", "ProblematicWebhooks", time.Hour) }, minor, "deny gardener-constraint"},
		"one that was not checked":   {func(i *inspected) { sound(i); i.constraint("False", notChecked, time.Hour) }, minor, ""},
	} {
		t.Run(name, func(t *testing.T) {
			i := newInspected(t)
			i.enforceAll()
			c.edit(i)
			updated := i.shoot.DeepCopy()
			c.update(&updated.Spec)
			review := Kind.Review(i.env(), i.shoot, updated)
			guardtest.Expect(t, review.Judge(t.Context()), c.want)
			if clean := review.IsClean(t.Context()); clean != (c.want == "") {
				t.Errorf("it would need only one review: %t", clean)
			}
		})
	}
}
