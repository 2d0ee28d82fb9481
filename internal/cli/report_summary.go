package cli

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/report"
	"github.com/healthgate/healthgate/internal/text"
)

// reportScope is what a report covers. An empty field stands for all.
type reportScope struct {
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Name      string `json:"name,omitempty"`
}

// hasObject goes by the kind and the name, which the record shortens.
func (s reportScope) hasObject(key report.Key) bool {
	return (s.Kind == "" || s.Kind == key.Kind) && (s.Name == "" || text.Shorten(s.Name) == key.Name)
}

type reportResult struct {
	// Since is the later of the time that was asked for and RecordSince, from which the record has every decision.
	Since       time.Time `json:"since"`
	RecordSince time.Time `json:"recordSince"`
	// Restarted is set if the record reaches no further because an earlier one was garbled.
	Restarted bool `json:"restarted,omitempty"`
	reportScope
	Mode    v1alpha1.Mode `json:"mode"`
	Rules   []ruleTotals  `json:"rules"`
	Objects []reportRow   `json:"objects"`
	// Unnamed counts the decisions whose objects found no room. They may be of any namespace.
	Unnamed int `json:"unnamed"`

	// cutShort is set if the record does not reach as far as was asked, and elsewhere if other namespaces have decisions.
	cutShort, elsewhere bool
}

type ruleTotals struct {
	Rule       v1alpha1.RuleID `json:"rule"`
	Denied     int             `json:"denied"`
	WouldDeny  int             `json:"wouldDeny"`
	Overridden int             `json:"overridden"`
	Objects    int             `json:"objects"`
}

type reportRow struct {
	report.Key
	Count    int       `json:"count"`
	Last     time.Time `json:"last"`
	SparedBy string    `json:"sparedBy,omitempty"`
	Message  string    `json:"message"`
}

// summarizeRecord counts the unnamed decisions in the rules' totals only if the scope is everything.
func summarizeRecord(record report.Record, scope reportScope, since, now time.Time) reportResult {
	reach := record.ReachesBack(now).UTC().Truncate(time.Second)
	result := reportResult{
		Since: since.UTC().Truncate(time.Second), RecordSince: reach, Restarted: record.Restarted && reach.Equal(record.Began),
		reportScope: scope, Objects: []reportRow{},
	}
	if result.cutShort = result.Since.Before(reach); result.cutShort {
		result.Since = reach
	}
	// A server at rest drops nothing that has expired. And a new record may start with decisions that have waited for it.
	if expired := now.Add(-report.Retention); since.Before(expired) {
		since = expired
	}

	var counted []reportRow
	for _, e := range record.Entries {
		row := reportRow{Key: e.Key, Count: e.CountSince(since), Last: e.Last(), SparedBy: e.SparedBy, Message: e.Message}
		if !e.IsNamed() {
			result.Unnamed += row.Count
		}
		switch {
		case row.Count == 0, !scope.hasObject(e.Key):
		case scope.Namespace != "" && e.Namespace != scope.Namespace:
			result.elsewhere = true
		case e.IsNamed():
			result.Objects = append(result.Objects, row)
			fallthrough
		default:
			counted = append(counted, row)
		}
	}
	slices.SortFunc(result.Objects, func(a, b reportRow) int { return a.Compare(b.Key) })
	result.Rules = totalsByRule(counted)
	return result
}

func totalsByRule(rows []reportRow) []ruleTotals {
	byRule := map[v1alpha1.RuleID][]reportRow{}
	for _, row := range rows {
		byRule[row.Rule] = append(byRule[row.Rule], row)
	}
	totals := []ruleTotals{}
	for rule, rows := range byRule {
		counts, objects := map[gate.Outcome]int{}, sets.New[report.Key]()
		for _, row := range rows {
			if counts[row.Outcome] += row.Count; row.IsNamed() {
				objects.Insert(report.Key{Kind: row.Kind, Namespace: row.Namespace, Name: row.Name})
			}
		}
		totals = append(totals, ruleTotals{rule, counts[gate.Denied], counts[gate.WouldDeny], counts[gate.Overridden], objects.Len()})
	}
	slices.SortFunc(totals, func(a, b ruleTotals) int { return cmp.Compare(a.Rule, b.Rule) })
	return totals
}
