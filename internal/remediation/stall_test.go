package remediation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const deleting = "finalizers: [a], deletionTimestamp: '2026-03-01T00:00:00Z'"

func ago(age time.Duration) string { return "'" + noon.Add(-age).Format(time.RFC3339) + "'" }

func conditionOf(typ, status, reason string, age time.Duration) string {
	return fmt.Sprintf("{type: %s, status: '%s', reason: '%s', lastTransitionTime: %s}", typ, status, reason, ago(age))
}

// machine returns one that the targets select.
func (s setup) machine(name, status string) string {
	return labelled(manifest(s.platform.Group+"/"+s.version, "Machine", name, "status: {"+status+"}"), "pool: a, "+ClusterNameLabel+": a")
}

func node(name string, conditions ...string) string {
	return "{apiVersion: v1, kind: Node, metadata: {name: " + name + "}, status: {conditions: [" + strings.Join(conditions, ", ") + "]}}"
}

// withNode returns a machine, and whatever else shows that its node has had this status of Ready for that long.
func (s setup) withNode(name, ready string, age time.Duration) []string {
	switch s.platform {
	case OpenShift:
		return []string{s.machine(name, "nodeRef: {name: "+name+"}"), node(name, conditionOf("Ready", ready, "", age))}
	case Gardener:
		phase := map[string]string{"True": "Running", "Unknown": "Unknown"}[ready]
		return []string{s.machine(name, "currentStatus: {phase: "+phase+", lastUpdateTime: "+ago(age)+"}")}
	default:
		return []string{s.machine(name, "conditions: ["+conditionOf("NodeHealthy", ready, "", age)+"]")}
	}
}

// yielding is a pause that yields to the machine "m".
func yielding(upgrade string, age time.Duration) state {
	return state{record: encode(v1alpha1.Pause{Upgrade: upgrade, Since: metav1.NewTime(noon.Add(-age)), YieldsTo: "m"})}
}

func TestAPauseYieldsToAMachineThatStallsTheUpgrade(t *testing.T) {
	for _, s := range setups {
		running, yielded := held(s.upgrade, time.Hour), yielding(s.upgrade, time.Hour)
		down := func(age time.Duration) []string { return s.withNode("m", "Unknown", age) }
		dead := down(defaultMaxStall)
		edited := func(machine string) []string { return append([]string{machine}, dead[1:]...) }
		for name, c := range map[string]struct {
			objects    []string
			unreadable string
			is, want   state
			wantStep   Step
		}{
			"a reboot":                     {down(defaultMaxStall - time.Second), "", running, running, ""},
			"down for maxStall":            {dead, "", running, yielded, Yielded},
			"still down":                   {dead, "", yielded, yielded, ""},
			"back":                         {s.withNode("m", "True", time.Hour), "", yielded, running, Paused},
			"being replaced":               {edited(withMetadata(dead[0], deleting)), "", yielded, running, Paused},
			"down before the upgrade":      {down(2 * startLag), "", state{}, yielding(s.upgrade, 0), Yielded},
			"down as the upgrade began":    {down(time.Second), "", state{}, held(s.upgrade, 0), Paused},
			"another target's":             {edited(strings.Replace(dead[0], "pool: a", "pool: b", 1)), "", running, running, ""},
			"another one reboots":          {slices.Concat(dead, s.withNode("other", "Unknown", time.Minute)), "", yielded, running, Paused},
			"another one is healthy":       {slices.Concat(dead, s.withNode("other", "True", time.Minute)), "", running, yielded, Yielded},
			"two are down":                 {slices.Concat(dead, s.withNode("other", "Unknown", time.Hour)), "", running, yielded, Yielded},
			"maxPause ends it":             {dead, "", yielding(s.upgrade, maxPause), expired(s.upgrade, maxPause), Expired},
			"an unreadable source":         {dead, parse(t, s.upgrading[0]).GetKind(), running, yielded, Yielded},
			"unreadable machines: pausing": {dead, "Machine", state{}, held(s.upgrade, 0), Paused},
			"unreadable machines: yielded": {dead, "Machine", yielded, yielded, ""},
		} {
			t.Run(s.platform.Name+"/"+s.version+"/"+name, func(t *testing.T) {
				target := s.target(t, "target", c.is)
				cluster := s.cluster(t, slices.Concat(s.upgrading, c.objects), target)
				cluster.unreadable = c.unreadable
				plan := cluster.plan(t, enabled(), noon)
				checkApply(t, plan, target, nil, s.target(t, "target", c.want), c.wantStep)
				if errors.Is(plan.MachinesErr, errUnreadable) != (c.unreadable == "Machine") {
					t.Errorf("reading the machines gave %v", plan.MachinesErr)
				}
			})
		}
	}
}

func TestWhatCountsAsAStalledMachine(t *testing.T) {
	const long, brief = 45 * time.Minute, time.Minute
	v1beta1, v1beta2 := onClusterAPI("v1beta1"), onClusterAPI("v1beta2")
	reporting := func(owner string, conditions ...string) []string {
		machine := v1beta2.machine("m", "conditions: ["+strings.Join(conditions, ", ")+"]")
		return []string{withMetadata(machine, "ownerReferences: [{kind: "+owner+", controller: true}]")}
	}
	nodeDown, outdated := conditionOf("NodeHealthy", "Unknown", "", brief), conditionOf("UpToDate", "False", "NotUpToDate", long)
	joined := onOpenShift.machine("m", "nodeRef: {name: m}")
	joining := func(age time.Duration) []string {
		return []string{withMetadata(onOpenShift.machine("m", ""), "creationTimestamp: "+ago(age))}
	}
	for name, c := range map[string]struct {
		setup
		objects []string
		want    bool
	}{
		"an old control plane machine":   {v1beta2, reporting("KubeadmControlPlane", nodeDown, outdated), true},
		"an old worker":                  {v1beta2, reporting("MachineSet", nodeDown, outdated), true},
		"another kind of control plane":  {v1beta2, reporting("OtherControlPlane", nodeDown, outdated), false},
		"updating in place":              {v1beta2, reporting("MachineSet", nodeDown, conditionOf("UpToDate", "False", "Updating", long)), false},
		"a reboot after a long drain":    {v1beta2, reporting("MachineSet", nodeDown, conditionOf("Ready", "False", "", long)), false},
		"merely old":                     {v1beta2, reporting("KubeadmControlPlane", outdated), false},
		"a blip of etcd":                 {v1beta2, reporting("KubeadmControlPlane", outdated, conditionOf("Ready", "False", "", brief)), false},
		"etcd stays down":                {v1beta2, reporting("KubeadmControlPlane", conditionOf("Ready", "False", "", long)), true},
		"the check has begun on it":      {v1beta2, reporting("MachineSet", conditionOf("HealthCheckSucceeded", "False", "", brief)), true},
		"another Cluster's":              {v1beta2, []string{strings.Replace(v1beta2.withNode("m", "Unknown", long)[0], "cluster-name: a", "cluster-name: b", 1)}, false},
		"conditions under v1beta2":       {v1beta1, []string{v1beta1.machine("m", "v1beta2: {conditions: ["+conditionOf("Ready", "False", "", long)+"]}")}, true},
		"a full disk":                    {onOpenShift, []string{joined, node("m", conditionOf("DiskPressure", "True", "", long))}, true},
		"a reboot with a full disk":      {onOpenShift, []string{joined, node("m", conditionOf("Ready", "Unknown", "", brief), conditionOf("DiskPressure", "True", "", long))}, false},
		"a condition that pools ignore":  {onOpenShift, []string{joined, node("m", conditionOf("PIDPressure", "True", "", long))}, false},
		"a deleted Node":                 {onOpenShift, []string{withMetadata(joined, "creationTimestamp: "+ago(brief))}, true},
		"joining":                        {onOpenShift, joining(brief), false},
		"never joined":                   {onOpenShift, joining(long), true},
		"one that times out in any case": {onGardener, []string{onGardener.machine("m", "currentStatus: {phase: Pending, lastUpdateTime: "+ago(long)+"}")}, false},
	} {
		target := c.target(t, "target", held(c.upgrade, time.Hour))
		plan := c.cluster(t, slices.Concat(c.upgrading, c.objects), target).plan(t, enabled(), noon)
		if _, step := plan.Apply(target, nil); (step == Yielded) != c.want || plan.MachinesErr != nil {
			t.Errorf("%s: got the step %q and %v", name, step, plan.MachinesErr)
		}
	}
}

func TestMaxStallAllowsForSlowReboots(t *testing.T) {
	s, patient := onOpenShift, enabled()
	patient.Remediation.MaxStall = &metav1.Duration{Duration: time.Hour}
	target := s.target(t, "target", held(s.upgrade, 2*time.Hour))
	c := s.cluster(t, slices.Concat(s.upgrading, s.withNode("m", "Unknown", 59*time.Minute)), target)
	checkApply(t, c.plan(t, patient, noon), target, nil, target, "")
}

func TestUnreadableNodesAreNotDeletedOnes(t *testing.T) {
	s := onOpenShift
	target := s.target(t, "target", held(s.upgrade, time.Hour))
	c := s.cluster(t, slices.Concat(s.upgrading, s.withNode("m", "True", time.Hour)), target)
	c.unreadable = "Node"
	plan := c.plan(t, enabled(), noon)
	if checkApply(t, plan, target, nil, target, ""); !errors.Is(plan.MachinesErr, errUnreadable) {
		t.Errorf("got %v", plan.MachinesErr)
	}
}

func TestAMachineSetYieldsWithItsMachineDeployment(t *testing.T) {
	s := onGardener
	running := held(s.upgrade, time.Hour)
	owner := s.target(t, "owner", running)
	owner.SetUID("owner")
	machineSet := func(is state) *unstructured.Unstructured {
		obj := s.target(t, "set", is)
		obj.SetKind("MachineSet")
		obj.SetOwnerReferences([]metav1.OwnerReference{{UID: "owner"}})
		check(t, unstructured.SetNestedField(obj.Object, "another", "spec", "selector", "matchLabels", "hash"))
		return obj
	}
	plan := s.cluster(t, slices.Concat(s.upgrading, s.withNode("m", "Unknown", time.Hour)), owner).plan(t, enabled(), noon)
	checkApply(t, plan, machineSet(running), nil, machineSet(yielding(s.upgrade, time.Hour)), Yielded)
}
