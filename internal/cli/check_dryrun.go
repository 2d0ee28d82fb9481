package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

// serverDryRun stands in place of a rule's ID in what the API server says. It is no rule: neither a mode nor an override
// changes that answer.
const serverDryRun v1alpha1.RuleID = "server-dry-run"

// addDryRuns sends the update's objects, and the payload Secrets that it writes, to the API server.
func (c *checkCommand) addDryRuns(ctx context.Context, env *guard.Env, in *checkInput, results []checked) error {
	server := &dryRunner{}
	writer, err := in.conn.warningClient(server)
	if err != nil {
		return err
	}
	server.client = client.NewDryRunClient(writer)

	ofSecret := map[client.ObjectKey][]gate.Finding{}
	for i := range results {
		r := &results[i]
		// If the webhook is shown what was judged here, a denial that only it knows of counts too.
		webhookCounts := r.Allowed() && c.policy == ""
		for _, key := range secretsOf(r.obj) {
			secret, inUpdate := in.update.Find(kinds.Secret, key)
			webhookCounts = webhookCounts && !inUpdate
			if _, sent := ofSecret[key]; !sent {
				if _, written := env.Replaced[key]; written {
					ofSecret[key] = server.send(ctx, secret, false)
				}
			}
			r.Findings = append(r.Findings, ofSecret[key]...)
		}
		if r.file.Unstructured != nil {
			r.Findings = append(r.Findings, server.send(ctx, r.file, webhookCounts)...)
		}
		if slices.ContainsFunc(r.Findings, func(f gate.Finding) bool { return f.Rule == serverDryRun && f.Action == gate.Deny }) {
			r.WayOut = strings.TrimSpace(r.WayOut + "\nAn override lifts only healthgate's denials, and none of the API server's.")
		}
	}
	return ctx.Err()
}

// dryRunner sends one object at a time.
type dryRunner struct {
	client   client.Client
	warnings []string
}

// HandleWarningHeader implements rest.WarningHandler. It drops healthgate's own, which the verdict has, or which only
// say that the dry run has stored no Secret.
func (d *dryRunner) HandleWarningHeader(_ int, _, warning string) {
	rule, _, _ := strings.Cut(warning, ":")
	if !slices.Contains(registry.RuleIDs(), v1alpha1.RuleID(rule)) && !strings.HasPrefix(warning, "healthgate ") {
		d.warnings = append(d.warnings, warning)
	}
}

var deniedByHealthgate = regexp.MustCompile(`^admission webhook "[a-z-]+\.healthgate\.dev" denied the request: `)

// send returns what the API server has against an object. webhookCounts says whether a denial by healthgate's own
// webhook is among that.
func (d *dryRunner) send(ctx context.Context, obj files.Object, webhookCounts bool) (findings []gate.Finding) {
	d.warnings = nil
	err := applyDry(ctx, d.client, obj.Unstructured)
	add := func(action gate.Action, field, format, quoted string) {
		const most, longest = 10, 1024
		f := gate.Finding{Rule: serverDryRun, Action: action, Object: obj.GetKind() + "/" + guard.NameOf(obj), Field: field,
			Message: fmt.Sprintf(format, fmt.Sprintf("%s %q", obj.GetKind(), obj.GetName()), strings.TrimSuffix(text.Truncate(text.OneLine(quoted), longest), "."))}
		if len(findings) < most {
			findings = append(findings, f)
		} else if len(findings) == most {
			f.Field, f.Message = "", "and more."
			findings = append(findings, f)
		}
	}

	// An answer about a Secret may quote its payload.
	isSecret := kindOf(obj) == kinds.Secret
	switch refusals := plan.RefusalsIn(err, kindOf(obj)); {
	case err == nil:
	case deniedByHealthgate.MatchString(err.Error()):
		if webhookCounts {
			add(gate.Deny, "", "the cluster's healthgate would deny %s: %s.", deniedByHealthgate.ReplaceAllString(err.Error(), ""))
		}
	case isProof(err, refusals):
		for _, reason := range reasonsIn(err, refusals, isSecret) {
			add(gate.Deny, reason.Field, "the API server would refuse %s: %s.", reason.Reason)
		}
	case isSecret && len(refusals) > 0:
		add(gate.Warn, "", "the dry run of %s proves nothing: %s.", refusals[0].String())
	case isSecret:
		add(gate.Warn, "", "the dry run of %s proves nothing: %s.", text.Cause(err))
	default:
		add(gate.Warn, "", "the dry run of %s proves nothing: %s.", err.Error())
	}
	for _, warning := range d.warnings {
		if isSecret && !strings.HasPrefix(warning, "unknown field ") {
			warning = `"kubectl apply --dry-run=server" shows the text`
		}
		add(gate.Warn, "", "the API server warns of %s: %s.", warning)
	}
	return findings
}

// invalidAs403 matches the field errors that Gardener's ShootMutator gives to anyone, and captures the first field.
var invalidAs403 = regexp.MustCompile(`^\S+ "[^"]*" is forbidden: \[?(spec\.\S+): Invalid value`)

// isProof reports whether the real write would fail too. Any other 403, or the answer of a webhook or policy, may
// depend on who asks, and the one who applies the update is often someone else.
func isProof(err error, refusals []plan.Refusal) bool {
	if len(refusals) > 0 {
		return !refusals[0].ByAdmission
	}
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsForbidden(err) && invalidAs403.MatchString(err.Error())
}

// reasonsIn returns the API server's own words, or for a Secret those without a value.
func reasonsIn(err error, refusals []plan.Refusal, isSecret bool) (reasons []plan.Refusal) {
	status, _ := errors.AsType[*apierrors.StatusError](err)
	switch details := status.ErrStatus.Details; {
	case isSecret && len(refusals) > 0:
		for _, r := range refusals {
			if r.Immutable {
				r.Reason = "cannot be changed"
			}
			reasons = append(reasons, plan.Refusal{Field: r.Field, Reason: r.String()})
		}
	case isSecret:
		reasons = append(reasons, plan.Refusal{Reason: text.Cause(err)})
	case details != nil && len(details.Causes) > 0:
		for _, cause := range details.Causes {
			reasons = append(reasons, plan.Refusal{Field: cause.Field, Reason: cause.Field + ": " + cause.Message})
		}
	default:
		reason := plan.Refusal{Reason: err.Error()}
		if match := invalidAs403.FindStringSubmatch(reason.Reason); match != nil {
			reason.Field = match[1]
		}
		reasons = append(reasons, reason)
	}
	return reasons
}
