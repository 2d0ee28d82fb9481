package managedresource

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/text"
)

// Only a key of the payload's own object is proof. Anything else may still come from another ManagedResource.
var referenceBroken = rule{
	ID: "reference-broken", Default: gate.Deny, Class: gate.Payload,
	Description: "A pod requires a key that the payload's own ConfigMap or Secret lacks. It warns if a pod needs an object or a named port that is removed or exists nowhere, or that the garbage collector would delete",
	Check:       checkReferenceBroken,
}

func checkReferenceBroken(ctx context.Context, u *update) []gate.Finding {
	// The payload's own workloads come first, since only they can give a proof.
	users := ownUsers(u)
	broken, unread := brokenFor(ctx, u, users)
	others, gap := otherUsers(ctx, u)
	brokenForOthers, unreadOfOthers := brokenFor(ctx, u, others)

	var findings []gate.Finding
	for _, b := range withoutThoseOnTheirWay(ctx, u, withoutThoseMadeLater(u, append(broken, brokenForOthers...))) {
		findings = append(findings, explainBroken(u, b))
	}
	for _, user := range users {
		findings = append(findings, undeclaredPorts(ctx, u, user)...)
	}
	// A pod may need one object in several ways.
	findings = slices.CompactFunc(findings, func(a, b gate.Finding) bool { return a.Message == b.Message })
	// One warning is enough for a target that does not answer.
	gaps := slices.Concat(unread, unreadOfOthers, gap)
	return append(findings, gaps[:min(len(gaps), 1)]...)
}

func brokenFor(ctx context.Context, u *update, users []desired.Object) (_ []brokenReference, gap []gate.Finding) {
	references, _ := checkEach(ctx, u, users, nil, func(user desired.Object) ([]reference, error) { return referencesAtRisk(ctx, u, user), nil })
	name := func(r reference) string { return "the references of " + describeUser(u, r.user) }
	return checkEach(ctx, u, references, name, func(r reference) ([]brokenReference, error) { return newlyBroken(ctx, u, r) })
}

func explainBroken(u *update, b brokenReference) gate.Finding {
	user, object := describeUser(u, b.user), describe(u.New, b.to)
	finding := gate.Finding{Object: objectOfFinding(u, b.user, b.to), Unproven: true}
	switch b.flaw {
	case deleted:
		finding.Message = fmt.Sprintf("%s needs %s, which this update deletes.", user, object)
	case nowhere:
		finding.Message = fmt.Sprintf("%s needs %s, which is neither in the payload nor in the target cluster.", user, object)
	case misnamed:
		finding.Message = fmt.Sprintf("%s needs a %s by a name that none can have.", user, b.to.Kind)
	case collected:
		finding.Message = fmt.Sprintf("%s needs %s, which Gardener's garbage collector would delete, because no annotation %s* holds it.", user, object, holdPrefix)
	default:
		finding.Message = fmt.Sprintf("%s requires the key %s of %s, which lacks it, so its next pods cannot start. Add the key, or make the reference optional.",
			user, quoteName(b.need.Key, validation.IsConfigMapKey), object)
		finding.Object, finding.Unproven = key(b.to), false
		if len(validation.IsConfigMapKey(b.need.Key)) == 0 {
			finding.Field = "data[" + b.need.Key + "]"
		}
		finding.Downgrade(b.doubt)
		finding.Downgrade(preexisting(u, false))
	}
	return finding
}

func undeclaredPorts(ctx context.Context, u *update, user desired.Object) (findings []gate.Finding) {
	if !u.Desired().Changes(user.Ref()) {
		return nil
	}
	ports := podspec.UndeclaredPorts(podspec.Of(user.Unstructured))
	if len(ports) == 0 {
		return nil
	}
	known := map[podspec.UndeclaredPort]bool{}
	if old := u.Desired().Predecessor(ctx, user); old.Exists() {
		for _, port := range podspec.UndeclaredPorts(podspec.Of(old.Unstructured)) {
			known[port] = true
		}
	}
	for _, port := range ports {
		if !known[port] {
			findings = append(findings, gate.Finding{Object: key(user.Ref()), Field: "ports", Unproven: true, Message: fmt.Sprintf(
				"container %q of %s has a probe or hook on the port %s, and no port of that name.",
				text.Shorten(port.Container), describe(u.New, user.Ref()), quoteName(port.Port, validation.IsValidPortName))})
		}
	}
	return findings
}
