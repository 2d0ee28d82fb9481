package main

import (
	"context"
	"errors"
	"net"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/test/sandbox"
)

// rival is a webhook server that the API server reaches in the same way as healthgate, through a forwarder of its own.
type rival struct {
	*sandbox.Guest
	in    *cluster
	front *sandbox.Forwarder
}

func startRival(ctx context.Context, s *cluster, name string, env, flags []string) (*rival, error) {
	guest, err := s.StartGuest(ctx, name, env, flags, listens)
	if err != nil {
		return nil, err
	}
	front, err := s.Forward(ctx, 0, guest.Port)
	return &rival{guest, s, front}, err
}

func listens(ctx context.Context, guest *sandbox.Guest) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(guest.URL, "https://"))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (r *rival) at(path string) admissionregistrationv1.WebhookClientConfig {
	config := admissionregistrationv1.WebhookClientConfig{CABundle: r.in.Config.CAData}
	if r.in.byService() {
		config.Service = &admissionregistrationv1.ServiceReference{Namespace: metav1.NamespaceSystem, Name: sandbox.GuestService, Port: new(int32(r.front.Port)), Path: &path}
	} else {
		config.URL = new(r.front.URL() + path)
	}
	return config
}

// register has updates in the namespace of that name sent to a mutating and a validating webhook, of which one with an
// empty path is left out. They fail closed, so an arm that works has been answered.
func (r *rival) register(ctx context.Context, name, mutating, validating string, resource schema.GroupVersionResource) (err error) {
	w := admissionregistrationv1.ValidatingWebhook{
		Name: name + ".bench.example", ClientConfig: r.at(validating),
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource}},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}},
		SideEffects:       new(admissionregistrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
	meta := metav1.ObjectMeta{Name: name}
	if validating != "" {
		err = r.in.Client.Create(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionregistrationv1.ValidatingWebhook{w}})
	}
	if err != nil || mutating == "" {
		return err
	}
	return r.in.Client.Create(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionregistrationv1.MutatingWebhook{{
		Name: w.Name, ClientConfig: r.at(mutating), Rules: w.Rules, NamespaceSelector: w.NamespaceSelector, SideEffects: w.SideEffects, AdmissionReviewVersions: w.AdmissionReviewVersions,
	}}})
}

const emptyName = "empty-webhook"

// addEmptyWebhooks puts two that do nothing in front of the namespace "empty". In "annotated" the first sets an
// annotation, and "one-patch" has only that first one.
func addEmptyWebhooks(ctx context.Context, s *cluster, resource schema.GroupVersionResource) error {
	r, err := startRival(ctx, s, emptyName, nil, nil)
	if err != nil {
		return err
	}
	return errors.Join(addUngated(ctx, s, "empty", "annotated", "one-patch"), r.register(ctx, "empty", "/", "/", resource),
		r.register(ctx, "annotated", "/annotate", "/", resource), r.register(ctx, "one-patch", "/annotate", "", resource))
}
