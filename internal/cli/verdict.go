package cli

import (
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
)

type checkResult struct {
	Allowed  bool           `json:"allowed"`
	Findings []gate.Finding `json:"findings"`
	Skipped  []gate.Gap     `json:"skipped"`
}

// resultOf has lists that are empty rather than null, so that scripts can range over them.
func resultOf(verdict gate.Verdict) checkResult {
	result := checkResult{Allowed: verdict.Allowed(), Findings: []gate.Finding{}, Skipped: append([]gate.Gap{}, verdict.Gaps...)}
	for _, f := range verdict.Findings {
		f.Codes = append([]gardencorev1beta1.ErrorCode{}, f.Codes...)
		result.Findings = append(result.Findings, f)
	}
	return result
}

func (o *options) printVerdict(kind string, obj metav1.Object, verdict gate.Verdict) error {
	for _, note := range gapNotes(verdict.Gaps) {
		o.notef("%s", note)
	}
	o.printFindings(subjectOf(kind, obj), verdict, nil)
	return errorFor(verdict)
}

func subjectOf(kind string, obj metav1.Object) string {
	return fmt.Sprintf("%s %q", kind, obj.GetNamespace()+"/"+obj.GetName())
}

// printFindings takes a position for each finding, or none.
func (o *options) printFindings(subject string, verdict gate.Verdict, positions []files.Position) {
	outcome := map[bool]string{true: "allowed", false: "denied"}[verdict.Allowed()]
	fmt.Fprintf(o.Out, "%s: %s\n", subject, outcome)
	for _, action := range []gate.Action{gate.Deny, gate.Warn, gate.Audit} {
		for i, f := range verdict.Findings {
			if f.Action != action {
				continue
			}
			if fmt.Fprintf(o.Out, "  %-5s %s\n", action, f); positions != nil && positions[i].File != "" {
				fmt.Fprintf(o.Out, "        in %s\n", positions[i])
			}
		}
	}
	if !verdict.Allowed() {
		fmt.Fprintln(o.Out, verdict.WayOut)
	}
}

// errorFor gives a command the exit code of a verdict.
func errorFor(verdict gate.Verdict) error {
	if verdict.Allowed() {
		return nil
	}
	return errNegative
}
