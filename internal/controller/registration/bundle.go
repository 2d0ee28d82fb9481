package registration

import (
	"bytes"
	"context"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/certs"
	"github.com/healthgate/healthgate/internal/controller"
)

const (
	// learnCAWithin is how long the API servers get to see a changed webhook configuration.
	learnCAWithin = 3 * time.Second
	// keepOldCAFor is how long a replaced CA stays in the bundle. Other replicas may serve its certificates until their
	// kubelets have refreshed the mounted files.
	keepOldCAFor = time.Hour
)

// PublishCA adds a replica's CA to the webhook configurations. Every replica does that for itself, since the leader
// may have another source of certificates, and the replica would then never become ready. known reports whether the
// API servers have had time to see the CA.
func PublishCA(ctx context.Context, c client.Client, bundle []byte) (known bool, _ error) {
	known = true
	for _, configuration := range []client.Object{&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{}} {
		// A configuration that is absent is left to the leader.
		if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.ConfigurationName}, configuration); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if addCA(configuration, bundle, time.Now()) {
			known = false
			if err := controller.IgnoreOutdated(c.Update(ctx, configuration)); err != nil {
				return false, err
			}
		}
		// A time in the future comes from another clock, and must not hold the replica for long.
		known = known && time.Since(caAdded(configuration)).Abs() > learnCAWithin
	}
	return known, nil
}

// addCA reports whether any webhook lacked part of the bundle.
func addCA(configuration client.Object, bundle []byte, now time.Time) (added bool) {
	for _, config := range clientConfigs(configuration) {
		if merged := certs.Merge(config.CABundle, bundle); !bytes.Equal(merged, certs.Merge(config.CABundle)) {
			config.CABundle, added = merged, true
		}
	}
	if added {
		configuration.SetAnnotations(labels.Merge(configuration.GetAnnotations(), labels.Set{v1alpha1.AnnotationCAAdded: now.UTC().Format(time.RFC3339Nano)}))
	}
	return added
}

// caAdded is zero if no CA was ever added.
func caAdded(configuration client.Object) time.Time {
	at, _ := time.Parse(time.RFC3339, configuration.GetAnnotations()[v1alpha1.AnnotationCAAdded])
	return at
}

// replaceWebhooks calls replace, and gives the new webhooks the leader's own bundle plus the stored CAs that other
// replicas may still use. If cert-manager injects the bundle, no CA is dropped, since it does that itself.
func replaceWebhooks(configuration client.Object, replace func(), own []byte, injected bool, now time.Time) {
	var stored [][]byte
	for _, config := range clientConfigs(configuration) {
		stored = append(stored, config.CABundle)
	}
	bundle := certs.Merge(stored...)
	switch complete := bytes.Equal(bundle, certs.Merge(bundle, own)); {
	case len(stored) == 0, complete && !injected && now.Sub(caAdded(configuration)) > keepOldCAFor:
		bundle = own
	case bytes.Equal(bundle, certs.Merge(stored[0])):
		bundle = stored[0] // Keep its bytes, or a writer that formats it differently would write it again.
	}
	replace()
	for _, config := range clientConfigs(configuration) {
		config.CABundle = bundle
	}
	addCA(configuration, own, now)
}

func clientConfigs(configuration client.Object) (configs []*admissionregistrationv1.WebhookClientConfig) {
	switch c := configuration.(type) {
	case *admissionregistrationv1.MutatingWebhookConfiguration:
		for i := range c.Webhooks {
			configs = append(configs, &c.Webhooks[i].ClientConfig)
		}
	case *admissionregistrationv1.ValidatingWebhookConfiguration:
		for i := range c.Webhooks {
			configs = append(configs, &c.Webhooks[i].ClientConfig)
		}
	}
	return configs
}
