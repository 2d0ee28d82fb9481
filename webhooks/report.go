package webhooks

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/text"
)

var eventReasons = map[gate.Action]string{gate.Deny: "RolloutDenied", gate.Warn: "RolloutWarned", gate.Audit: "RolloutAudited"}

// startCounters starts the series that alerts watch at 0, since Prometheus sees no increase in one that appears with the
// value 1.
func startCounters() {
	for _, rule := range registry.RuleIDs() {
		metrics.IncompleteChecks.WithLabelValues(string(rule))
		metrics.Decisions.WithLabelValues(string(rule), string(gate.Deny), "false")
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
	for _, f := range decisions(verdict) {
		metrics.Decisions.WithLabelValues(string(f.Rule), string(f.Action), dryRun).Inc()
	}
}

// record logs each decision and leaves an Event for it, unless the request is a dry run.
func (r request) record(ctx context.Context, obj client.Object, verdict gate.Verdict) {
	if r.isDryRun() {
		return
	}
	for _, f := range decisions(verdict) {
		log.FromContext(ctx).Info("Rule fired", "rule", f.Rule, "action", f.Action, "message", f.Message)
		const longestNote = 1024
		r.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, eventReasons[f.Action], string(f.Rule), "%s", text.Truncate(f.String(), longestNote-len("...")))
	}
}

// decisions returns the first finding of each rule and action.
func decisions(verdict gate.Verdict) (firsts []gate.Finding) {
	for _, f := range verdict.Findings {
		if !slices.ContainsFunc(firsts, func(first gate.Finding) bool { return first.Rule == f.Rule && first.Action == f.Action }) {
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
		if add(string(f.Action), f); f.WouldDeny && f.Action != gate.Deny {
			add("would-deny", f)
		}
	}
	annotations := map[string]string{}
	for key, ids := range rules {
		annotations[key] = strings.Join(ids, ",")
	}
	return annotations
}
