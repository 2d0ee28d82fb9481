package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/text"
)

// checkSecrets judges an update that holds only Secrets, for each ManagedResource that references one of them.
func (c *checkCommand) checkSecrets(ctx context.Context, env *guard.Env, stored lookup.Cluster, secrets []files.Object) (err error) {
	keys := keysOf(secrets)
	if env.Replaced, err = replacedSecrets(ctx, env, stored, keys); err != nil {
		return err
	}
	affected, err := managedresource.Referencing(ctx, stored.Reader, keys...)
	if err != nil {
		return err
	}
	if len(affected) == 0 {
		return nothingToCheck(c.update)
	}
	return c.judgeAll(ctx, env, affected, true)
}

// checkWithSecrets judges the update of a ManagedResource, and the others that share a Secret which it edits. Whoever
// may not read Secrets, or list ManagedResources, still gets a verdict.
func (c *checkCommand) checkWithSecrets(ctx context.Context, env *guard.Env, stored lookup.Cluster, secrets []files.Object, subject managedresource.Versions) (err error) {
	if env.Replaced, err = replacedSecrets(ctx, env, stored, keysOf(secrets)); err != nil {
		fmt.Fprintf(c.ErrOut, "note: an edit in place may go unchecked: %s\n", text.OneLine(err.Error()))
	}
	edited := slices.DeleteFunc(keysOf(secrets), func(key client.ObjectKey) bool { return env.Replaced[key] == nil })
	others, err := managedresource.Referencing(ctx, stored.Reader, edited...)
	if err != nil {
		fmt.Fprintf(c.ErrOut, "note: others that share an edited Secret are not checked: %s\n", text.OneLine(err.Error()))
	}
	others = slices.DeleteFunc(others, func(other managedresource.Versions) bool { return guard.NameOf(other.New) == guard.NameOf(subject.New) })
	return c.judgeAll(ctx, env, append([]managedresource.Versions{subject}, others...), len(others) > 0)
}

// judgeAll prints the verdicts. In JSON they are one, whose messages name their ManagedResources if named is set.
func (c *checkCommand) judgeAll(ctx context.Context, env *guard.Env, affected []managedresource.Versions, named bool) error {
	c.noteUnguarded(env, affected)
	verdicts := managedresource.JudgeAll(ctx, env, affected, (*guard.Review).Judge)
	all := verdicts[0].Verdict
	if named {
		all = verdicts.Combined()
	}
	if c.asJSON {
		return cmp.Or(printJSON(c.options, resultOf(all)), errorFor(all))
	}
	for _, v := range verdicts {
		_ = c.printVerdict(managedresource.Kind.GVK.Kind, v.ManagedResource, v.Verdict) // The error only repeats the verdict.
	}
	return errorFor(all)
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
		fmt.Fprintln(c.ErrOut, "note:", note)
	}
}
