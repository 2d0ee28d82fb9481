package cli

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/text"
)

// hasOnlyBase reports whether nothing is known of the cluster but the files that were applied to it.
func (c *checkCommand) hasOnlyBase() bool { return len(c.base) > 0 && len(c.state) == 0 }

// newFaults returns the update's faults that the base lacks, and notes the others, and those that only the base has.
func (c *checkCommand) newFaults(ofBase, ofUpdate []*files.Error) (added []*files.Error) {
	var kept []*files.Error
	for _, fault := range ofUpdate {
		// Lines are not compared, since an edit above a fault moves it.
		i := slices.IndexFunc(ofBase, func(old *files.Error) bool {
			return old.Problem == fault.Problem && c.isSameFile(old.At.File, fault.At.File)
		})
		if i < 0 {
			added = append(added, fault)
			continue
		}
		ofBase = slices.Delete(ofBase, i, i+1)
		kept = append(kept, &files.Error{At: fault.At, Problem: "passed over, since it is broken in the base too: " + fault.Problem})
	}
	c.note(atMost(kept, "broken in the base too")...)
	for _, fault := range atMost(ofBase, "broken") {
		c.notef("left out of the base: %v", fault)
	}
	return added
}

// asApplied returns copies with the only status that a base implies: the resource manager has applied each payload. A
// status in a file is never written, and may be of any age.
func asApplied(base []files.Object) []files.Object {
	applied := slices.Clone(base)
	for i, obj := range base {
		applied[i].Unstructured = obj.DeepCopy()
		if delete(applied[i].Object, "status"); obj.GroupVersionKind() == kinds.ManagedResource {
			applied[i].Object["status"] = map[string]any{
				"observedGeneration": obj.GetGeneration(),
				"conditions":         []any{map[string]any{"type": string(resourcesv1alpha1.ResourcesApplied), "status": "True"}},
			}
		}
	}
	return applied
}

// withoutRulesOnStatus turns off the rules that would take a missing status or object for a fault.
func withoutRulesOnStatus(inForce *policy.Policy) *policy.Policy {
	reduced := *inForce
	reduced.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{}
	maps.Copy(reduced.Rules, inForce.Rules)
	for _, kind := range registry.Guarded {
		for _, rule := range kind.Rules {
			if rule.Class == gate.Health || rule.Class == gate.Stage {
				reduced.Rules[rule.ID] = v1alpha1.ModeOff
			}
		}
	}
	return &reduced
}

// doubtMissingSecrets corrects the findings that take a Secret for missing because it is in no file.
func doubtMissingSecrets(verdict *gate.Verdict) {
	for i, f := range verdict.Findings {
		if f.Rule != v1alpha1.RuleSecretMissing {
			continue
		}
		verdict.Findings[i].Message = fmt.Sprintf("%s is not in the files, so its content is not checked.", text.Word(f.Object))
		if f.Action == gate.Deny {
			verdict.Findings[i].Action = gate.Warn
		}
	}
}

func (in *checkInput) isInBase(obj files.Object) bool {
	if in.base == nil {
		return false
	}
	before, found := in.base.Find(kindOf(obj), client.ObjectKeyFromObject(obj))
	return found && reflect.DeepEqual(withoutServersFields(before.Unstructured), withoutServersFields(obj.Unstructured))
}

// isHiddenIn reports whether the base has the same object, and also a later copy that takes its place.
func (in *checkInput) isHiddenIn(base []files.Object, obj files.Object) bool {
	return slices.ContainsFunc(base, func(before files.Object) bool {
		last, _ := in.base.Find(kindOf(before), client.ObjectKeyFromObject(before))
		return last != before && reflect.DeepEqual(before.Object, obj.Object)
	})
}

// wayOutInFiles takes the place of the command that overrides the live object, which a check against a base never reads.
func wayOutInFiles(ctx context.Context, env *guard.Env, in *checkInput, r checked) string {
	wayOut, stored := gate.WayOutInFile(r.obj, env.Now), r.kind.New()
	isEdited := func(key client.ObjectKey) bool {
		_, written := env.Replaced[key]
		return written
	}
	if in.stored.Reader.Get(ctx, client.ObjectKeyFromObject(r.obj), stored) == nil && slices.ContainsFunc(secretsOf(stored), isEdited) {
		wayOut += " Merge that first, since its Secret is edited in place."
	}
	return wayOut
}

// noteUnreferenced names the changed Secrets that no verdict covers, such as one that gets its namespace from kustomize.
func (c *checkCommand) noteUnreferenced(env *guard.Env, in *checkInput, results []checked) {
	referenced := sets.New[client.ObjectKey]()
	for _, r := range results {
		referenced.Insert(secretsOf(r.obj)...)
	}
	var notes []*files.Error
	for _, secret := range in.secrets {
		key := client.ObjectKeyFromObject(secret)
		if _, written := env.Replaced[key]; written && !referenced.Has(key) {
			notes = append(notes, secret.Errorf("", "passed over: no ManagedResource in its namespace references Secret %q", key))
		}
	}
	c.note(atMost(notes, "not referenced")...)
}

func (in *checkInput) countUnchanged(results []checked) (count int) {
	for _, obj := range in.unchanged {
		if !slices.ContainsFunc(results, func(r checked) bool { return r.file == obj }) {
			count++
		}
	}
	return count
}

// removedFrom returns the objects of the base that the update lacks. Single files are taken as a part of a base that is
// a folder, so they remove nothing.
func (c *checkCommand) removedFrom(base []files.Object, update *files.Snapshot) (removed []files.Object) {
	isWhole := func(path string) bool { return path == files.Stdin || files.IsFolder(path) }
	if slices.ContainsFunc(c.base, files.IsFolder) && !slices.ContainsFunc(c.update, isWhole) {
		return nil
	}
	for _, obj := range base {
		if _, stays := update.Find(kindOf(obj), client.ObjectKeyFromObject(obj)); !stays {
			removed = append(removed, obj)
		}
	}
	return removed
}

// withRemovals adds warnings of what the update removes. They never deny: the webhook judges no deletion, and not
// every tool deletes an object whose file is gone.
func (c *checkCommand) withRemovals(env *guard.Env, in *checkInput, results []checked) []checked {
	warn := func(file files.Object, f gate.Finding) {
		if env.Policy.Mode == v1alpha1.ModeOff || env.Gate().ModeOf(f.Rule) == v1alpha1.ModeOff {
			return
		}
		i := slices.IndexFunc(results, func(r checked) bool { return r.file == file })
		if i < 0 {
			i, results = len(results), append(results, checked{kind: registry.Find(kindOf(file)), obj: file.Unstructured, file: file})
		}
		f.Action, f.Unproven = gate.Warn, true
		results[i].Findings = append(results[i].Findings, f)
	}
	for _, obj := range in.removed {
		name := obj.GetKind() + "/" + guard.NameOf(obj)
		switch keeps, _, _ := unstructured.NestedBool(obj.Object, "spec", "keepObjects"); {
		case obj.GroupVersionKind() == kinds.Shoot:
			warn(obj, gate.Finding{Rule: v1alpha1.RuleObjectRemoved, Object: name, Message: "this update removes the Shoot from the files. Deleting it deletes its cluster."})
		case obj.GroupVersionKind() == kinds.ManagedResource && !keeps:
			warn(obj, gate.Finding{Rule: v1alpha1.RuleObjectRemoved, Object: name,
				Message: "this update removes the ManagedResource from the files. Deleting it deletes everything that it has applied."})
		case kindOf(obj) == kinds.Secret:
			for _, user := range in.usersOf(obj) {
				warn(user, gate.Finding{Rule: v1alpha1.RuleSecretMissing, Object: name, Field: "spec.secretRefs", Message: fmt.Sprintf(
					"this update removes Secret %q from the files, but still references it. The resource manager applies nothing while it is missing.", text.Shorten(obj.GetName()))})
			}
		}
		if last := len(results) - 1; last >= 0 && results[last].file == obj {
			results[last].removedAt = files.Position{File: c.fileInUpdate(obj.At("").File)}
		}
	}
	return results
}

// usersOf returns the update's ManagedResources that reference a Secret, changed or not.
func (in *checkInput) usersOf(secret files.Object) []files.Object {
	return slices.DeleteFunc(slices.Concat(in.subjects, in.unchanged), func(obj files.Object) bool {
		var mr resourcesv1alpha1.ManagedResource
		return obj.GroupVersionKind() != kinds.ManagedResource || obj.GetNamespace() != secret.GetNamespace() ||
			kinds.Unmarshal(obj.Unstructured, &mr) != nil || !slices.Contains(mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: secret.GetName()})
	})
}
