package webhooks

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/report"
)

func snapshotOf(t *testing.T, documents string) *files.Snapshot {
	t.Helper()
	objects, err := files.Read([]string{"-"}, strings.NewReader(documents))
	if err != nil {
		t.Fatal(err)
	}
	return files.New(objects, "a", nil)
}

// reported empties the server's inbox.
func reported(s *server) (lines string) {
	for _, e := range s.Report.Take() {
		lines += fmt.Sprintf("%s %s %s %s/%s %d", e.Outcome, e.Rule, e.Kind, e.Namespace, e.Name, e.CountSince(time.Time{}))
	}
	return lines
}

func TestEachOutcomeHasItsEventItsMetricsAndItsEntry(t *testing.T) {
	overridden := fmt.Sprintf(`"annotations": {%q: %q, %q: "why"},`,
		v1alpha1.AnnotationOverrideUntil, time.Now().Add(time.Hour).Format(time.RFC3339), v1alpha1.AnnotationOverrideReason)
	const undecodable = "payload-undecodable"
	for _, c := range []struct {
		mode, metadata, secret string
		rule, reason, actions  string
		entry                  string
	}{
		{"enforce", "", "broken", undecodable, "RolloutDenied", "deny", "denied payload-undecodable ManagedResource a/addon 2"},
		{"warn", "", "broken", undecodable, "RolloutWouldBeDenied", "warn would-deny", "would-deny payload-undecodable ManagedResource a/addon 1"},
		{"audit", "", "broken", undecodable, "RolloutWouldBeDenied", "audit would-deny", "would-deny payload-undecodable ManagedResource a/addon 1"},
		{"enforce", overridden, "broken", undecodable, "RolloutWarned", "warn", "overridden payload-undecodable ManagedResource a/addon 1"},
		{"warn", "", "missing", "secret-missing", "RolloutWarned", "warn", ""},
		{"audit", "", "missing", "secret-missing", "RolloutAudited", "audit", ""},
	} {
		s, recorder := newServer(t)
		s.Report = report.NewInbox()
		s.Policies = &policy.Source{Reader: snapshotOf(t, "apiVersion: healthgate.dev/v1alpha1\nkind: HealthGatePolicy\nmetadata: {name: default}\nspec: {mode: "+c.mode+"}")}
		body := update(managedResource(c.metadata+`"generation": 2,`, c.secret))
		if post(t, s, validatePath, strings.Replace(body, `"dryRun": false`, `"dryRun": true`, 1)); reported(s) != "" {
			t.Errorf("%+v: a dry run is counted", c)
		}

		counts := func() (values [4]float64) {
			for i, action := range allActions {
				values[i] = testutil.ToFloat64(metrics.Decisions.WithLabelValues(c.rule, action, "false"))
			}
			return values
		}
		before := counts()
		post(t, s, validatePath, body)
		for i, after := range counts() {
			if rise, want := after-before[i], strings.Contains(" "+c.actions+" ", " "+allActions[i]+" "); rise > 1 || (rise == 1) != want {
				t.Errorf("%+v: %s has risen by %g", c, allActions[i], rise)
			}
		}
		if len(recorder.Events) != 1 || !strings.Contains(<-recorder.Events, " "+c.reason+" ") {
			t.Errorf("%+v: there is not just that one Event", c)
		}

		// For an admitted update, this is the API server's second try after a conflict.
		post(t, s, validatePath, body)
		if got := reported(s); got != c.entry {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

var allActions = [4]string{"deny", "warn", "audit", "would-deny"}

func TestAWouldBeDenialIsNotHiddenByAWarningOfItsRule(t *testing.T) {
	verdict := gate.Verdict{Findings: []gate.Finding{
		{Rule: "a", Action: gate.Warn, Unproven: true}, {Rule: "a", Action: gate.Warn, WouldDeny: true, Message: "first"}, {Rule: "a", Action: gate.Warn, WouldDeny: true},
	}}
	if got := firstOfEach(verdict, eventReason); len(got) != 2 || got[1].Message != "first" {
		t.Errorf("got %+v", got)
	}
}

func TestAnEditOfASecretIsReportedOnItsManagedResource(t *testing.T) {
	secret := func(data string) string {
		return fmt.Sprintf(`{"metadata": {"namespace": "a", "name": "shared"}, "data": {"a": %q}}`, base64.StdEncoding.EncodeToString([]byte(data)))
	}
	s, _ := newServer(t)
	s.Cluster, s.Report = snapshotOf(t, managedResource("", "shared")).Cluster(), report.NewInbox()
	post(t, s, secretHook.path(), reviewFor(secretHook, secret(""), secret("a: [")))
	if got := reported(s); got != "denied payload-undecodable ManagedResource a/addon 1" {
		t.Errorf("got %q", got)
	}
}
