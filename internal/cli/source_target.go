package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/chart"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/text"
)

// chartTarget returns what a chart is rendered for: the cluster that the class sends it to, and the flags on top.
func (s *source) chartTarget(ctx context.Context, conn *connection, class string, stored *chart.Stored) (target chart.Target, err error) {
	var shootVersion string
	switch class {
	case v1beta1constants.SeedResourceManagerClass:
		if target, err = s.ask(ctx, conn.config); err != nil {
			return target, fmt.Errorf("asking the cluster for its version and APIs: %w", err)
		}
	case "":
		target, shootVersion, err = s.askShoot(ctx, conn)
	default:
		err = fmt.Errorf("healthgate does not know the cluster of the class %q", class)
	}
	if err != nil {
		cause, version := text.Cause(err), cmp.Or(s.helm.kubeVersion, shootVersion)
		if target, err = chart.Assume(version, stored); err != nil {
			return target, err
		}
		assumed := "Kubernetes " + text.Word(version)
		if version == "" {
			assumed = "the newest Kubernetes, whatever its kubeVersion"
		}
		fmt.Fprintf(s.ErrOut, "Warning: the target cannot be asked (%s). The chart is rendered for %s, with the stable APIs and those of the stored payload, "+
			"and lookup finds nothing. --kube-version and --api-versions tell it more.\n", cause, assumed)
	}
	target.KubeVersion, target.APIVersions = cmp.Or(s.helm.kubeVersion, target.KubeVersion), append(target.APIVersions, s.helm.apiVersions...)
	return target, nil
}

// askShoot also returns the version in the Shoot's spec, if the seed knows it.
func (s *source) askShoot(ctx context.Context, conn *connection) (_ chart.Target, version string, _ error) {
	// If the Cluster cannot be read, the shoot may still answer.
	if shoot, _ := (lookup.Cluster{Reader: conn}).ShootOf(ctx, conn.namespace); shoot != nil {
		if version = shoot.Spec.Kubernetes.Version; shoot.Spec.Hibernation != nil && ptr.Deref(shoot.Spec.Hibernation.Enabled, false) {
			return chart.Target{}, version, health.ErrHibernated
		}
	}
	configs, err := live.ShootConfigs(ctx, conn, conn.namespace)
	for _, config := range configs {
		config.QPS, config.Timeout = -1, 5*time.Second
		target, askErr := s.ask(ctx, config)
		if askErr == nil {
			return target, version, nil
		}
		err = errors.Join(err, askErr)
	}
	return chart.Target{}, version, err
}

func (s *source) ask(ctx context.Context, config *rest.Config) (chart.Target, error) {
	target, silent, err := chart.Ask(ctx, config)
	if len(silent) > 0 {
		s.note("the target does not tell the kinds of %s, so the chart does not see them", text.List(silent))
	}
	return target, err
}

// hasNamespace is false if the target cannot be asked. A namespace that exists then joins the payload, which only adds
// labels and annotations to it.
func hasNamespace(ctx context.Context, target chart.Target, name string) bool {
	if target.Config == nil {
		return false
	}
	core, err := corev1client.NewForConfig(target.Config)
	if err == nil {
		_, err = core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	}
	return err == nil
}
