package webhooks

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/registry"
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

// report counts a verdict, and unless it is a dry run, logs it and leaves an Event for each rule and action.
func (r request) report(ctx context.Context, obj client.Object, verdict gate.Verdict) {
	dryRun := r.isDryRun()
	metrics.Reviews.WithLabelValues(r.Kind.Kind, strconv.FormatBool(verdict.Allowed()), strconv.FormatBool(dryRun)).Inc()

	for i, f := range verdict.Findings {
		if f.Unchecked {
			metrics.IncompleteChecks.WithLabelValues(string(f.Rule)).Inc()
		}
		if slices.ContainsFunc(verdict.Findings[:i], func(earlier gate.Finding) bool { return earlier.Rule == f.Rule && earlier.Action == f.Action }) {
			continue
		}
		metrics.Decisions.WithLabelValues(string(f.Rule), string(f.Action), strconv.FormatBool(dryRun)).Inc()
		if dryRun {
			continue
		}
		log.FromContext(ctx).Info("Rule fired", "rule", f.Rule, "action", f.Action, "message", f.Message)
		const longestNote = 1024
		r.Recorder.Eventf(obj, nil, corev1.EventTypeWarning, eventReasons[f.Action], string(f.Rule), "%s", text.Truncate(f.String(), longestNote-len("...")))
	}
}

// auditAnnotations lists rules by action. The API server puts the webhook's name before each key.
func auditAnnotations(verdict gate.Verdict) map[string]string {
	rules := map[string][]string{}
	for _, f := range verdict.Findings {
		rules[string(f.Action)] = append(rules[string(f.Action)], string(f.Rule))
		if f.WouldDeny && f.Action != gate.Deny {
			rules["would-deny"] = append(rules["would-deny"], string(f.Rule))
		}
	}
	annotations := map[string]string{}
	for key, ids := range rules {
		annotations[key] = strings.Join(slices.Compact(ids), ",")
	}
	return annotations
}
