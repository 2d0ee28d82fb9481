package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/text"
)

// judgeWithSecrets judges the update's ManagedResources, and the stored ones whose Secrets it writes. It sets
// env.Replaced.
func (c *checkCommand) judgeWithSecrets(ctx context.Context, env *guard.Env, in *checkInput, subjects []managedresource.Versions) (verdicts managedresource.Verdicts, _ error) {
	others, err := c.othersAffected(ctx, env, in, subjects)
	if err != nil {
		return nil, err
	}
	affected := slices.Concat(subjects, others)
	c.noteUnguarded(env, affected)
	together := *env
	together.Cluster = withUpdated{env.Cluster, subjects}
	for _, group := range byWrittenSecrets(env, affected) {
		verdicts = append(verdicts, managedresource.JudgeAll(ctx, &together, group, (*guard.Review).Judge)...)
	}
	for i := 0; i < len(verdicts) && c.hasOnlyBase(); i++ {
		doubtMissingSecrets(&verdicts[i].Verdict)
	}
	return verdicts, nil
}

// othersAffected returns the stored ManagedResources that are not in the update, but reference one of its Secrets. If
// the update has more than Secrets, whoever may not read those, or list ManagedResources, still gets a verdict.
func (c *checkCommand) othersAffected(ctx context.Context, env *guard.Env, in *checkInput, subjects []managedresource.Versions) (_ []managedresource.Versions, err error) {
	keys := keysOf(in.secrets)
	env.Replaced, err = replacedSecrets(ctx, env, in.stored, keys)
	if len(in.subjects) == 0 {
		if err != nil {
			return nil, err
		}
		return managedresource.Referencing(ctx, in.stored.Reader, keys...)
	}
	if err != nil {
		c.notef("an edit in place may go unchecked: %s", text.OneLine(err.Error()))
	}

	names, referenced := sets.New[string](), sets.New[client.ObjectKey]()
	for _, subject := range subjects {
		names.Insert(guard.NameOf(subject.New))
		referenced.Insert(secretsOf(subject.New)...)
	}
	// A new Secret of the update's own ManagedResource is no reason to list the others.
	keys = slices.DeleteFunc(keys, func(key client.ObjectKey) bool {
		old, written := env.Replaced[key]
		return !written || old == nil && referenced.Has(key)
	})
	others, err := managedresource.Referencing(ctx, in.stored.Reader, keys...)
	if err != nil {
		c.notef("others that share an edited Secret are not checked: %s", text.OneLine(err.Error()))
	}
	return slices.DeleteFunc(others, func(other managedresource.Versions) bool { return names.Has(guard.NameOf(other.New)) }), nil
}

// byWrittenSecrets groups the ManagedResources that share a Secret which the update writes. Within a group, the repair
// of one lifts the holds on the others.
func byWrittenSecrets(env *guard.Env, affected []managedresource.Versions) (groups [][]managedresource.Versions) {
	users := map[client.ObjectKey][]int{}
	for i, versions := range affected {
		for _, key := range secretsOf(versions.New) {
			if _, written := env.Replaced[key]; written {
				users[key] = append(users[key], i)
			}
		}
	}
	grouped := make([]bool, len(affected))
	for first := range affected {
		var group []managedresource.Versions
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			if i := queue[0]; !grouped[i] {
				grouped[i], group = true, append(group, affected[i])
				for _, key := range secretsOf(affected[i].New) {
					queue = append(queue, users[key]...)
					delete(users, key)
				}
			}
		}
		if len(group) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// withUpdated shows the update's ManagedResources as written and not yet applied, so that one may need what another
// brings.
type withUpdated struct {
	guard.Cluster
	subjects []managedresource.Versions
}

// EachManagedResource implements guard.Cluster.
func (c withUpdated) EachManagedResource(ctx context.Context, namespace string, visit func(*resourcesv1alpha1.ManagedResource)) error {
	updated := sets.New[string]()
	for _, subject := range c.subjects {
		if mr := subject.New; mr.Namespace == namespace {
			updated.Insert(mr.Name)
			visit(&resourcesv1alpha1.ManagedResource{ObjectMeta: mr.ObjectMeta, Spec: mr.Spec})
		}
	}
	return c.Cluster.EachManagedResource(ctx, namespace, func(mr *resourcesv1alpha1.ManagedResource) {
		if !updated.Has(mr.Name) {
			visit(mr)
		}
	})
}

// secretsOf returns those that a ManagedResource references, and none for any other object.
func secretsOf(obj client.Object) (keys []client.ObjectKey) {
	if mr, ok := obj.(*resourcesv1alpha1.ManagedResource); ok {
		for _, ref := range mr.Spec.SecretRefs {
			keys = append(keys, client.ObjectKey{Namespace: mr.Namespace, Name: ref.Name})
		}
	}
	return keys
}

func keysOf(objects []files.Object) []client.ObjectKey {
	keys := make([]client.ObjectKey, len(objects))
	for i, obj := range objects {
		keys[i] = client.ObjectKeyFromObject(obj)
	}
	return keys
}

// replacedSecrets returns the value for Env.Replaced. With an error it lacks the Secrets that could not be read.
func replacedSecrets(ctx context.Context, env *guard.Env, stored lookup.Cluster, keys []client.ObjectKey) (_ map[client.ObjectKey]*corev1.Secret, failure error) {
	replaced := map[client.ObjectKey]*corev1.Secret{}
	for _, key := range keys {
		old, oldErr := stored.Secret(ctx, key.Namespace, key.Name)
		updated, err := env.Cluster.Secret(ctx, key.Namespace, key.Name)
		if err := cmp.Or(oldErr, err); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("reading Secret %q: %w", key, err))
		} else if old == nil || managedresource.ChangesData(old, updated) {
			replaced[key] = old
		}
	}
	return replaced, failure
}

// noteUnguarded names the writes that get a verdict here, but none from the webhook.
func (c *checkCommand) noteUnguarded(env *guard.Env, affected []managedresource.Versions) {
	notes := map[string]bool{}
	for _, versions := range affected {
		if versions.Old == nil {
			continue
		}
		for _, ref := range versions.Old.Spec.SecretRefs {
			switch old, replaced := env.Replaced[client.ObjectKey{Namespace: versions.Old.Namespace, Name: ref.Name}]; {
			case replaced && old == nil:
				notes[fmt.Sprintf("Secret %q is referenced already and does not exist, so the webhook would not check its creation", ref.Name)] = true
			case replaced && ptr.Deref(old.Immutable, false):
				notes[fmt.Sprintf("Secret %q is immutable, so the API server would refuse to change it; give the new content a new name", ref.Name)] = true
			}
		}
	}
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		c.notef("%s", note)
	}
}
