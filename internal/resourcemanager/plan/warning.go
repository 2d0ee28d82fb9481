package plan

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/text"
)

// Warning is one that the API server has given in a dry run. It holds none of the object's values.
type Warning struct {
	Field, Reason string
	// PodSecurity is the level that the pods violate, if that is what the warning is about.
	PodSecurity string
}

func (w Warning) String() string { return Refusal{Field: w.Field, Reason: w.Reason}.String() }

// NewWarnings returns those of a dry run that the stored payload does not cause too. Its first call for an object may
// send another dry run.
func (p *Plan) NewWarnings(ctx context.Context, d DryRun) []Warning {
	if len(d.warnings) == 0 {
		return nil
	}
	return d.newWarnings.Get(func() []Warning {
		stored := p.Before.Find(d.Ref())
		if stored == nil || !resourcemanager.Reconciles(stored) || p.MovesTarget() {
			return d.warnings
		}
		request := p.StoredRequest(stored, nil)
		if request == nil {
			return d.warnings
		}
		// An update that changes nothing gets few warnings. A creation gets them all, before it fails on the taken name.
		texts, _ := p.target.DryRun(ctx, request, true)
		old := warningsIn(texts, stored.GroupVersionKind())
		return slices.DeleteFunc(slices.Clone(d.warnings), func(w Warning) bool { return slices.ContainsFunc(old, w.isLike) })
	})
}

var index = regexp.MustCompile(`\[\d+\]`)

// isLike overlooks indexes, which shift when a list gets an entry.
func (w Warning) isLike(other Warning) bool {
	return w.Reason == other.Reason && index.ReplaceAllString(w.Field, "") == index.ReplaceAllString(other.Field, "")
}

// warningsIn puts the API server's texts into words that are known to be fixed, for the reason that explain gives.
func warningsIn(texts []string, gvk schema.GroupVersionKind) (warnings []Warning) {
	const most = 100
	for _, said := range texts {
		for _, w := range reword(said, gvk) {
			if len(warnings) < most && !slices.Contains(warnings, w) {
				warnings = append(warnings, w)
			}
		}
	}
	return warnings
}

var (
	unknownField  = whole(`unknown field "([^"]+)"`)
	deprecatedAPI = whole(`(\S+ \w+) is deprecated((?: in v1\.\d+\+)?(?:, unavailable in v1\.\d+\+)?(?:; use [\w./-]+ \w+)?)`)
	podSecurity   = starting(`would violate PodSecurity "(baseline|restricted):[\w.]+": (.*)`)
	byPolicy      = starting(`Validation failed for ValidatingAdmissionPolicy ('[\w.-]+') `)
	aboutField    = starting(`((?:spec|metadata|scheduling|allowedTopologies)(?:\.\w+|\[[\w./-]+\])+):? (.*)`)

	// afterName is the part of an unknown field that may be a value, as in "value:secret" without its space.
	afterName = regexp.MustCompile(`(?s)[^\w.\[\]/-].*`)
	// notTheAuthors are unknown fields that the resource manager's labels or Go's types bring in.
	notTheAuthors = whole(`spec\.(template|volumeClaimTemplates\[\d+\])\.metadata(\.labels)?|.*\.creationTimestamp|status(\..*)?`)
	// aboutTheClient comes with every request.
	aboutTheClient = starting(`Use tokens from the TokenRequest API`)
)

func reword(said string, gvk schema.GroupVersionKind) []Warning {
	if match := unknownField.FindStringSubmatch(said); match != nil {
		if notTheAuthors.MatchString(match[1]) {
			return nil
		}
		return []Warning{{Field: text.Shorten(afterName.ReplaceAllString(match[1], "")), Reason: "is an unknown field, which is dropped"}}
	}
	if match := deprecatedAPI.FindStringSubmatch(said); match != nil && match[1] == gvk.GroupVersion().String()+" "+gvk.Kind {
		return []Warning{{Field: "apiVersion", Reason: "is deprecated" + text.Shorten(match[2])}}
	}
	if match := podSecurity.FindStringSubmatch(said); match != nil {
		return violations(match[1], match[2])
	}
	if match := byPolicy.FindStringSubmatch(said); match != nil {
		return []Warning{{Reason: "it fails the admission policy " + text.Shorten(match[1])}}
	}
	if aboutTheClient.MatchString(said) {
		return nil
	}
	var w Warning
	if match := aboutField.FindStringSubmatch(said); match != nil {
		w.Field, said = text.Shorten(match[1]), match[2]
	}
	w.Reason = "gets a warning whose text may hold a value"
	for _, known := range knownWarnings {
		if match := known.pattern.FindStringSubmatchIndex(said); match != nil {
			w.Reason = text.Shorten(string(known.pattern.ExpandString(nil, known.words, said, match)))
			break
		}
	}
	if w.Field == "" {
		w.Reason = "it " + w.Reason
	}
	return []Warning{w}
}

// knownWarnings match what follows the field, if one is named. The first that matches counts.
var knownWarnings = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{starting(`(?:deprecated in v1\.\d+, )?non-functional in (v1\.\d+)`), "has had no effect since $1"},
	{starting(`deprecated (?:in|since) (v1\.\d+)`), "is deprecated since $1"},
	{starting(`(?:\S+ )?(?:is )?deprecated (?:in|since) (v1\.\d+)`), "uses what is deprecated since $1"},
	{starting(`annotation "?((?:[a-z.]+\.)?kubernetes\.io/[\w.-]+)"? is deprecated`), "has the deprecated annotation $1"},
	{starting(`(\S+ |The Recycle reclaim policy )?is deprecated|deprecated`), "is deprecated, or has a deprecated value"},
	{starting(`use "[^"]*" instead`), "uses a deprecated label"},
	{starting(`is ignored (for headless services|when spec\.type is)`), "is ignored in this type of Service"},
	{starting(`hides previous definition`), "hides an earlier variable of the same name"},
	{starting(`duplicate (port|name|ip)\b`), "is a duplicate"},
	{starting(`(overlapping|dangerously ambiguous) port definition`), "overlaps with another port"},
	{starting(`hostIP set without hostPort`), "has a hostIP without a hostPort"},
	{starting(`fractional byte value`), "is no whole number of bytes"},
	{starting(`a null labelSelector`), "is missing, and so matches no pod"},
	{starting(`invalid empty name`), "is empty"},
	{starting(`must be >= 0|a negative value`), "should not be negative"},
	{starting(`this is used in (Pod names|the Pod's hostname)`), "should be a DNS label, since pods are named after it"},
	{starting(`non-standard (IP|CIDR)|IPv6 (address|CIDR)|CIDR value \S+ is ambiguous`), "is not in canonical form"},
	{starting(`volume "[^"]*" \(.*\): overlapping paths`), "has a volume with overlapping paths"},
	{starting(`volume "[^"]*" \(Projected\) has no sources`), "has a projected volume without sources"},
	{starting(`unrecognized format`), "has a schema with a format that is not known"},
	{starting(`tls: `), "has a certificate and key that do not parse, or do not match"},
}

var (
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	bracketed = regexp.MustCompile(` \([^)]*\)`)
	// podSecurityChecks are Pod Security's names for what is wrong. The details in brackets quote the pod.
	podSecurityChecks = whole(`allowPrivilegeEscalation != false|forbidden (AppArmor profiles?|sysctls)|(non-default|unrestricted) capabilities|` +
		`host namespaces|hostPath volumes|hostPort|hostProcess|privileged|probe or lifecycle host|procMount|restricted volume types|` +
		`runAsNonRoot != true|runAsUser=0|seLinuxOptions|seccompProfile`)
)

// violations makes one warning of each check that fails, so that a new one shows among old ones.
func violations(level, details string) (warnings []Warning) {
	for check := range strings.SplitSeq(bracketed.ReplaceAllString(quoted.ReplaceAllString(details, ""), ""), ", ") {
		w := Warning{PodSecurity: level, Reason: "its pods violate the Pod Security level " + level}
		if podSecurityChecks.MatchString(check) {
			w.Reason += " (" + check + ")"
		}
		warnings = append(warnings, w)
	}
	return warnings
}
