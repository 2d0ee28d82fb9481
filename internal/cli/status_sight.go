package cli

import (
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/status"
)

// unreadIn counts the signs in one of healthgate's conditions that something could not be read. The reason has only one,
// and none if another check fails, so the message counts too.
func unreadIn(c gardencorev1beta1.Condition) int {
	signs := strings.Count(c.Message, "could not be read") + strings.Count(c.Message, "may not read")
	if c.Reason == v1alpha1.ReasonPrefix+"CouldNotCheck" {
		return max(signs, 1)
	}
	return signs
}

// compareSight returns those of the server's conditions for which it has read less than the user, and those for which
// it has read more.
func compareSight(written, computed []gardencorev1beta1.Condition) (serverCannotRead, youCannotRead []statusNode) {
	for _, theirs := range written {
		node := statusNode{Name: string(theirs.Type), State: status.StateOf(theirs), Message: theirs.Message}
		switch mine := health.FindCondition(computed, theirs.Type); {
		case mine.Type == "":
		case unreadIn(theirs) > unreadIn(mine):
			serverCannotRead = append(serverCannotRead, node)
		case unreadIn(theirs) < unreadIn(mine):
			youCannotRead = append(youCannotRead, node)
		}
	}
	return serverCannotRead, youCannotRead
}

func (c *statusCommand) printSight(row statusRow) {
	section := func(heading string, nodes []statusNode) {
		if len(nodes) == 0 {
			return
		}
		t := newTable()
		for _, node := range nodes {
			t.addIndented("  ", node.Name, string(node.State), node.Message)
		}
		c.printSection(heading, t)
	}
	section("The server cannot read all that you can, and denies nothing for what it does not see. It last wrote:", row.ServerCannotRead)
	section("You cannot read all that the server can. It last wrote:", row.YouCannotRead)
}
