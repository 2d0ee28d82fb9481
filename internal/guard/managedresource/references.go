package managedresource

import (
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// neededKinds are those whose references are followed.
var neededKinds = []schema.GroupKind{kinds.ConfigMap, kinds.Secret, kinds.ServiceAccount, kinds.PersistentVolumeClaim, podspec.PriorityClass}

// reference is one need of a workload's pods after the update.
type reference struct {
	user desired.Object
	need podspec.Need
	to   managedresources.Ref
	// earlierUser is the workload before the update, if it had the same need.
	earlierUser desired.Object
}

// flaw is why a pod does not get what it needs. The zero value is none.
type flaw int

const (
	nowhere flaw = iota + 1
	// misnamed is a reference by a name that no object can have.
	misnamed
	deleted
	collected
	keyMissing
)

type brokenReference struct {
	reference
	flaw flaw
	// doubt says why a missing key is no proof.
	doubt string
}

// ownUsers returns the payload's workloads whose references the update may break.
func ownUsers(u *update) (users []desired.Object) {
	d := u.Desired()
	needed := d.Changed(neededKinds...)
	for _, obj := range u.After.Objects {
		user := d.After.FromPayload(obj.Ref())
		if user.Unstructured == obj.Unstructured && podspec.IsIn(obj.Ref().GroupKind()) && (len(needed) > 0 || d.Changes(obj.Ref())) && !hasRun(d, user) {
			users = append(users, user)
		}
	}
	return users
}

// otherUsers returns the workloads outside the payload, in the namespaces where the update takes an object or a key away.
func otherUsers(ctx context.Context, u *update) (users []desired.Object, gap []gate.Finding) {
	d := u.Desired()
	// If an object cannot be read, that shows as soon as a pod needs it.
	namespaces, _ := checkEach(ctx, u, d.Changed(neededKinds...), nil, func(ref managedresources.Ref) ([]string, error) {
		if !d.Adds(ref) && takesAway(ctx, d, ref) {
			return []string{ref.Namespace}, nil
		}
		return nil, nil
	})
	if len(namespaces) == 0 {
		return nil, nil
	}
	readForProofs(ctx, u)
	slices.Sort(namespaces)
	if namespaces = slices.Compact(namespaces); slices.Contains(namespaces, "") {
		namespaces = []string{""}
	}
	name := func(string) string { return "who else uses what this update removes" }
	others, gap := checkEach(ctx, u, namespaces, name, func(namespace string) ([]desired.Workload, error) { return d.After.OtherWorkloads(ctx, namespace) })
	for _, w := range others {
		users = append(users, w.Object)
	}
	return users, gap
}

// hasRun reports whether the workload is a Job or Pod that the update does not start anew.
func hasRun(d *desired.Update, w desired.Object) bool {
	return podspec.RunsOnce(w.Ref().GroupKind()) && !startsPods(d.Before.FromPayload(w.Ref()), w)
}

// startsPods reports whether a workload is new, or has another pod spec.
func startsPods(old, updated desired.Object) bool {
	if !old.Exists() {
		return true
	}
	_, oldSpec := podspec.Template(old.Unstructured)
	_, spec := podspec.Template(updated.Unstructured)
	return !reflect.DeepEqual(oldSpec, spec)
}

// takesAway reports whether the update deletes the object or one of its keys.
func takesAway(ctx context.Context, d *desired.Update, ref managedresources.Ref) bool {
	after, err := d.After.Get(ctx, ref)
	if !after.Exists() {
		return err == nil
	}
	before := d.Before.FromPayload(ref)
	if !before.Exists() || !after.Own {
		return false
	}
	return slices.ContainsFunc(d.Before.KeysOf(before).Names, d.After.KeysOf(after).Lacks)
}

// referencesAtRisk returns those that are new, or of which the update changes the other end.
func referencesAtRisk(ctx context.Context, u *update, user desired.Object) (references []reference) {
	d, old, had := u.Desired(), user, map[podspec.Need]bool{}
	needs := podspec.Needs(podspec.Of(user.Unstructured))
	oldNeeds := needs
	if d.Changes(user.Ref()) {
		if old, oldNeeds = d.Predecessor(ctx, user), nil; old.Exists() {
			oldNeeds = podspec.Needs(podspec.Of(old.Unstructured))
		}
	}
	for _, need := range oldNeeds {
		had[need] = true
	}
	held, wasHeld := heldBy(user), heldBy(old)
	for _, need := range needs {
		r := reference{user: user, need: need, to: workload.RefOf(need, user.GetNamespace())}
		if had[need] {
			r.earlierUser = old
		}
		// Charts often name a pull Secret that does not exist, so only its removal counts.
		matters := !need.Optional || need.Pulls && d.Changes(r.to) && !d.Adds(r.to)
		if matters && slices.Contains(neededKinds, need.Kind) && !isMadeByPlatform(need) &&
			(!had[need] || d.Changes(r.to) || wasHeld[r.to] && !held[r.to]) {
			references = append(references, r)
		}
	}
	return references
}

// isMadeByPlatform reports whether Kubernetes, OpenShift or Istio creates the object by itself wherever it is needed.
func isMadeByPlatform(need podspec.Need) bool {
	return slices.Contains(map[schema.GroupKind][]string{
		kinds.ServiceAccount:  {"default"},
		kinds.ConfigMap:       {"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"},
		podspec.PriorityClass: {"system-cluster-critical", "system-node-critical"},
	}[need.Kind], need.Name)
}

// newlyBroken returns the reference if it has a flaw that it did not have before.
func newlyBroken(ctx context.Context, u *update, r reference) ([]brokenReference, error) {
	d := u.Desired()
	found, err := flawIn(ctx, d.After, r.user, r)
	if found == 0 {
		return nil, err
	}
	if r.earlierUser.Exists() {
		if earlier, _ := flawIn(ctx, d.Before, r.earlierUser, r); earlier == found {
			return nil, nil
		}
	}
	b := brokenReference{reference: r, flaw: found}
	if found == nowhere && !d.Adds(r.to) {
		b.flaw = deleted
	}
	if found == keyMissing {
		var filledIn bool
		if b.doubt, filledIn = doubtOfKey(ctx, u, r); filledIn {
			return nil, nil
		}
	}
	return []brokenReference{b}, nil
}

// flawIn leaves it to the need without a key to answer for the object itself.
func flawIn(ctx context.Context, state *desired.State, user desired.Object, r reference) (flaw, error) {
	if len(validation.IsDNS1123Subdomain(r.to.Name)) > 0 && !state.FromPayload(r.to).Exists() {
		if r.need.Key != "" {
			return 0, nil
		}
		return misnamed, nil
	}
	obj, err := state.Get(ctx, r.to)
	switch {
	case err != nil:
		return 0, err
	case r.need.Key != "":
		if obj.Exists() && state.KeysOf(obj).Lacks(r.need.Key) {
			return keyMissing, nil
		}
	case !obj.Exists():
		return nowhere, nil
	case isCollectable(obj) && !heldBy(user)[r.to]:
		if held, err := isHeld(ctx, state, r.to); held || plan.IsUnexpected(err) {
			return 0, err
		}
		return collected, nil
	}
	return 0, nil
}
