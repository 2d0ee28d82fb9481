package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/stages"
)

type checkCommand struct {
	*options
	update, state []string
	policy        string
	asMaintenance bool
}

func newCheckCommand(o *options) *cobra.Command {
	c := &checkCommand{options: o}
	cmd := &cobra.Command{
		Use:   "check -f UPDATE [--state FILE] [--policy FILE]",
		Short: "Give the webhook's verdict on an update, without making it",
		Long: "Give the webhook's verdict on the ManagedResource or Shoot in UPDATE, which may also hold the Secrets that " +
			"are written with it. A Secret that is edited in place is judged for every ManagedResource that references it, " +
			"so UPDATE may also hold only Secrets. Nothing is written.",
		Example: "  kubectl healthgate check -f update.yaml\n  kubectl healthgate check -f examples/typo/update.yaml --state examples/typo/state.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	cmd.Flags().StringArrayVarP(&c.update, "filename", "f", nil, "File, folder or - with the update")
	cmd.Flags().StringArrayVar(&c.state, "state", nil, "File or folder that stands for the whole cluster, so that none is contacted")
	cmd.Flags().StringVar(&c.policy, "policy", "", "File with a HealthGatePolicy to use instead of the cluster's")
	cmd.Flags().BoolVar(&c.asMaintenance, "as-maintenance", false, "Judge a Shoot's update as one that Gardener's maintenance makes")
	return cmd
}

func (c *checkCommand) run(ctx context.Context) error {
	if len(c.update) == 0 {
		return errors.New("name the update with -f")
	}
	inputs := slices.Concat(c.update, c.state, []string{c.policy})
	if first := slices.Index(inputs, "-"); first >= 0 && slices.Contains(inputs[first+1:], "-") {
		return errors.New("standard input can be read only once")
	}
	objects, err := c.readUpdate()
	if err != nil {
		return err
	}
	subject, err := subjectIn(objects, c.update)
	if err != nil {
		return err
	}
	stored, namespace, err := c.cluster()
	if err != nil {
		return err
	}
	policy, err := c.loadPolicy(ctx, c.policy, stored.Reader)
	if err != nil {
		return err
	}

	// The update's Secrets are written first, so that the webhook would find them in the cluster.
	secrets := slices.DeleteFunc(objects, func(obj files.Object) bool { return obj.GroupVersionKind().GroupKind() != kinds.Secret })
	cluster := stored
	cluster.Reader = files.New(secrets, namespace, stored.Reader)
	env := &guard.Env{Cluster: cluster, Policy: policy, Now: c.now}
	if c.asMaintenance {
		env.User = stages.MaintenanceUser
	}
	if subject.Unstructured == nil {
		return c.checkSecrets(ctx, env, stored, secrets)
	}
	if subject.GetNamespace() == "" {
		subject.SetNamespace(namespace)
	}

	kind := registry.Find(subject.GroupVersionKind().GroupKind())
	old, updated, err := c.versionsOf(ctx, kind, subject, stored.Reader)
	if err != nil {
		return err
	}
	if mr, ok := updated.(*resourcesv1alpha1.ManagedResource); ok {
		storedMR, _ := old.(*resourcesv1alpha1.ManagedResource) // It is nil for a creation.
		return c.checkWithSecrets(ctx, env, stored, secrets, managedresource.Versions{Old: storedMR, New: mr})
	}
	verdict := kind.Review(env, old, updated).Judge(ctx)
	if c.asJSON {
		return cmp.Or(printJSON(c.options, resultOf(verdict)), errorFor(verdict))
	}
	return c.printVerdict(subject.GetKind(), subject, verdict)
}

// readUpdate keeps the Secrets and the objects of guarded kinds, which are all that an update is made of.
func (c *checkCommand) readUpdate() (objects []files.Object, _ error) {
	err := files.Each(c.update, c.In, func(obj files.Object) error {
		if kind := obj.GroupVersionKind().GroupKind(); kind == kinds.Secret || registry.Find(kind) != nil {
			objects = append(objects, obj)
		}
		return nil
	})
	return objects, err
}

// subjectIn returns the zero value if there are only Secrets.
func subjectIn(objects []files.Object, paths []string) (files.Object, error) {
	var found []files.Object
	for _, obj := range objects {
		if kind := registry.Find(obj.GroupVersionKind().GroupKind()); kind != nil && kind.GVK == obj.GroupVersionKind() {
			found = append(found, obj)
		}
	}
	switch len(found) {
	case 0:
		if len(objects) > 0 && !slices.ContainsFunc(objects, func(obj files.Object) bool { return obj.GroupVersionKind().GroupKind() != kinds.Secret }) {
			return files.Object{}, nil
		}
		return files.Object{}, nothingToCheck(paths)
	case 1:
		return found[0], nil
	default:
		return files.Object{}, fmt.Errorf("%s: a second %s, after the one in %s; check one at a time", found[1].Origin, nameGuarded("%[1]s", " or "), found[0].Origin)
	}
}

func nothingToCheck(paths []string) error {
	return fmt.Errorf("%s: there is no %s to check, and no Secret that a ManagedResource references", paths[0], nameGuarded("%[1]s (%[2]s)", " or "))
}

// cluster returns the state before the update, and the namespace for objects that name none.
func (c *checkCommand) cluster() (lookup.Cluster, string, error) {
	if len(c.state) > 0 {
		objects, err := files.Read(c.state, c.In)
		if err == nil {
			err = checkPolicies(objects)
		}
		return files.New(objects, c.fileNamespace(), nil).Cluster(), c.fileNamespace(), err
	}
	conn, err := c.connect()
	if err != nil {
		return lookup.Cluster{}, "", err
	}
	cluster, err := conn.cluster()
	return cluster, conn.namespace, err
}

// versionsOf returns the stored object, which is nil for a creation, and the one from the files.
func (c *checkCommand) versionsOf(ctx context.Context, kind *guard.Kind, subject files.Object, stored client.Reader) (old, updated client.Object, _ error) {
	old, updated = kind.New(), kind.New()
	if err := kinds.Unmarshal(subject.Unstructured, updated); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", subject.Origin, err)
	}
	switch err := stored.Get(ctx, client.ObjectKeyFromObject(subject), old); {
	case lookup.IsAbsent(err):
		fmt.Fprintf(c.ErrOut, "note: there is no %s %q in namespace %q, so this is checked as a creation\n", subject.GetKind(), subject.GetName(), subject.GetNamespace())
		return nil, updated, nil
	case err != nil:
		return nil, nil, fmt.Errorf("reading the stored %s: %w", subject.GetKind(), err)
	case len(c.state) == 0:
		keepOverride(old, updated)
	}
	return old, updated, nil
}

// keepOverride does what kubectl apply would do with an override that was set on the live object.
func keepOverride(old, updated metav1.Object) {
	annotations := map[string]string{}
	for _, key := range []string{v1alpha1.AnnotationOverrideUntil, v1alpha1.AnnotationOverrideReason} {
		if value, ok := old.GetAnnotations()[key]; ok {
			annotations[key] = value
		}
	}
	updated.SetAnnotations(labels.Merge(annotations, updated.GetAnnotations()))
}
