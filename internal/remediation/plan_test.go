package remediation

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// setup is a platform's sources during an upgrade and at rest.
type setup struct {
	platform          *Platform
	version, upgrade  string
	upgrading, atRest []string
}

var (
	updatingPool = poolWith("{type: Updating, status: 'True'}")
	rollingPool  = manifest(machines, "MachineDeployment", "zz-rolling", "status: {replicas: 3, updatedReplicas: 2}")

	onOpenShift = setup{OpenShift, "v1beta1", "OpenShift 4.21.0, started at dawn", []string{versionWith(underWay), updatingPool}, []string{versionWith(completed)}}
	onGardener  = setup{
		Gardener, "v1alpha1", "Shoot to 1.35.0 on linux:1.0",
		[]string{shootCluster("1.35.0", busy, settledOn("1.34.1")), rollingPool}, []string{shootCluster("1.35.0", done, settledOn("1.35.0"))},
	}
	setups = []setup{onOpenShift, onGardener, onClusterAPI("v1beta1"), onClusterAPI("v1beta2")}
)

func onClusterAPI(v capi) setup {
	return setup{
		ClusterAPI, string(v), `Cluster "a" to v1.35.0`,
		[]string{v.cluster("v1.35.0", "ClusterUpgrading"), v.controlPlane("v1.35.0", "v1.34.0")}, []string{v.cluster("v1.35.0", "")},
	}
}

// state is what a target shows of a pause.
type state struct {
	// pausedBy is empty if the target is not paused. Gardener's field does not show who set it.
	pausedBy, record string
	neverPause       bool
}

func (s setup) target(t *testing.T, name string, is state) *unstructured.Unstructured {
	t.Helper()
	obj := parse(t, manifest(s.platform.Group+"/"+s.version, s.platform.Targets[0].Kind, name, "spec: {clusterName: a, selector: {matchLabels: {pool: a}}, template: {spec: {}}}"))
	annotations := map[string]string{"unrelated": "kept"}
	if is.record != "" {
		annotations[v1alpha1.AnnotationPause] = is.record
	}
	if is.neverPause {
		annotations[v1alpha1.AnnotationNeverPause] = "true"
	}
	if is.pausedBy != "" && s.platform == Gardener {
		setTimeoutDisabled(t, obj, true)
	} else if is.pausedBy != "" {
		annotations["cluster.x-k8s.io/paused"] = is.pausedBy
	}
	obj.SetAnnotations(annotations)
	return obj
}

func setTimeoutDisabled(t *testing.T, obj *unstructured.Unstructured, value bool) {
	t.Helper()
	check(t, unstructured.SetNestedField(obj.Object, value, "spec", "template", "spec", "disableHealthTimeout"))
}

func (s setup) cluster(t *testing.T, sources []string, targets ...*unstructured.Unstructured) *cluster {
	t.Helper()
	c := newCluster(t, s.platform, s.version, sources...)
	for _, target := range targets {
		check(t, c.Create(t.Context(), target.DeepCopy()))
	}
	return c
}

func encode(record v1alpha1.Pause) string {
	encoded, _ := json.Marshal(record)
	return string(encoded)
}

func held(upgrade string, age time.Duration) state {
	return state{pausedBy: "healthgate", record: encode(v1alpha1.Pause{Upgrade: upgrade, Since: metav1.NewTime(noon.Add(-age))})}
}

func expired(upgrade string, age time.Duration) state {
	return state{record: encode(v1alpha1.Pause{Upgrade: upgrade, Since: metav1.NewTime(noon.Add(-age)), Expired: true})}
}

func checkApply(t *testing.T, plan Plan, target, stored, want *unstructured.Unstructured, wantStep Step) {
	t.Helper()
	before := target.DeepCopy()
	got, step := plan.Apply(target, stored)
	if diff := cmp.Diff(want, got); diff != "" || step != wantStep {
		t.Errorf("got the step %q, want %q\n%s", step, wantStep, diff)
	}
	if diff := cmp.Diff(before, target); diff != "" {
		t.Errorf("the input was changed:\n%s", diff)
	}
}

func TestApplyOnEveryPlatform(t *testing.T) {
	const upgrading, atRest, unreadable = "upgrading", "at rest", "unreadable"
	free, foreign, garbled := state{}, state{pausedBy: "admin"}, state{pausedBy: "healthgate", record: "{"}
	for _, s := range setups {
		fresh, running, overdue, over := held(s.upgrade, 0), held(s.upgrade, time.Hour), held(s.upgrade, maxPause), expired(s.upgrade, maxPause)
		for name, c := range map[string]struct {
			source                string
			target, sibling, want state
			wantStep              Step
		}{
			"nothing to do":                                   {atRest, free, free, free, ""},
			"pausing":                                         {upgrading, free, free, fresh, Paused},
			"holding":                                         {upgrading, running, free, running, ""},
			"resuming":                                        {atRest, running, free, free, Resumed},
			"joining a pause":                                 {upgrading, free, running, running, Paused},
			"the oldest record counts":                        {upgrading, fresh, running, running, ""},
			"a new goal keeps the start":                      {upgrading, held("earlier", time.Hour), free, running, ""},
			"a pause removed by hand":                         {upgrading, state{record: running.record}, free, running, Paused},
			"just before maxPause":                            {upgrading, held(s.upgrade, maxPause-time.Second), free, held(s.upgrade, maxPause-time.Second), ""},
			"at maxPause":                                     {upgrading, overdue, free, over, Expired},
			"no second pause":                                 {upgrading, over, free, over, ""},
			"nor with a longer maxPause":                      {upgrading, expired(s.upgrade, time.Hour), free, expired(s.upgrade, time.Hour), ""},
			"nor for a newcomer":                              {upgrading, free, over, over, ""},
			"the next upgrade pauses":                         {upgrading, expired("earlier", maxPause), free, fresh, Paused},
			"an expired record is removed":                    {atRest, over, free, free, ""},
			"a foreign pause, upgrading":                      {upgrading, foreign, running, foreign, ""},
			"a foreign pause, at rest":                        {atRest, foreign, free, foreign, ""},
			"a foreign pause after expiry":                    {upgrading, state{pausedBy: "admin", record: over.record}, free, foreign, ""},
			"opted out":                                       {upgrading, state{neverPause: true}, free, state{neverPause: true}, ""},
			"opting out while paused":                         {upgrading, state{"healthgate", running.record, true}, free, state{neverPause: true}, Resumed},
			"a garbled record is mended":                      {upgrading, garbled, running, running, ""},
			"a garbled pause is lifted":                       {atRest, garbled, free, free, Resumed},
			"garbled, and not paused":                         {unreadable, state{record: "{"}, free, free, ""},
			"unreadable: nothing is paused":                   {unreadable, free, running, free, ""},
			"unreadable: nothing is lifted":                   {unreadable, running, free, running, ""},
			"unreadable: maxPause holds":                      {unreadable, overdue, free, over, Expired},
			"unreadable: an earlier expiry is not this one's": {unreadable, running, expired("earlier", 2*maxPause), running, ""},
			"unreadable: an expired target stays as it is":    {unreadable, expired("earlier", 2*maxPause), running, expired("earlier", 2*maxPause), ""},
			"unreadable: an expiry is completed":              {unreadable, running, expired(s.upgrade, time.Hour), expired(s.upgrade, time.Hour), Expired},
		} {
			t.Run(s.platform.Name+"/"+s.version+"/"+name, func(t *testing.T) {
				source, target := s.atRest, s.target(t, "target", c.target)
				if c.source == upgrading {
					source = s.upgrading
				}
				cluster := s.cluster(t, source, target, s.target(t, "the-sibling", c.sibling))
				if c.source == unreadable {
					cluster.unreadable = parse(t, source[0]).GetKind()
				}
				checkApply(t, cluster.plan(t, enabled(), noon), target, nil, s.target(t, "target", c.want), c.wantStep)
			})
		}
	}
}

func TestPolicyCanLiftAPause(t *testing.T) {
	off, disabled, notGardener := enabled(), enabled(), enabled()
	off.Mode, disabled.Remediation.Enabled, notGardener.Remediation.GardenerMachines = v1alpha1.ModeOff, new(false), false
	for _, s := range setups {
		t.Run(s.platform.Name+"/"+s.version, func(t *testing.T) {
			paused, free := s.target(t, "target", held(s.upgrade, time.Hour)), s.target(t, "target", state{})
			c := s.cluster(t, s.upgrading, paused)
			checkApply(t, c.plan(t, off, noon), paused, nil, free, Resumed)
			checkApply(t, c.plan(t, disabled, noon), paused, nil, free, Resumed)
			if s.platform == Gardener {
				checkApply(t, c.plan(t, notGardener, noon), paused, nil, free, Resumed)
			} else {
				checkApply(t, c.plan(t, notGardener, noon), paused, nil, paused, "")
			}
			if diff := cmp.Diff(free, c.plan(t, enabled(), noon).Lift(paused)); diff != "" || !MayBeHeld(paused) || MayBeHeld(free) {
				t.Errorf("MayBeHeld is %t before Lift and %t after it\n%s", MayBeHeld(paused), MayBeHeld(free), diff)
			}
		})
	}
}

func TestValidFor(t *testing.T) {
	s := onOpenShift
	for age, want := range map[time.Duration]time.Duration{time.Hour: machinePoll, maxPause - time.Second: time.Second, maxPause: 0} {
		c := s.cluster(t, s.upgrading, s.target(t, "target", held(s.upgrade, age)))
		if got, limited := c.plan(t, enabled(), noon).ValidFor(); got != want || limited != (want > 0) {
			t.Errorf("after %s: got %s, %t; want %s", age, got, limited, want)
		}
	}
}

func TestAPauseWithoutARecordOutlastsAnUnreadableSource(t *testing.T) {
	for _, s := range []setup{onOpenShift, onClusterAPI("v1beta2")} {
		bare := s.target(t, "target", state{pausedBy: "healthgate"})
		stored, submitted := s.cluster(t, s.atRest, bare), s.cluster(t, s.atRest)
		checkApply(t, stored.plan(t, enabled(), noon), bare, nil, s.target(t, "target", state{}), Resumed)

		stored.unreadable = parse(t, s.atRest[0]).GetKind()
		submitted.unreadable = stored.unreadable
		// It gets a record, so that maxPause ends it.
		checkApply(t, stored.plan(t, enabled(), noon), bare, nil, s.target(t, "target", held("", 0)), "")
		checkApply(t, submitted.plan(t, enabled(), noon), bare, nil, bare, "")
	}
}

func TestMaxPauseStartsAnewWhenTheUpgradeReachesTheMachines(t *testing.T) {
	preparing := func(is state) state {
		is.record = strings.TrimSuffix(is.record, "}") + `,"preparing":true}`
		return is
	}
	inFlow := shootCluster("1.35.0", busy, settledOn("1.34.1"))
	for name, c := range map[string]struct {
		setup
		preparing []string
	}{
		"OpenShift's operators": {onOpenShift, []string{versionWith(underWay), poolWith("{type: Updating, status: 'False'}")}},
		"gardenlet's flow":      {onGardener, []string{inFlow, worker("1.34.1", done)}},
		"a failing Worker":      {onGardener, []string{inFlow, worker("1.35.0", "lastOperation: {state: Error}")}},
	} {
		t.Run(name, func(t *testing.T) {
			expect := func(sources []string, unreadable string, is, want state, wantStep Step) {
				t.Helper()
				target := c.target(t, "target", is)
				cluster := c.cluster(t, sources, target)
				cluster.unreadable = unreadable
				checkApply(t, cluster.plan(t, enabled(), noon), target, nil, c.target(t, "target", want), wantStep)
			}
			fresh, running, over := held(c.upgrade, 0), held(c.upgrade, time.Hour), expired(c.upgrade, maxPause)
			expect(c.preparing, "", state{}, preparing(fresh), Paused)
			expect(c.preparing, "", preparing(held(c.upgrade, maxPause)), preparing(over), Expired)
			expect(c.preparing, "", preparing(over), preparing(over), "")
			expect(c.upgrading, "", preparing(running), fresh, "")
			expect(c.upgrading, "", preparing(over), fresh, Paused)
			expect(c.upgrading, parse(t, c.upgrading[0]).GetKind(), preparing(running), preparing(running), "")
			// It starts anew only once, also if the upgrade rests between two pools.
			expect(c.preparing, "", running, running, "")
			expect(c.preparing, "", over, over, "")
		})
	}
}

func TestOpenShiftsTerminationHandlerIsNeverPaused(t *testing.T) {
	s := onOpenShift
	handler := func(is state) *unstructured.Unstructured {
		obj := s.target(t, "machine-api-termination-handler", is)
		obj.SetNamespace("openshift-machine-api")
		return obj
	}
	c := s.cluster(t, s.upgrading)
	for _, c.unreadable = range []string{"", "ClusterVersion"} {
		plan := c.plan(t, enabled(), noon)
		checkApply(t, plan, handler(state{}), nil, handler(state{}), "")
		checkApply(t, plan, handler(held(s.upgrade, time.Hour)), nil, handler(state{}), Resumed)
		checkApply(t, plan, handler(state{pausedBy: "admin"}), nil, handler(state{pausedBy: "admin"}), "")
	}
}

func TestRebootingWorkersProlongAPauseButStartNone(t *testing.T) {
	s := onOpenShift
	for _, is := range []state{{}, held(s.upgrade, time.Hour)} {
		target := s.target(t, "target", is)
		c := s.cluster(t, []string{versionWith(completed), updatingPool}, target)
		checkApply(t, c.plan(t, enabled(), noon), target, nil, target, "")
	}
}

func TestAPauseThatWasTakenOverIsNotLifted(t *testing.T) {
	s := onOpenShift
	target := s.target(t, "target", state{pausedBy: "admin", record: held(s.upgrade, time.Hour).record})
	plan := s.cluster(t, s.atRest, target).plan(t, enabled(), noon)
	checkApply(t, plan, target, nil, s.target(t, "target", state{pausedBy: "admin"}), "")
}

func TestAWriteThatDropsTheRecordKeepsThePause(t *testing.T) {
	for _, s := range setups {
		stored := s.target(t, "target", held(s.upgrade, time.Hour))
		plan := s.cluster(t, s.upgrading, stored).plan(t, enabled(), noon)
		checkApply(t, plan, s.target(t, "target", state{pausedBy: "healthgate"}), stored, stored, "")
		checkApply(t, plan, s.target(t, "target", state{}), stored, stored, Paused)
	}
}

func TestGardenerRestoresAnExplicitFalse(t *testing.T) {
	s := onGardener
	original := s.target(t, "target", state{})
	setTimeoutDisabled(t, original, false)
	paused := s.target(t, "target", state{pausedBy: "healthgate", record: encode(v1alpha1.Pause{Upgrade: s.upgrade, Since: metav1.NewTime(noon), Restore: new(false)})})

	checkApply(t, s.cluster(t, s.upgrading, original).plan(t, enabled(), noon), original, nil, paused, Paused)
	checkApply(t, s.cluster(t, s.upgrading, paused).plan(t, enabled(), noon), paused, nil, paused, "")
	checkApply(t, s.cluster(t, s.atRest, paused).plan(t, enabled(), noon), paused, nil, original, Resumed)
}

func TestAMachineSetInheritsItsOwnersPause(t *testing.T) {
	s := onGardener
	running, copied := held(s.upgrade, time.Hour), state{pausedBy: "template"}
	owner := s.target(t, "owner", running)
	owner.SetUID("owner")
	for name, c := range map[string]struct {
		source   []string
		owner    types.UID
		created  time.Time
		want     state
		wantStep Step
	}{
		"being created":         {s.upgrading, "owner", time.Time{}, running, ""},
		"made during the pause": {s.atRest, "owner", noon, state{}, Resumed},
		"older than the pause":  {s.atRest, "owner", noon.Add(-2 * time.Hour), copied, ""},
		"of another owner":      {s.atRest, "other", noon, copied, ""},
	} {
		t.Run(name, func(t *testing.T) {
			machineSet := func(is state) *unstructured.Unstructured {
				obj := s.target(t, "set", is)
				obj.SetKind("MachineSet")
				obj.SetOwnerReferences([]metav1.OwnerReference{{UID: c.owner}})
				obj.SetCreationTimestamp(metav1.NewTime(c.created))
				return obj
			}
			plan := s.cluster(t, c.source, owner).plan(t, enabled(), noon)
			checkApply(t, plan, machineSet(copied), nil, machineSet(c.want), c.wantStep)
		})
	}
}
