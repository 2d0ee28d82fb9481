package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/healthgate/healthgate/internal/guard"
)

const (
	upgradeAllowed = `{type: UpgradeAllowed, status: "True"}`
	upgradeAtRisk  = `{type: UpgradeReady, status: "False", message: "drain-blocked: it hangs.\napi-removed: it is gone."}`
	profileOf135   = `{apiVersion: core.gardener.cloud/v1beta1, kind: CloudProfile, metadata: {name: demo}, spec: {kubernetes: {versions: [{version: 1.34.1}, {version: 1.35.0}]}}}`
)

func shootWith(name, version, state string, constraints ...string) string {
	return fmt.Sprintf(`{apiVersion: core.gardener.cloud/v1beta1, kind: Shoot, metadata: {name: %s},
		spec: {cloudProfile: {name: demo}, seedName: north, kubernetes: {version: %s}},
		status: {lastOperation: {type: Reconcile, state: %s}, conditions: [{type: APIServerAvailable, status: "True"}], constraints: [%s]}}`, name, version, state, strings.Join(constraints, ", "))
}

func TestStatusSaysWhichShootsCanTakeTheNextMinor(t *testing.T) {
	const ready = `{type: UpgradeReady, status: "True"}`
	api := newSmallAPI(t, profileOf135,
		shootWith("ready", "1.34.1", "Succeeded", upgradeAllowed, ready),
		shootWith("plain", "1.34.1", "Succeeded", upgradeAllowed),
		shootWith("risky", "1.34.1", "Succeeded", upgradeAtRisk),
		shootWith("stale", "1.34.1", "Succeeded", upgradeAllowed, `{type: UpgradeReady, status: Unknown, message: It is stale.}`),
		shootWith("busy", "1.34.1", "Processing", upgradeAllowed, ready),
		shootWith("newest", "1.35.0", "Succeeded", upgradeAllowed, ready))
	want := map[string]guard.NextMinor{
		"ready":  {Version: "1.35", Ready: guard.Yes, Inspected: true},
		"plain":  {Version: "1.35", Ready: guard.Yes},
		"risky":  {Version: "1.35", Ready: guard.No, Inspected: true, Why: "drain-blocked: it hangs."},
		"stale":  {Version: "1.35", Ready: guard.Unknown, Inspected: true, Why: "It is stale."},
		"busy":   {Version: "1.35", Ready: guard.No, Inspected: true, Why: "gardener-constraint: the last operation, Reconcile, is still running. Wait until it has succeeded."},
		"newest": {Version: "1.36", Ready: guard.No, Inspected: true, Why: "Its cloud profile offers no Kubernetes 1.36."},
	}
	// A tenant gets the same answers as an operator.
	for _, forbidden := range [][]string{nil, {"seedreports", "healthgatepolicies", "releases"}} {
		api.forbid(forbidden...)
		expectWords(t, call(t, "", append(api.flags(), "status", "shoots")...).Stdout, "SEED NEXT-MINOR WHY",
			"north yes (no pre-flight)", "north no drain-blocked: it hangs.", "!api-removed", "north unknown It is stale.")

		var rows []statusRow
		output, got := call(t, "", append(api.flags(), "status", "shoots", "-o", "json")...), map[string]guard.NextMinor{}
		if err := json.Unmarshal([]byte(output.Stdout), &rows); err != nil || !strings.Contains(output.Stdout, `"nextMinor"`) {
			t.Fatalf("%v: %+v", err, output)
		}
		for _, row := range rows {
			got[row.Name] = *row.NextMinor
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("without %q: %s", forbidden, diff)
		}
	}
}

func TestMoreShootsCostStatusNoMoreRequests(t *testing.T) {
	requestsFor := func(shoots int) int32 {
		api := newSmallAPI(t, profileOf135)
		for i := range shoots {
			// Without UpgradeAllowed each is judged anew, and gets a finding.
			api.put(shootWith(fmt.Sprint("shoot-", i), "1.34.1", "Failed", upgradeAtRisk))
		}
		var requests atomic.Int32
		counting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			api.ServeHTTP(w, r)
		}))
		defer counting.Close()
		if got := call(t, "", append(api.flags(), "--server", counting.URL, "status", "shoots")...); strings.Count(got.Stdout, "it hangs") != shoots {
			t.Fatalf("%+v", got)
		}
		return requests.Load()
	}
	if few, many := requestsFor(2), requestsFor(30); few != many {
		t.Errorf("2 Shoots take %d requests, and 30 take %d", few, many)
	}
}
