package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/report"
)

type reportCommand struct {
	*options
	allNamespaces bool
	since         string
}

func newReportCommand(o *options) *cobra.Command {
	c := &reportCommand{options: o}
	cmd := &cobra.Command{
		Use:     "report [KIND[/NAME]] [--since 7d] [-A]",
		Short:   "Show what was denied, what enforcing would have denied, and what was overridden",
		Example: "  kubectl healthgate report -A\n  kubectl healthgate report mr/addon -n shoot--demo--a --since 12h",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), strings.Join(args, "")) },
	}
	cmd.Flags().StringVar(&c.since, "since", "7d", "How far to look back, such as 90m, 12h or 7d. The server keeps 30 days")
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "Report on the objects of all namespaces")
	return cmd
}

func (c *reportCommand) run(ctx context.Context, arg string) error {
	period, ok := parsePeriod(c.since)
	if !ok {
		return fmt.Errorf("--since %q is not a length of time such as 90m, 12h or 7d", c.since)
	}
	resource, name, named := strings.Cut(arg, "/")
	if named && (resource == "" || name == "") {
		return fmt.Errorf("%q is not of the form KIND/NAME, such as mr/addon or shoot/a", arg)
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	scope := reportScope{Name: name}
	if !c.allNamespaces {
		scope.Namespace = conn.namespace
	}
	if resource != "" {
		kind, err := c.guardedKind(resource)
		if err != nil {
			return err
		}
		scope.Kind = kind.GVK.Kind
	}
	return c.show(ctx, conn, scope, c.now.Add(-period))
}

func (c *reportCommand) show(ctx context.Context, cluster client.Reader, scope reportScope, since time.Time) error {
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, cluster, "", v1alpha1.PolicyName)
	if err != nil {
		return explainForbidden(err)
	}
	record, err := readRecord(ctx, cluster, stored)
	if err != nil {
		return explainForbidden(err)
	}
	result := summarizeRecord(record, scope, since, c.now)
	result.Mode = policy.InForce(stored).Mode
	if c.asJSON {
		return printJSON(c.options, result)
	}
	c.print(result)
	return nil
}

// readRecord goes by the policy. A search by name or label could find a ConfigMap that a tenant has made.
func readRecord(ctx context.Context, cluster client.Reader, stored *v1alpha1.HealthGatePolicy) (report.Record, error) {
	switch {
	case stored == nil:
		return report.Record{}, errors.New("the cluster has no HealthGatePolicy, so healthgate does not run here")
	case stored.Status.ReportNamespace == "" && stored.Spec.Mode == v1alpha1.ModeOff:
		return report.Record{}, errors.New(`there is no report yet, because the policy's mode is "off"`)
	case stored.Status.ReportNamespace == "":
		return report.Record{}, errors.New("the policy's status names no report: that takes a running server with the role seed or garden, and a server and CRDs of this release")
	}
	key := client.ObjectKey{Namespace: stored.Status.ReportNamespace, Name: report.ConfigMapName}
	configMap, err := lookup.Get[corev1.ConfigMap](ctx, cluster, key.Namespace, key.Name)
	if err != nil {
		return report.Record{}, err
	}
	if configMap == nil {
		return report.Record{}, fmt.Errorf("the ConfigMap %q is missing: healthgate is uninstalled, or else an upgrade of its chart brings it back", key)
	}
	encoded, found := configMap.Data[report.ConfigMapKey]
	if !found {
		return report.Record{}, fmt.Errorf("the ConfigMap %q is empty: a server begins the record when it starts, or with its next decision", key)
	}
	record, err := report.Decode(encoded)
	if err != nil {
		return record, fmt.Errorf("the record in the ConfigMap %q is garbled, and the server begins a new one with its next decision: %w", key, err)
	}
	return record, nil
}

func explainForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w\nThe report covers all tenants, and so is for operators. To see the last hour of one namespace, run: "+
			"kubectl get events --field-selector reportingComponent=healthgate", err)
	}
	return err
}
