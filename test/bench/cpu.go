package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// reviewCPU sends both servers the same review, of a healthy Shoot's minor upgrade, in turns. healthgate gets it at
// the mutating webhook, which is the only one that the API server calls for a clean update.
func (b *bench) reviewCPU(ctx context.Context, s *cluster, gatekeeper *rival) error {
	var configuration admissionregistrationv1.MutatingWebhookConfiguration
	review, err := upgradeReview(ctx, s.Client)
	if err := errors.Join(err, s.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.ConfigurationName}, &configuration)); err != nil {
		return err
	}
	ours, roots := configuration.Webhooks[0].ClientConfig, x509.NewCertPool()
	roots.AppendCertsFromPEM(append(ours.CABundle, s.Config.CAData...))
	caller := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}

	const turns = 5
	servers := []struct {
		url   string
		usage func() (sandbox.Usage, error)
		cpu   time.Duration
	}{{url: strings.Replace(*ours.URL, fmt.Sprint(s.front.Port), fmt.Sprint(s.leader.Port), 1), usage: s.leader.Usage}, {url: gatekeeper.URL + "/v1/admit", usage: gatekeeper.Usage}}
	for turn := range turns * len(servers) {
		server := &servers[turn%len(servers)]
		before, err := server.usage()
		for i := 0; i < b.samples && err == nil; i++ {
			err = expectAllowed(caller, server.url, review)
		}
		after, usageErr := server.usage()
		if err := errors.Join(err, usageErr); err != nil {
			return err
		}
		server.cpu += after.CPU - before.CPU
	}
	each := func(cpu time.Duration) float64 { return cpu.Seconds() * 1000 / float64(turns*b.samples) }
	b.figures.add("review_cpu_ms", each(servers[0].cpu))
	b.figures.add("gatekeeper_cpu_ms", each(servers[1].cpu))
	b.figures.add("cpu_vs_gatekeeper", each(servers[0].cpu)/each(max(servers[1].cpu, time.Millisecond)))
	return nil
}

func upgradeReview(ctx context.Context, c client.Client) ([]byte, error) {
	var old gardencorev1beta1.Shoot
	if err := c.Get(ctx, client.ObjectKey{Namespace: "gated", Name: "gated"}, &old); err != nil {
		return nil, err
	}
	old.SetGroupVersionKind(kinds.Shoot)
	upgraded := old.DeepCopy()
	upgraded.Spec.Kubernetes.Version = fixture.NextMinor
	return json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "bench", Kind: metav1.GroupVersionKind(kinds.Shoot), Resource: metav1.GroupVersionResource(shoots), Operation: admissionv1.Update,
			Namespace: old.Namespace, Name: old.Name, Object: runtime.RawExtension{Object: upgraded}, OldObject: runtime.RawExtension{Object: &old},
		},
	})
}

func expectAllowed(caller *http.Client, url string, review []byte) error {
	response, err := caller.Post(url, "application/json", bytes.NewReader(review))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer admissionv1.AdmissionReview
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if r := answer.Response; r == nil || !r.Allowed || len(r.Warnings) > 0 {
		return fmt.Errorf("%s answers %+v", url, r)
	}
	return nil
}
