package webhooks

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/report"
	"github.com/healthgate/healthgate/internal/text"
)

var eventReasons = map[gate.Action]string{gate.Deny: "RolloutDenied", gate.Warn: "RolloutWarned", gate.Audit: "RolloutAudited"}

func eventReason(f gate.Finding) string {
	if f.Outcome() == gate.WouldDeny {
		return "RolloutWouldBeDenied"
	}
	return eventReasons[f.Action]
}

// startCounters starts the series that alerts watch at 0, since Prometheus sees no increase in one that appears with the
// value 1.
func startCounters() {
	for _, rule := range registry.RuleIDs() {
		metrics.IncompleteChecks.WithLabelValues(string(rule))
		metrics.Decisions.WithLabelValues(string(rule), string(gate.Deny), "false")
		metrics.Decisions.WithLabelValues(string(rule), string(gate.WouldDeny), "false")
	}
	for _, kind := range registry.Guarded {
		metrics.UnrecordedRollouts.WithLabelValues(kind.GVK.Kind, string(blindStamp))
		metrics.UnrecordedRollouts.WithLabelValues(kind.GVK.Kind, string(lostStamp))
	}
}

// report counts a verdict on an object, and records it.
func (r request) report(ctx context.Context, obj client.Object, verdict gate.Verdict) {
	r.count(verdict)
	r.record(ctx, obj, verdict)
}

func (r request) count(verdict gate.Verdict) {
	dryRun := strconv.FormatBool(r.isDryRun())
	metrics.Reviews.WithLabelValues(r.Kind.Kind, strconv.FormatBool(verdict.Allowed()), dryRun).Inc()
	for _, gap := range verdict.Gaps {
		kind := "other"
		if kinds.IsBuiltIn(schema.GroupKind{Group: gap.Group, Kind: gap.Kind}) {
			kind = gap.Kind
		}
		metrics.SkippedChecks.WithLabelValues(kind, gap.Reason).Add(float64(gap.Count))
	}
	for _, f := range verdict.Findings {
		if f.Unchecked {
			metrics.IncompleteChecks.WithLabelValues(string(f.Rule)).Inc()
		}
	}
	for _, f := range firstOfEach(verdict, func(f gate.Finding) gate.Action { return f.Action }) {
		metrics.Decisions.WithLabelValues(string(f.Rule), string(f.Action), dryRun).Inc()
	}
	// A would-be denial also counts under its action, so that queries for "warn" and "audit" keep their meaning.
	for _, f := range firstOfEach(verdict, gate.Finding.Outcome) {
		if f.Outcome() == gate.WouldDeny {
			metrics.Decisions.WithLabelValues(string(f.Rule), string(gate.WouldDeny), dryRun).Inc()
		}
	}
}

// record logs each decision and leaves an Event for it, unless the request is a dry run.
func (r request) record(ctx context.Context, obj client.Object, verdict gate.Verdict) {
	if r.isDryRun() {
		return
	}
	for _, f := range firstOfEach(verdict, eventReason) {
		log.FromContext(ctx).Info("Rule fired", "rule", f.Rule, "action", f.Action, "outcome", f.Outcome(), "message", f.Message)
		const longestNote = 1024
		r.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, eventReason(f), string(f.Rule), "%s", text.Truncate(f.String(), longestNote-len("...")))
	}
}

// keep counts a verdict for the command "report", unless the request is a dry run. update is as in report.Decision.
func (r request) keep(kind *guard.Kind, obj client.Object, verdict gate.Verdict, update string) {
	if r.isDryRun() {
		return
	}
	for _, f := range firstOfEach(verdict, gate.Finding.Outcome) {
		if f.Outcome() != "" {
			r.Report.Add(report.Decision{Finding: f, Kind: kind.GVK.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), Update: update}, r.env.Now)
		}
	}
}

// admittedUpdate names an update by the generation that it makes, which only one update can. It is empty if there is none.
func admittedUpdate(old, updated client.Object, verdict gate.Verdict) string {
	if !verdict.Allowed() || old == nil || old.GetGeneration() == updated.GetGeneration() {
		return ""
	}
	return fmt.Sprint(old.GetUID(), "/", updated.GetGeneration())
}

// firstOfEach returns the first finding of each rule and sort.
func firstOfEach[S comparable](verdict gate.Verdict, sort func(gate.Finding) S) (firsts []gate.Finding) {
	for _, f := range verdict.Findings {
		if !slices.ContainsFunc(firsts, func(first gate.Finding) bool { return first.Rule == f.Rule && sort(first) == sort(f) }) {
			firsts = append(firsts, f)
		}
	}
	return firsts
}

// auditAnnotations lists rules by action. The API server puts the webhook's name before each key.
func auditAnnotations(verdict gate.Verdict) map[string]string {
	rules := map[string][]string{}
	add := func(key string, f gate.Finding) {
		if !slices.Contains(rules[key], string(f.Rule)) {
			rules[key] = append(rules[key], string(f.Rule))
		}
	}
	for _, f := range verdict.Findings {
		if add(string(f.Action), f); f.Outcome() == gate.WouldDeny {
			add(string(gate.WouldDeny), f)
		}
	}
	annotations := map[string]string{}
	for key, ids := range rules {
		annotations[key] = strings.Join(ids, ",")
	}
	return annotations
}
