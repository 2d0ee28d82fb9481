package live

import (
	"context"
	"fmt"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
)

// ShootConfigs returns the ways into the namespace's shoot, at least one. The first may work only from within the seed.
func ShootConfigs(ctx context.Context, seed client.Reader, namespace string) (configs []*rest.Config, _ error) {
	for _, name := range []string{v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener} {
		secret, err := lookup.Get[corev1.Secret](ctx, seed, namespace, name)
		if err != nil {
			return nil, fmt.Errorf("reading Secret %q: %w", name, err)
		}
		if secret == nil || len(secret.Data[resourcesv1alpha1.DataKeyKubeconfig]) == 0 {
			continue
		}
		config, err := selfContained(secret.Data[resourcesv1alpha1.DataKeyKubeconfig])
		if err != nil {
			return nil, fmt.Errorf("the kubeconfig in Secret %q %w", name, err)
		}
		configs = append(configs, config)
	}
	if len(configs) == 0 {
		return nil, errNoKubeconfig
	}
	return configs, nil
}

var errNoKubeconfig = fmt.Errorf("the namespace has no kubeconfig in a Secret %q or %q", v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener)
