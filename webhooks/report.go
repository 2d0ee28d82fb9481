package webhooks

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/gate"
)

var eventReasons = map[gate.Action]string{gate.Deny: "RolloutDenied", gate.Warn: "RolloutWarned", gate.Audit: "RolloutAudited"}

// report counts a verdict, and unless it is a dry run, logs it and leaves an Event for each rule and action.
func (r review) report(ctx context.Context, obj client.Object, verdict gate.Verdict) {
	dryRun := ptr.Deref(r.DryRun, false)
	reviews.WithLabelValues(r.Kind.Kind, strconv.FormatBool(verdict.Allowed()), strconv.FormatBool(dryRun)).Inc()

	for i, f := range verdict.Findings {
		if f.Unchecked {
			incomplete.WithLabelValues(string(f.Rule)).Inc()
		}
		if slices.ContainsFunc(verdict.Findings[:i], func(earlier gate.Finding) bool { return earlier.Rule == f.Rule && earlier.Action == f.Action }) {
			continue
		}
		decisions.WithLabelValues(string(f.Rule), string(f.Action), strconv.FormatBool(dryRun)).Inc()
		if dryRun {
			continue
		}
		log.FromContext(ctx).Info("Rule fired", "rule", f.Rule, "action", f.Action, "message", f.Message)
		const longestNote = 1024
		r.recorder.Eventf(obj, nil, corev1.EventTypeWarning, eventReasons[f.Action], string(f.Rule), "%s", truncate(f.String(), longestNote))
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

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}
