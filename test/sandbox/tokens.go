package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/controller/tokenrequestor"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var wantsToken = client.MatchingLabels{resourcesv1alpha1.ResourceManagerPurpose: resourcesv1alpha1.LabelPurposeTokenRequest}

// requestTokens runs Gardener's token requestor until the sandbox stops. It fills this cluster's Secrets of those classes
// with tokens of the garden, for accounts in the given namespace unless a Secret names another.
func (s *Sandbox) requestTokens(ctx context.Context, garden *Sandbox, namespace string, classes ...string) error {
	file, err := os.Create(s.LogFile("token-requestor"))
	if err != nil {
		return err
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(file, nil))
	s.onStop(func() { file.Close() })
	mgr, err := manager.New(s.Config, manager.Options{
		Scheme: Scheme, Logger: log, Cache: cache.Options{DefaultLabelSelector: labels.SelectorFromSet(labels.Set(wantsToken))},
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)}, // Each cluster has one.
	})
	if err != nil {
		return err
	}
	requestor := &tokenrequestor.Reconciler{
		TargetClient: garden.Client, CAData: garden.ca.certPEM, Classes: classes,
		//nolint:staticcheck // It is deprecated, but gardenlet and gardener-operator still set it.
		TargetDefaultNamespace: func(context.Context, client.Client) (string, error) { return namespace, nil },
	}
	// With TargetClient and CAData set, it does not look at the last argument.
	if err := requestor.AddToManager(mgr, mgr, nil); err != nil {
		return err
	}
	ctx = s.untilStop(ctx)
	go func() {
		if err := mgr.Start(ctx); err != nil {
			log.Error(err, "The token requestor has ended")
		}
	}()
	return nil
}

// awaitTokens returns once each Secret that asks for a token has one.
func (s *Sandbox) awaitTokens(ctx context.Context) error {
	return s.apiServer.await(ctx, func(ctx context.Context) error {
		var secrets corev1.SecretList
		if err := s.Client.List(ctx, &secrets, wantsToken); err != nil {
			return err
		}
		for _, secret := range secrets.Items {
			if len(secret.Data[resourcesv1alpha1.DataKeyToken]) == 0 {
				return fmt.Errorf("the Secret %s/%s has no token; see %s", secret.Namespace, secret.Name, s.LogFile("token-requestor"))
			}
		}
		return nil
	})
}
