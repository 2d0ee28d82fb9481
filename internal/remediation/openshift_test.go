package remediation

import "testing"

const (
	installed = "{state: Completed, version: 4.20.0}"
	underWay  = "{state: Partial, version: 4.21.0, startedTime: dawn}, " + installed
	completed = "{state: Completed, version: 4.21.0}, " + installed
)

func versionWith(history string) string {
	return "{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, status: {history: [" + history + "]}}"
}

func poolWith(conditions string) string {
	return "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: worker}, status: {conditions: [" + conditions + "]}}"
}

func TestOpenShiftUpgrade(t *testing.T) {
	resting, updating := poolWith("{type: Updated, status: 'True'}, {type: Updating, status: 'False'}"), poolWith("{type: Updating, status: 'True'}")
	for name, c := range map[string]struct {
		objects              []string
		want                 string
		wantLingers, wantErr bool
	}{
		"installing":           {objects: []string{versionWith("{state: Partial}")}},
		"upgrading":            {objects: []string{versionWith(underWay)}, want: "OpenShift 4.21.0, started at dawn"},
		"completed":            {objects: []string{versionWith(completed), resting}},
		"workers still reboot": {objects: []string{versionWith(completed), updating}, wantLingers: true},
		"no ClusterVersion":    {wantErr: true},
		"a malformed history":  {objects: []string{versionWith("text")}, wantErr: true},
	} {
		plan := newCluster(t, OpenShift, "v1beta1", c.objects...).plan(t, enabled(), noon)
		if plan.Upgrade.Name != c.want || plan.Upgrade.Lingers != c.wantLingers || (plan.Err != nil) != c.wantErr {
			t.Errorf("%s: got %+v, %v", name, plan.Upgrade, plan.Err)
		}
	}
}
