package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/ci"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/version"
)

// print takes the results of run, and returns the error that gives the command its exit code.
func (c *preflightCommand) print(outcome *preflightOutcome, failure error) error {
	if write := ci.Formats[c.format]; write != nil {
		return c.printForCI(write, c.report(outcome, failure), failure, errorFor(cmp.Or(outcome, &preflightOutcome{}).Verdict))
	}
	if c.printNotes(c.notes); failure != nil {
		return failure
	}
	parts := slices.Sorted(maps.Keys(outcome.unread))
	for _, part := range parts {
		if kind := part.Kind(); kind.Kind != "" && apierrors.IsForbidden(outcome.unread[part]) {
			outcome.Gaps = append(outcome.Gaps, gate.Gap{Group: kind.Group, Kind: kind.Kind, Reason: string(plan.NotListable), Count: 1})
		}
	}
	if c.asJSON {
		return cmp.Or(printJSON(c.options, resultOf(outcome.Verdict)), errorFor(outcome.Verdict))
	}
	// Several rules may lack the same part, which is listed once.
	outcome.Findings = slices.DeleteFunc(outcome.Findings, func(f gate.Finding) bool {
		return slices.ContainsFunc(parts, func(part inventory.Part) bool {
			return f.Message == gate.NotChecked(string(part), outcome.unread[part]).Message
		})
	})
	c.printFindings(fmt.Sprintf("Upgrade to Kubernetes 1.%d", outcome.to), outcome.Verdict, outcome.positions())
	if len(parts) > 0 {
		fmt.Fprintln(c.Out, "Not checked:")
	}
	for _, part := range parts {
		fmt.Fprintf(c.Out, "  %s: %s\n", part, text.Cause(outcome.unread[part]))
	}
	return errorFor(outcome.Verdict)
}

// positions has one for each finding. It is zero for an object that is in no file.
func (o *preflightOutcome) positions() []files.Position {
	byKey := map[string]files.Object{}
	for _, obj := range o.objects {
		byKey[inventory.Ref{Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}.Key()] = obj
	}
	positions := make([]files.Position, len(o.Findings))
	for i, f := range o.Findings {
		positions[i] = byKey[f.Object].At(f.Field)
	}
	return positions
}

func (c *preflightCommand) report(outcome *preflightOutcome, failure error) ci.Report {
	report := ci.Report{Version: version.Get(), Notes: c.notes, Errors: faultsIn(failure), Descriptions: map[v1alpha1.RuleID]string{}}
	for _, rule := range shoot.Kind.Rules {
		if rule.Class == gate.Preflight {
			report.Descriptions[rule.ID] = rule.Description
		}
	}
	if failure != nil {
		return report
	}
	result := ci.Result{Kind: "Upgrade", Name: fmt.Sprintf("1.%d", outcome.to), WayOut: outcome.WayOut}
	for i, at := range outcome.positions() {
		result.Findings = append(result.Findings, ci.Finding{Finding: outcome.Findings[i], At: at})
	}
	report.Results = []ci.Result{result}
	return report
}
