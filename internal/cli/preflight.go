package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

type preflightCommand struct {
	*options
	to, shoot, policy string
	state             []string

	// notes are printed at the end, since some formats take them in.
	notes []*files.Error
}

func newPreflightCommand(o *options) *cobra.Command {
	c := &preflightCommand{options: o}
	cmd := &cobra.Command{
		Use:   "preflight --to VERSION [--shoot FILE] [--state FILE] [--policy FILE]",
		Short: "Tell what an upgrade of Kubernetes would break in a cluster",
		Long: "Tell what an upgrade to that version of Kubernetes, with its drain of every node, would break in the cluster of the " +
			"kubeconfig. It need not have Gardener or healthgate. Nothing is written, and what you may not read is listed as not " +
			"checked. -n looks at the workloads of one namespace only.\n\nBesides json, --output may be sarif, junit or github.",
		Example: "  kubectl healthgate preflight --to 1.38\n  kubectl healthgate preflight --to 1.38 --shoot shoot.yaml\n" +
			"  kubectl healthgate preflight --to 1.38 --state examples/preflight/state.yaml",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{moreFormats: "sarif junit github"},
		RunE:        func(cmd *cobra.Command, _ []string) error { return c.print(c.run(cmd.Context())) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.to, "to", "", "Version of Kubernetes, such as 1.38")
	flags.StringVar(&c.shoot, "shoot", "", "File or - with the cluster's Shoot, for its constraints and for its worker pools as they will be")
	flags.StringArrayVar(&c.state, "state", nil, "File or folder that stands for the whole cluster, so that none is contacted")
	flags.StringVar(&c.policy, "policy", "", "File with a HealthGatePolicy to use instead of the cluster's")
	return cmd
}

// preflightOutcome is all that a run has found.
type preflightOutcome struct {
	gate.Verdict
	to     int
	unread map[inventory.Part]error
	// objects are those of --state.
	objects []files.Object
}

func (c *preflightCommand) run(ctx context.Context) (*preflightOutcome, error) {
	c.heldNotes = &c.notes
	to := inventory.MinorOf(c.to)
	switch {
	case c.to == "":
		return nil, errors.New("name the version of Kubernetes with --to, such as --to 1.38")
	case to == 0:
		return nil, fmt.Errorf("--to %q is not a version of Kubernetes, such as 1.38 or 1.38.0", c.to)
	}
	if err := readsStdinOnce(c.state, []string{c.shoot, c.policy}); err != nil {
		return nil, err
	}
	in, err := c.readInput(ctx)
	if err != nil {
		return nil, err
	}
	switch from := in.cluster.Minor; {
	case to < from:
		return nil, fmt.Errorf("--to %s is older than the cluster's Kubernetes 1.%d", c.to, from)
	case to == from:
		c.notef("the cluster has Kubernetes 1.%d already, so this checks a replacement of its nodes", from)
	}
	if in.shoot == nil && slices.ContainsFunc(in.cluster.Nodes, func(node *inventory.Node) bool { return node.Pool != "" }) {
		c.notef("Gardener has made these nodes; with --shoot, the worker pools and Gardener's constraints are checked too")
	}

	u := &preflight.Upgrade{Cluster: in.cluster, To: to, Shoot: in.shoot, Now: c.now, GracePeriod: in.policy.GracePeriod.Duration}
	risks := u.Assess(ctx)
	if in.shoot != nil {
		failed, running := preflight.OperationOf(in.shoot)
		risks = slices.Concat(risks, preflight.ConstraintsOf(in.shoot), failed, running)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &preflightOutcome{Verdict: c.judge(ctx, in.policy, risks, to), to: to, unread: in.cluster.Unread, objects: in.objects}, nil
}

// noExemptions is the upgrade as the gate sees it. Nothing is held here, so nothing needs a way past a hold.
type noExemptions struct{}

func (noExemptions) Exemption(context.Context, gate.Class) gate.Exemption { return gate.Exemption{} }

func (c *preflightCommand) judge(ctx context.Context, current *policy.Policy, risks []preflight.Risk, to int) gate.Verdict {
	rules := preflight.GateRules(func(_ context.Context, _ noExemptions, id v1alpha1.RuleID) (findings []gate.Finding) {
		for _, risk := range risks {
			if risk.Rule == id {
				findings = append(findings, preflight.FindingOf(risk, to))
			}
		}
		return findings
	})
	if current.Mode == v1alpha1.ModeOff {
		c.notef(`the policy's mode is "off", so only the rules that it names are checked`)
	}
	g := gate.Gate{Policy: current, Now: c.now, Unabridged: true, NamespaceLabels: func(context.Context, string) (map[string]string, error) { return nil, nil }}
	verdict := gate.Judge(ctx, g, gate.Subject{Object: &metav1.ObjectMeta{}}, rules, noExemptions{})
	if !verdict.Allowed() {
		verdict.WayOut = "The policy enforces those rules. Fix what they have found, and run this again."
	}
	return verdict
}
