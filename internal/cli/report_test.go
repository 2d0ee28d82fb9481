package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/generated"
	"github.com/healthgate/healthgate/internal/report"
	"github.com/healthgate/healthgate/internal/text"
)

const reportsPolicy = `{"apiVersion": "healthgate.dev/v1alpha1", "kind": "HealthGatePolicy", "metadata": {"name": "default"},
	"spec": {"mode": "warn"}, "status": {"reportNamespace": "extension-healthgate-x7k2p"}}`

func reportsConfigMap(namespace, data string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": %q, "name": "healthgate-report"}, "data": %s}`, namespace, data)
}

func clusterOfDocuments(documents ...string) client.Reader {
	return files.New(must(files.Read([]string{"-"}, strings.NewReader(strings.Join(documents, "\n---\n")))), "default", nil)
}

func clusterWithRecord(record report.Record) client.Reader {
	data := must(json.Marshal(map[string]string{report.ConfigMapKey: string(must(json.Marshal(record)))}))
	return clusterOfDocuments(reportsPolicy, reportsConfigMap("extension-healthgate-x7k2p", string(data)))
}

func showReport(t *testing.T, cluster client.Reader, namespace, since string, asJSON bool) (string, error) {
	t.Helper()
	var out strings.Builder
	c := &reportCommand{options: &options{now: acceptance.Now, asJSON: asJSON}}
	c.Out = &out
	period, _ := parsePeriod(since)
	err := c.show(t.Context(), cluster, reportScope{Namespace: namespace}, c.now.Add(-period))
	return out.String(), err
}

// exampleEntry has the first finding on one of the examples.
func exampleEntry(t *testing.T, example, object string, outcome gate.Outcome, sparedBy string, ago ...time.Duration) report.Entry {
	t.Helper()
	var verdict checkResult
	got := call(t, "", "check", "-o", "json", "-f", inRepository("examples/"+example+"/update.yaml"), "--state", inRepository("examples/"+example+"/state.yaml"))
	if err := json.Unmarshal([]byte(got.Stdout), &verdict); err != nil || verdict.Allowed {
		t.Fatalf("%+v", got)
	}
	namespace, name, _ := strings.Cut(object, "/")
	e := report.Entry{
		Key:     report.Key{Outcome: outcome, Rule: verdict.Findings[0].Rule, Kind: "ManagedResource", Namespace: namespace, Name: name},
		Message: verdict.Findings[0].Message, SparedBy: sparedBy,
	}
	for _, age := range ago {
		e.Counts = append(e.Counts, report.Count{Last: acceptance.Now.Add(-age).Unix(), N: 1})
	}
	return e
}

func exampleRecord(t *testing.T) report.Record {
	t.Helper()
	return report.Record{Began: acceptance.Now.Add(-27 * time.Hour), Entries: []report.Entry{
		exampleEntry(t, "held-rollout", "shoot--demo--a/addon", gate.WouldDeny, gate.BySpecMode, 20*time.Hour, 3*time.Hour),
		exampleEntry(t, "typo", "shoot--demo--b/addon", gate.WouldDeny, gate.BySpecMode, 40*time.Minute),
		exampleEntry(t, "held-rollout", "shoot--demo--c/addon", gate.Overridden, `an override holds until 2026-03-01T08:00:00Z ("incident 42")`, 5*time.Hour),
	}}
}

func TestGeneratedExampleOfAReport(t *testing.T) {
	const width = 132
	var cut strings.Builder
	for line := range strings.Lines(must(showReport(t, clusterWithRecord(exampleRecord(t)), "", "7d", false))) {
		if len(line) > width {
			line = strings.TrimSpace(line[:width]) + " ...\n"
		}
		cut.WriteString(line)
	}
	generated.Between(t, inRepository("docs/first-day.md"), "$ kubectl healthgate report -A\n", "```", cut.String())
}

func TestGeneratedReportsKeepToTheirScopeAndSayWhatTheyLack(t *testing.T) {
	const day = 24 * time.Hour
	record := exampleRecord(t)
	unnamed := exampleEntry(t, "typo", "/", gate.Denied, "", 9*day, 2*time.Hour)
	unnamed.Kind, unnamed.Message = "", ""
	hostile := exampleEntry(t, "typo", "shoot--demo--a/\x1b[2Jaddon", gate.WouldDeny, gate.ByNamespace, 40*day, 10*day)
	hostile.Message = "one\nline\x1b[0m"
	record.Began, record.Entries = acceptance.Now.Add(-50*day), append(record.Entries, unnamed, hostile)
	restarted := report.Record{Began: acceptance.Now.Add(-time.Hour), Restarted: true}

	var all strings.Builder
	for _, c := range []struct {
		record           report.Record
		namespace, since string
		asJSON           bool
	}{
		{record, "", "90d", false}, {record, "", "1h", false}, {record, "shoot--demo--a", "4h", false}, {record, "default", "1h", false},
		{restarted, "", "7d", false}, {record, "shoot--demo--c", "1d", true}, {restarted, "", "7d", true},
	} {
		fmt.Fprintf(&all, "# -n %q --since %s\n%s\n", c.namespace, c.since, must(showReport(t, clusterWithRecord(c.record), c.namespace, c.since, c.asJSON)))
	}
	// The examples' messages are another test's.
	golden := strings.NewReplacer(record.Entries[0].Message, "MESSAGE", record.Entries[1].Message, "MESSAGE",
		strings.Trim(string(must(json.Marshal(record.Entries[0].Message))), `"`), "MESSAGE").Replace(all.String())
	generated.File(t, "testdata/report.golden", golden)
}

func TestAReportKeepsToAKindOrAnObject(t *testing.T) {
	long := strings.Repeat("a", 253)
	entry := func(kind, namespace, name string) report.Entry {
		return report.Entry{Key: report.Key{Outcome: gate.Denied, Rule: "a", Kind: kind, Namespace: namespace, Name: name}, Counts: []report.Count{{Last: acceptance.Now.Unix(), N: 1}}}
	}
	record := report.Record{Entries: []report.Entry{
		entry("ManagedResource", "a", "addon"), entry("ManagedResource", "b", "addon"), entry("ManagedResource", "a", text.Shorten(long)), entry("Shoot", "a", "addon"), entry("", "", ""),
	}}
	for scope, want := range map[reportScope]int{
		{}: 5, {Kind: "ManagedResource"}: 3, {Kind: "ManagedResource", Name: "addon"}: 2,
		{Namespace: "a", Kind: "ManagedResource", Name: "addon"}: 1, {Namespace: "a", Kind: "ManagedResource", Name: long}: 1,
	} {
		if got := summarizeRecord(record, scope, acceptance.Now.Add(-time.Hour), acceptance.Now); len(got.Rules) != 1 || got.Rules[0].Denied != want {
			t.Errorf("%+v: got %+v, want %d", scope, got.Rules, want)
		}
	}
	if got := call(t, "", "report", "mr/"); got.ExitCode != exitBadInput || !strings.Contains(got.Stderr, "not of the form KIND/NAME") {
		t.Errorf("%+v", got)
	}
}

type forbiddingReader struct{ client.Reader }

func (forbiddingReader) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewForbidden(corev1.Resource("a"), key.Name, errors.New("no"))
}

func TestAReportThatCannotBeReadSaysWhy(t *testing.T) {
	const own, sound = "extension-healthgate-x7k2p", `{"report.json": "{\"began\": \"2026-01-01T00:00:00Z\"}"}`
	unplaced := strings.Replace(reportsPolicy, own, "", 1)
	for want, cluster := range map[string]client.Reader{
		"has no HealthGatePolicy":          clusterOfDocuments(reportsConfigMap(own, sound)),
		"names no report":                  clusterOfDocuments(unplaced),
		`mode is "off"`:                    clusterOfDocuments(strings.Replace(unplaced, "warn", "off", 1)),
		own + `/healthgate-report" is mis`: clusterOfDocuments(reportsPolicy, reportsConfigMap("garden-tenant", sound)),
		"is empty":                         clusterOfDocuments(reportsPolicy, reportsConfigMap(own, "{}")),
		"is garbled":                       clusterOfDocuments(reportsPolicy, reportsConfigMap(own, `{"report.json": "{"}`)),
		"is for operators":                 forbiddingReader{},
	} {
		if out, err := showReport(t, cluster, "", "7d", false); out != "" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %q and %v", want, out, err)
		}
	}
}

func TestSinceTakesDaysAndDurations(t *testing.T) {
	for since, want := range map[string]time.Duration{"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour, "0d1s": time.Second, "90m": 90 * time.Minute} {
		if got, ok := parsePeriod(since); !ok || got != want {
			t.Errorf("%s: got %s, %t", since, got, ok)
		}
	}
	for _, since := range []string{"", "7", "d", "0", "0d", "-1h", "-1d", "1d-1h", "1h1d", "1d1d", "1d5", "7days", "1w", "1..d", "999999d", "106751d24h"} {
		if got := call(t, "", "report", "--since="+since); got.ExitCode != exitBadInput || !strings.Contains(got.Stderr, "such as 90m, 12h or 7d") {
			t.Errorf("%q: got %+v", since, got)
		}
	}
}
