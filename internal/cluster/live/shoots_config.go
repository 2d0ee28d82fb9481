package live

import (
	"context"
	"errors"
	"fmt"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
)

// ShootConfigs returns the ways into the namespace's shoot from outside the seed, the likeliest first, and why there are
// no others. It returns at least one of the two.
func ShootConfigs(ctx context.Context, seed client.Reader, namespace string) (configs []*rest.Config, failed error) {
	for _, name := range kubeconfigSecrets(true) {
		kubeconfig, err := readKubeconfig(ctx, seed, namespace, name)
		if len(kubeconfig) == 0 {
			failed = errors.Join(failed, err)
		} else if config, err := selfContained(kubeconfig); err != nil {
			failed = errors.Join(failed, fmt.Errorf("the kubeconfig in Secret %q %w", name, err))
		} else {
			configs = append(configs, config)
		}
	}
	if len(configs) == 0 && failed == nil {
		return nil, errNoKubeconfig
	}
	return configs, failed
}

// kubeconfigSecrets returns their names in the order in which to try them. The internal one names a Service in the seed.
func kubeconfigSecrets(fromOutside bool) []string {
	if fromOutside {
		return []string{v1beta1constants.SecretNameGardener, v1beta1constants.SecretNameGardenerInternal}
	}
	return []string{v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener}
}

// readKubeconfig returns nothing if the Secret is missing or has none.
func readKubeconfig(ctx context.Context, seed client.Reader, namespace, name string) ([]byte, error) {
	secret, err := lookup.Get[corev1.Secret](ctx, seed, namespace, name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading Secret %q: %w", name, err)
	case secret == nil:
		return nil, nil
	default:
		return secret.Data[resourcesv1alpha1.DataKeyKubeconfig], nil
	}
}

var errNoKubeconfig = fmt.Errorf("the namespace has no kubeconfig in a Secret %q or %q", v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener)
