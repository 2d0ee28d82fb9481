package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/ci"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/version"
)

// print takes the results of check, and returns the error that gives the command its exit code.
func (c *checkCommand) print(outcome *checkOutcome, failure error) error {
	if failure != nil {
		outcome = &checkOutcome{}
	}
	all := outcome.combined()
	if !c.asJSON {
		for _, note := range gapNotes(all.Gaps) {
			c.notef("%s", note)
		}
	}
	if write := ci.Formats[c.format]; write != nil {
		return c.printForCI(write, c.report(outcome, failure), failure, errorFor(all))
	}
	switch c.printNotes(c.notes); {
	case failure != nil:
		return failure
	case c.asJSON:
		return cmp.Or(printJSON(c.options, outcome.asJSON(all)), errorFor(all))
	}
	for _, r := range outcome.results {
		c.printFindings(subjectOf(r.kind.GVK.Kind, r.obj), r.Verdict, r.positions)
	}
	if outcome.several {
		fmt.Fprintln(c.Out, outcome.summary(len(c.base) > 0))
	}
	return errorFor(all)
}

// printForCI returns the error that gives the command its exit code: why it has failed, or else its verdict's.
func (o *options) printForCI(write func(io.Writer, ci.Report) error, report ci.Report, failure, verdict error) error {
	// GitHub's runner searches standard error for commands too, so no text from a file may go there.
	if o.format != "github" {
		o.printNotes(report.Notes)
	} else if failure != nil {
		failure = errors.New("the check could not be done; see the annotations")
	}
	return cmp.Or(write(o.Out, report), failure, verdict)
}

// combined returns one verdict. Unless that is of the one object in the files, each message names its own.
func (o *checkOutcome) combined() (all gate.Verdict) {
	for _, r := range o.results {
		name := text.Shorten(r.obj.GetName())
		if o.several {
			name = text.Shorten(guard.NameOf(r.obj))
		}
		for _, f := range r.Findings {
			if o.several || len(o.results) > 1 || r.file.Unstructured == nil {
				f.Message = fmt.Sprintf("%s %q: %s", r.kind.GVK.Kind, name, f.Message)
			}
			all.Findings = append(all.Findings, f)
		}
		all.Gaps = append(all.Gaps, r.Gaps...)
	}
	return all
}

func (o *checkOutcome) summary(hasBase bool) string {
	denied := len(slices.DeleteFunc(slices.Clone(o.results), checked.Allowed))
	summary := fmt.Sprintf("%d denied, %d allowed", denied, len(o.results)-denied)
	if hasBase {
		summary += fmt.Sprintf(", %d unchanged", o.unchanged)
	}
	return summary
}

type checkJSON struct {
	checkResult
	// Objects is left out for the update of one object.
	Objects []objectJSON `json:"objects,omitzero"`
}

type objectJSON struct {
	Kind      string        `json:"kind"`
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Allowed   bool          `json:"allowed"`
	Findings  []findingJSON `json:"findings"`
}

type findingJSON struct {
	gate.Finding
	File string `json:"file"`
	Line int    `json:"line"`
}

func (o *checkOutcome) asJSON(all gate.Verdict) checkJSON {
	result := checkJSON{checkResult: resultOf(all)}
	if !o.several {
		return result
	}
	result.Objects = []objectJSON{}
	for _, r := range o.results {
		object := objectJSON{r.kind.GVK.Kind, r.obj.GetNamespace(), r.obj.GetName(), r.Allowed(), []findingJSON{}}
		for i, f := range resultOf(r.Verdict).Findings {
			object.Findings = append(object.Findings, findingJSON{f, r.positions[i].File, r.positions[i].Line})
		}
		result.Objects = append(result.Objects, object)
	}
	return result
}

func (c *checkCommand) report(outcome *checkOutcome, failure error) ci.Report {
	report := ci.Report{Version: version.Get(), Notes: c.notes, Errors: faultsIn(failure), Descriptions: map[v1alpha1.RuleID]string{
		serverDryRun: "The API server refuses the update in a dry run, or warns of it",
	}}
	for _, kind := range registry.Guarded {
		for _, rule := range kind.Rules {
			// An ID may be that of a rule for each kind.
			if known := report.Descriptions[rule.ID]; known != "" && known != rule.Description {
				rule.Description = known + ". For a " + kind.GVK.Kind + ": " + rule.Description
			}
			report.Descriptions[rule.ID] = rule.Description
		}
	}
	for _, r := range outcome.results {
		result := ci.Result{Kind: r.kind.GVK.Kind, Namespace: r.obj.GetNamespace(), Name: r.obj.GetName(), At: r.at(""), WayOut: r.WayOut}
		for i, f := range r.Findings {
			result.Findings = append(result.Findings, ci.Finding{Finding: f, At: r.positions[i]})
		}
		report.Results = append(report.Results, result)
	}
	return report
}

// faultsIn takes joined errors apart, and gives each its position if it has one.
func faultsIn(err error) (faults []*files.Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			faults = append(faults, faultsIn(part)...)
		}
	} else if fault, ok := errors.AsType[*files.Error](err); ok {
		faults = append(faults, fault)
	} else if err != nil {
		faults = append(faults, &files.Error{Problem: err.Error()})
	}
	return faults
}
