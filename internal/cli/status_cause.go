package cli

import (
	"fmt"
	"strings"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cause"
	"github.com/healthgate/healthgate/internal/text"
)

// mostCauses is how many are shown as text. With more, they tend to be the same.
const mostCauses = 5

func (c *statusCommand) printCauses(row statusRow) {
	for _, found := range row.Causes[:min(len(row.Causes), mostCauses)] {
		heading := fmt.Sprintf("Cause: %s %q", text.Word(found.Kind), found.Name)
		if isItself := found.Kind == row.Kind && found.Name == row.Name; found.State == health.Progressing && !isItself {
			heading = fmt.Sprintf("Waiting for: %s %q", text.Word(found.Kind), found.Name)
		}
		if found.Namespace != "" {
			heading += fmt.Sprintf(" in namespace %q", found.Namespace)
		}
		if found.InShoot {
			heading += ", in the shoot"
		}
		details := c.detailsOf(found)
		if row.Seed != "" && row.ControlPlane != "" {
			details.detail("Next", fmt.Sprintf("on seed %q, run: kubectl healthgate status -n %s", row.Seed, text.ShellQuote(row.ControlPlane)))
		}
		c.printSection(heading, details)
	}
	if more := len(row.Causes) - mostCauses; more > 0 {
		fmt.Fprintf(c.Out, "\n-o json has the causes of %d more.\n", more)
	}
}

func (o *options) detailsOf(found cause.Cause) *table {
	t, pod := newTable(), found.Pod
	if pod == nil {
		t.detail("Reason", found.Message)
	} else {
		name := pod.Name
		if pod.Alike > 0 {
			name += fmt.Sprintf(" (and %d more with this reason)", pod.Alike)
		}
		t.detail("Pod", name)
		t.detail("Container", pod.Container)
		t.detail("Image", pod.Image)
		t.detail("Reason", reasonOf(pod))
		t.detail("Message", pod.Message)
	}
	if e := found.Event; e != nil {
		when := o.ago(e.At)
		if e.Count > 1 {
			when = fmt.Sprintf("%d times, last %s", e.Count, when)
		}
		t.detail("Event", fmt.Sprintf("%s %s on %s (%s): %s", e.Type, e.Reason, e.Object, when, e.Message))
	} else if len(found.Unread) == 0 {
		t.detail("Event", "none")
	}
	t.detail("Not known", strings.Join(found.Unread, "; "))
	if pod != nil && pod.Restarts > 0 {
		logs := fmt.Sprintf("kubectl logs %s -c %s -n %s --previous", text.ShellQuote(pod.Name), text.ShellQuote(pod.Container), text.ShellQuote(found.Namespace))
		if found.InShoot {
			logs = "with the shoot's kubeconfig: " + logs
		}
		t.detail("Logs", logs)
	}
	return t
}

// reasonOf is as in "CrashLoopBackOff, exit code 137 (OOMKilled), 5 restarts".
func reasonOf(pod *cause.Pod) string {
	reason := pod.Reason
	if pod.ExitCode != nil {
		reason += fmt.Sprintf(", exit code %d", *pod.ExitCode)
	}
	// The kubelet's word for any other code than 0 adds nothing.
	if pod.ExitReason != "" && pod.ExitReason != "Error" {
		reason += " (" + pod.ExitReason + ")"
	}
	if pod.Restarts > 0 {
		reason += fmt.Sprintf(", %d %s", pod.Restarts, text.Plural(int(pod.Restarts), "restart", "restarts"))
	}
	return reason
}

// causeInBrief fits a cause into one cell.
func causeInBrief(found cause.Cause) string {
	switch pod := found.Pod; {
	case pod != nil && pod.Container != "":
		return fmt.Sprintf("%s (pod %q, container %q)", reasonOf(pod), pod.Name, pod.Container)
	case pod != nil:
		return fmt.Sprintf("%s (pod %q)", reasonOf(pod), pod.Name)
	default:
		return found.Message
	}
}
