package retry

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/registry"
)

// denial is one finding of the rule known-bad-release, as a Shoot's lastErrors quote it.
type denial struct {
	release string
	// blockedFor is the reason of the block that denied, if one did.
	blockedFor string
	capped     bool
}

const knownBadRelease = "known-bad-release"

var (
	denied   = v1alpha1.GroupVersion.Group + `" denied the request: `
	findings = regexp.MustCompile(`(?m)(?:^|` + regexp.QuoteMeta(denied) + `)([a-z-]+): (.*)$`)
	named    = regexp.MustCompile(`\(release ([\w.-]+|"")\), which (?:an operator has blocked(?: for all seeds)?: ("(?:[^"\\]|\\.)*")|(is not proven yet))?`)
	ruleIDs  = registry.RuleIDs()
)

// denialsOf returns the denials on which the Shoot has failed for good. There are none if it has any other error, since a
// retry would only meet that again.
func denialsOf(shoot *gardencorev1beta1.Shoot) (all []denial) {
	op := shoot.Status.LastOperation
	if op == nil || op.State != gardencorev1beta1.LastOperationStateFailed || shoot.Status.ObservedGeneration != shoot.Generation || shoot.DeletionTimestamp != nil {
		return nil
	}
	for _, e := range shoot.Status.LastErrors {
		found := denialsIn(e.Description)
		if len(found) == 0 || len(e.Codes) > 0 {
			return nil
		}
		all = append(all, found...)
	}
	return all
}

// denialsIn returns none if another of healthgate's rules has denied too.
func denialsIn(description string) (found []denial) {
	if !strings.Contains(description, denied) {
		return nil
	}
	for _, finding := range findings.FindAllStringSubmatch(description, -1) {
		switch rule, parts := finding[1], named.FindStringSubmatch(finding[2]); {
		case rule != knownBadRelease && slices.Contains(ruleIDs, v1alpha1.RuleID(rule)):
			return nil
		case rule == knownBadRelease && parts != nil:
			reason, _ := strconv.Unquote(parts[2]) // It is empty unless a block has denied.
			found = append(found, denial{release: strings.Trim(parts[1], `"`), blockedFor: reason, capped: parts[3] != ""})
		}
	}
	return found
}
