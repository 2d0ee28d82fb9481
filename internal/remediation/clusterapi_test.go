package remediation

import (
	"errors"
	"strings"
	"testing"
)

// capi builds the objects of the Cluster "a" in one API version.
type capi string

func (v capi) object(kind, name, fields string) string {
	return manifest(capiGroup+"/"+string(v), kind, name, fields)
}

// cluster has the condition TopologyReconciled False if there is a reason.
func (v capi) cluster(topology, reason string) string {
	ref, status := "apiGroup: controlplane.cluster.x-k8s.io", "{}"
	if v == "v1beta1" {
		ref = "apiVersion: controlplane.cluster.x-k8s.io/v1beta1"
	}
	if reason != "" {
		status = "{conditions: [{type: TopologyReconciled, status: 'False', reason: " + reason + "}]}"
	}
	return v.object("Cluster", "a", "spec: {topology: {version: '"+topology+"'}, controlPlaneRef: {"+ref+", kind: KubeadmControlPlane, name: cp}}, status: "+status)
}

func (v capi) controlPlane(wanted, running string) string {
	return manifest("controlplane.cluster.x-k8s.io/"+string(v), "KubeadmControlPlane", "cp", "spec: {version: "+wanted+"}, status: {version: '"+running+"'}")
}

func (v capi) deployment(cluster, wanted, status string) string {
	return v.object("MachineDeployment", "md",
		"spec: {clusterName: "+cluster+", selector: {matchLabels: {pool: md}}, template: {spec: {version: "+wanted+"}}}, status: {"+status+"}")
}

func (v capi) machine(cluster, pool, version string) string {
	return labelled(v.object("Machine", "m", "spec: {clusterName: "+cluster+", version: "+version+"}"), "pool: "+pool)
}

func labelled(manifest, labels string) string {
	return withMetadata(manifest, "labels: {"+labels+"}")
}

func withMetadata(manifest, fields string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {"+fields+", ", 1)
}

func TestClusterAPIUpgrade(t *testing.T) {
	const old, next = "v1.9.0", "v1.10.0"
	for _, v := range []capi{"v1beta1", "v1beta2"} {
		plain, runsOld := v.cluster("", ""), "versions: [{version: "+old+"}]"
		owned := labelled(v.deployment("a", old, runsOld), "topology.cluster.x-k8s.io/owned: ''")
		withSpec := func(manifest, fields string) string {
			return strings.Replace(manifest, "spec: {", "spec: {"+fields+", ", 1)
		}
		behind, onDelete := v.deployment("a", next, runsOld), "rollout: {strategy: {type: OnDelete}}"
		if v == "v1beta1" {
			onDelete = "strategy: {type: OnDelete}"
		}
		for name, c := range map[string]struct {
			objects  []string
			wantGoal string
		}{
			"no Cluster":                      {[]string{v.controlPlane(next, old)}, ""},
			"at rest":                         {[]string{v.cluster(old, ""), v.controlPlane(old, old), owned}, ""},
			"a hook holds the control plane":  {[]string{v.cluster(next, "ClusterUpgrading"), v.controlPlane(old, old), owned}, ""},
			"a hook holds the workers":        {[]string{v.cluster(next, "ClusterUpgrading"), v.controlPlane(next, next), owned}, ""},
			"a step towards the topology":     {[]string{v.cluster("v1.11.0", "ClusterUpgrading"), v.controlPlane(next, old)}, "v1.11.0"},
			"the Cluster is paused":           {[]string{withSpec(plain, "paused: true"), v.controlPlane(next, old)}, ""},
			"the control plane is paused":     {[]string{plain, withMetadata(v.controlPlane(next, old), "annotations: {cluster.x-k8s.io/paused: ''}")}, ""},
			"workers are paused":              {[]string{plain, withSpec(behind, "paused: true")}, ""},
			"workers are updated on deletion": {[]string{plain, withSpec(behind, onDelete)}, ""},
			"the control plane is behind":     {[]string{plain, v.controlPlane(next, old)}, next},
			"being created":                   {[]string{plain, v.controlPlane(next, "")}, ""},
			"a downgrade":                     {[]string{plain, v.controlPlane(old, next)}, ""},
			"another build":                   {[]string{plain, v.controlPlane(old+"+r2", old+"+r1")}, old + "+r2"},
			"a build that is not stated":      {[]string{plain, v.controlPlane(old, old+"+r1")}, ""},
			"workers are behind":              {[]string{plain, behind}, next},
			"another cluster's workers":       {[]string{plain, v.deployment("b", next, runsOld)}, ""},
			"a Machine is behind":             {[]string{plain, v.deployment("a", next, ""), v.machine("a", "md", old)}, next},
			"another pool's Machine":          {[]string{plain, v.deployment("a", next, ""), v.machine("a", "other", old)}, ""},
			"another cluster's Machine":       {[]string{plain, v.deployment("a", next, ""), v.machine("b", "md", old)}, ""},
			"workers are deferred":            {[]string{v.cluster(next, "MachineDeploymentsUpgradeDeferred"), owned}, ""},
		} {
			want := ""
			if c.wantGoal != "" {
				want = `Cluster "a" to ` + c.wantGoal
			}
			if plan := newCluster(t, ClusterAPI, string(v), c.objects...).plan(t, enabled(), noon); plan.Upgrade.Name != want || plan.Err != nil {
				t.Errorf("%s, %s: got %q, %v; want %q", v, name, plan.Upgrade.Name, plan.Err, want)
			}
		}
	}
}

func TestClusterAPIReportsEachUnreadableSource(t *testing.T) {
	const v capi = "v1beta2"
	c := newCluster(t, ClusterAPI, string(v), v.cluster("", ""), v.deployment("a", "v1.10.0", ""))
	for _, c.unreadable = range []string{"Cluster", "KubeadmControlPlane", "MachineDeployment", "Machine"} {
		if err := c.plan(t, enabled(), noon).Err; !errors.Is(err, errUnreadable) {
			t.Errorf("%s: got %v", c.unreadable, err)
		}
	}
}

func TestClusterAPIHasAScopePerCluster(t *testing.T) {
	const v capi = "v1beta2"
	c := newCluster(t, ClusterAPI, string(v), v.cluster("", ""), v.controlPlane("v1.10.0", "v1.9.0"),
		v.object("MachineHealthCheck", "a1", "spec: {clusterName: a}"),
		v.object("MachineHealthCheck", "a2", "spec: {clusterName: a}"),
		v.object("MachineHealthCheck", "b1", "spec: {clusterName: b}"))
	scopes, err := ClusterAPI.Scopes(t.Context(), c, string(v), namespace, nil)
	check(t, err)
	var got []string
	for _, scope := range scopes {
		for _, target := range scope.Objects {
			_, step := scope.Plan(t.Context(), enabled(), noon).Apply(target, nil)
			got = append(got, scope.Cluster+"/"+target.GetName()+":"+string(step))
		}
	}
	if len(scopes) != 2 || strings.Join(got, " ") != "a/a1:Paused a/a2:Paused b/b1:" {
		t.Errorf("got %q in %d scopes", got, len(scopes))
	}
}
