package cli

import (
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
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/stages"
)

type checkCommand struct {
	*options
	update, state, base   []string
	policy                string
	asMaintenance, dryRun bool

	// notes are printed when the check has ended, since some formats take them in.
	notes []*files.Error
}

func newCheckCommand(o *options) *cobra.Command {
	c := &checkCommand{options: o}
	cmd := &cobra.Command{
		Use:   "check -f UPDATE [--base DIR] [--state FILE] [--policy FILE]",
		Short: "Give the webhook's verdict on an update, without making it",
		Long: "Give the webhook's verdict on each ManagedResource and Shoot in UPDATE, which may also hold the Secrets that " +
			"are written with them. A Secret that is edited in place is judged for every ManagedResource that references it. " +
			"Other files are passed over. Nothing is written.\n\nBesides json, --output may be sarif, junit or github.",
		Example: "  kubectl healthgate check -f update.yaml\n  kubectl healthgate check -f clusters --base ../main/clusters -o github\n" +
			"  kubectl healthgate check -f examples/typo/update.yaml --state examples/typo/state.yaml",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{moreFormats: "sarif junit github"},
		RunE:        func(cmd *cobra.Command, _ []string) error { return c.print(c.check(cmd.Context())) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&c.update, "filename", "f", nil, "File, folder or - with the update")
	flags.StringArrayVar(&c.base, "base", nil, "Folder or file with UPDATE as it is on the target branch, so that only changes are checked and no cluster is contacted")
	flags.StringArrayVar(&c.state, "state", nil, "File or folder that stands for the whole cluster, so that none is contacted")
	flags.StringVar(&c.policy, "policy", "", "File with a HealthGatePolicy to use instead of the cluster's")
	flags.BoolVar(&c.asMaintenance, "as-maintenance", false, "Judge a Shoot's update as one that Gardener's maintenance makes")
	flags.BoolVar(&c.dryRun, "server-dry-run", true, "Against a cluster, also send the update to the API server as a dry run")
	return cmd
}

// checked is the verdict on one object.
type checked struct {
	kind *guard.Kind
	// obj is as it will be stored. file is its text, or the zero value if only its Secrets are in the files.
	obj  client.Object
	file files.Object
	// removedAt is set if the update removes the object. file is then the base's, and this is where it was in the update.
	removedAt files.Position
	gate.Verdict
	// positions has one for each finding, if the output shows them.
	positions []files.Position
}

// checkOutcome is all that a check has found.
type checkOutcome struct {
	results []checked
	// several is set unless the update is of one object, or of Secrets alone.
	several bool
	// unchanged counts the objects that are as in the base, and were not judged.
	unchanged int
}

func (c *checkCommand) check(ctx context.Context) (*checkOutcome, error) {
	c.heldNotes = &c.notes
	if len(c.update) == 0 {
		return nil, errors.New("name the update with -f")
	}
	if err := readsStdinOnce(c.update, c.state, c.base, []string{c.policy}); err != nil {
		return nil, err
	}
	in, err := c.readInput()
	if err != nil {
		return nil, err
	}
	env, err := c.env(ctx, in)
	if err != nil {
		return nil, err
	}
	results, err := c.judge(ctx, env, in)
	if err != nil {
		return nil, err
	}
	if in.conn != nil && c.dryRun {
		if err := c.addDryRuns(ctx, env, in, results); err != nil {
			return nil, err
		}
	}
	outcome := &checkOutcome{results: results}
	if in.base != nil {
		c.noteUnreferenced(env, in, results)
		for i := range results {
			if r := &results[i]; !r.Allowed() {
				r.WayOut = wayOutInFiles(ctx, env, in, *r)
			}
		}
		outcome.results = c.withRemovals(env, in, results)
		outcome.unchanged = in.countUnchanged(outcome.results)
	} else if len(results) == 0 {
		return nil, nothingToCheck(c.update)
	}
	outcome.several = in.base != nil || len(in.subjects) > 1 || slices.ContainsFunc(results, func(r checked) bool { return r.kind != results[0].kind })
	if outcome.several || c.format != "" && !c.asJSON {
		for i := range outcome.results {
			outcome.results[i].locate(ctx, env, in)
		}
	}
	return outcome, nil
}

// env returns the cluster as it is once the update's Secrets are written, which is how the webhook would find it.
func (c *checkCommand) env(ctx context.Context, in *checkInput) (*guard.Env, error) {
	policy, err := c.loadPolicy(ctx, c.policy, in.stored.Reader)
	if err != nil {
		return nil, err
	}
	cluster := in.stored
	cluster.Reader = files.New(in.secrets, in.namespace, in.stored.Reader)
	env := &guard.Env{Cluster: cluster, Policy: policy, Now: c.now}
	if c.asMaintenance {
		env.User = stages.MaintenanceUser
	}
	if c.hasOnlyBase() {
		env.Policy = withoutRulesOnStatus(policy)
	}
	return env, nil
}

// judge gives the verdicts on the update's own objects in their order, and then on the others that its Secrets affect.
func (c *checkCommand) judge(ctx context.Context, env *guard.Env, in *checkInput) (results []checked, _ error) {
	var subjects []managedresource.Versions
	for _, subject := range in.subjects {
		kind := registry.Find(subject.GroupVersionKind().GroupKind())
		old, updated, err := c.versionsOf(ctx, kind, subject, in)
		if err != nil {
			return nil, err
		}
		result := checked{kind: kind, obj: updated, file: subject}
		if mr, ok := updated.(*resourcesv1alpha1.ManagedResource); ok {
			storedMR, _ := old.(*resourcesv1alpha1.ManagedResource) // It is nil for a creation.
			subjects = append(subjects, managedresource.Versions{Old: storedMR, New: mr})
		} else {
			result.Verdict = kind.Review(env, old, updated).Judge(ctx)
		}
		results = append(results, result)
	}

	verdicts, err := c.judgeWithSecrets(ctx, env, in, subjects)
	for _, v := range verdicts {
		if i := slices.IndexFunc(results, func(r checked) bool { return r.obj == client.Object(v.ManagedResource) }); i >= 0 {
			results[i].Verdict = v.Verdict
			continue
		}
		file, _ := in.update.Find(kinds.ManagedResource.GroupKind(), client.ObjectKeyFromObject(v.ManagedResource))
		results = append(results, checked{kind: managedresource.Kind, obj: v.ManagedResource, file: file, Verdict: v.Verdict})
	}
	return results, err
}

func nothingToCheck(paths []string) error {
	return &files.Error{At: files.Position{File: paths[0]},
		Problem: fmt.Sprintf("there is no %s to check, and no Secret that a ManagedResource references", nameGuarded("%[1]s (%[2]s)", " or "))}
}

// versionsOf returns the stored object, which is nil for a creation, and the one from the files.
func (c *checkCommand) versionsOf(ctx context.Context, kind *guard.Kind, subject files.Object, in *checkInput) (old, updated client.Object, _ error) {
	old, updated = kind.New(), kind.New()
	if err := kinds.Unmarshal(subject.Unstructured, updated); err != nil {
		return nil, nil, subject.Errorf("", "%v", err)
	}
	switch err := in.stored.Reader.Get(ctx, client.ObjectKeyFromObject(subject), old); {
	case lookup.IsAbsent(err):
		c.notef("there is no %s %q in namespace %q, so this is checked as a creation", subject.GetKind(), subject.GetName(), subject.GetNamespace())
		return nil, updated, nil
	case err != nil:
		return nil, nil, fmt.Errorf("reading the stored %s %q: %w", subject.GetKind(), guard.NameOf(subject), err)
	case in.conn != nil:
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
