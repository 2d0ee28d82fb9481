package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/text"
)

func (c *reportCommand) print(result reportResult) {
	scope := "all namespaces"
	if result.Namespace != "" {
		scope = fmt.Sprintf("the namespace %q", result.Namespace)
	}
	if result.Name != "" {
		scope += fmt.Sprintf(", for %s %q,", result.Kind, result.Name)
	} else if result.Kind != "" {
		scope += fmt.Sprintf(", for %ss,", result.Kind)
	}
	fmt.Fprintf(c.Out, "In %s since %s (%s ago). The policy's mode is now %q.\n", scope, result.Since.Format(time.RFC3339), c.age(result.Since), result.Mode)
	switch {
	case !result.cutShort:
		fmt.Fprintf(c.Out, "The record reaches back to %s.\n", result.RecordSince.Format(time.RFC3339))
	case result.Restarted:
		fmt.Fprintln(c.Out, "The record reaches no further back, because an earlier one was garbled.")
	default:
		fmt.Fprintln(c.Out, "The record reaches no further back.")
	}
	if result.Unnamed > 0 {
		counted := "They count for their rules."
		if result.Kind != "" {
			counted = "They are left out here, and some may belong here."
		} else if result.Namespace != "" {
			counted = "They are left out here, and some may be of this namespace."
		}
		fmt.Fprintf(c.Out, "The record was full, and has lost the objects of %d %s. %s\n", result.Unnamed, text.Plural(result.Unnamed, "decision", "decisions"), counted)
	}

	if len(result.Rules) == 0 {
		fmt.Fprintln(c.Out, "\nNothing on record was denied, would have been denied, or was overridden.")
		if result.elsewhere {
			fmt.Fprintln(c.Out, "Other namespaces have decisions. To see them, add -A.")
		}
		return
	}
	rules := newTable("RULE", "DENIED", "WOULD DENY", "OVERRIDDEN", "OBJECTS")
	for _, r := range result.Rules {
		rules.add(string(r.Rule), strconv.Itoa(r.Denied), strconv.Itoa(r.WouldDeny), strconv.Itoa(r.Overridden), strconv.Itoa(r.Objects))
	}
	fmt.Fprintln(c.Out)
	rules.print(c.Out, c.painter())
	if len(result.Objects) > 0 {
		fmt.Fprintln(c.Out)
		c.printObjects(result.Objects)
	}
}

func (c *reportCommand) printObjects(rows []reportRow) {
	objects := newTable("RULE", "OUTCOME", "NAMESPACE", "OBJECT", "COUNT", "LAST", "WHY")
	for _, row := range rows {
		outcome, why := string(row.Outcome), row.Message
		switch {
		case row.Outcome == gate.Overridden:
			why = row.SparedBy
		case row.Outcome == gate.WouldDeny && row.SparedBy != gate.BySpecMode:
			// Setting the policy's mode to "enforce" does not change these.
			outcome += " (" + row.SparedBy + ")"
		}
		objects.add(string(row.Rule), outcome, row.Namespace, row.Kind+"/"+row.Name, strconv.Itoa(row.Count), c.age(row.Last), why)
	}
	objects.print(c.Out, c.painter())
}
