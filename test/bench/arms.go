package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// arm is one way of making a request.
type arm struct {
	name string
	// prepare returns the request, which alone is timed. settle may be nil.
	prepare func(ctx context.Context, round int) (func() error, error)
	settle  func(context.Context) error
}

// interleave runs all arms once per round, in a new order each time, so that whatever else happens hits all alike.
// The pause lets what one request has set off in the background end before the next is timed.
func interleave(ctx context.Context, rounds int, arms ...arm) (map[string]samples, error) {
	const pause = 5 * time.Millisecond
	times, random, warmUp := map[string]samples{}, rand.New(rand.NewPCG(1, 1)), rounds/10
	for round := range warmUp + rounds {
		random.Shuffle(len(arms), func(i, j int) { arms[i], arms[j] = arms[j], arms[i] })
		for _, a := range arms {
			request, err := a.prepare(ctx, round)
			if err == nil {
				time.Sleep(pause)
				start := time.Now()
				if err = request(); round >= warmUp {
					times[a.name] = append(times[a.name], time.Since(start))
				}
			}
			if err == nil && a.settle != nil {
				err = a.settle(ctx)
			}
			if err != nil {
				return nil, fmt.Errorf("the arm %s: %w", a.name, err)
			}
		}
	}
	return times, nil
}

func (b *bench) reportTimes(prefix string, times map[string]samples) {
	for _, name := range slices.Sorted(maps.Keys(times)) {
		b.figures.add(prefix+name+"_ms", times[name].median())
		b.figures.add(prefix+name+"_p99_ms", times[name].quantile(0.99))
	}
}

// addUngated makes namespaces that healthgate's webhooks leave out.
func addUngated(ctx context.Context, s *sandbox.Sandbox, names ...string) (err error) {
	for _, name := range names {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.LabelMode: string(v1alpha1.ModeOff)}}}
		err = errors.Join(err, s.Client.Create(ctx, namespace))
	}
	return err
}

// register has updates in the namespace of that name sent to a validating webhook, and to a mutating one if it has a URL.
// They fail closed, so an arm that works has been answered.
func register(ctx context.Context, s *sandbox.Sandbox, name, url, mutatingURL string, resource schema.GroupVersionResource) error {
	w := admissionregistrationv1.ValidatingWebhook{
		Name: name + ".bench.example", ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &url, CABundle: s.Config.CAData},
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource}},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}},
		SideEffects:       new(admissionregistrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
	meta := metav1.ObjectMeta{Name: name}
	err := s.Client.Create(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionregistrationv1.ValidatingWebhook{w}})
	if err != nil || mutatingURL == "" {
		return err
	}
	w.ClientConfig.URL = &mutatingURL
	return s.Client.Create(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionregistrationv1.MutatingWebhook{{
		Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, NamespaceSelector: w.NamespaceSelector, SideEffects: w.SideEffects, AdmissionReviewVersions: w.AdmissionReviewVersions,
	}}})
}

const emptyName = "empty-webhook"

// addEmptyWebhooks puts two that do nothing in front of the namespace "empty". In "annotated", the first sets an annotation.
func addEmptyWebhooks(ctx context.Context, s *sandbox.Sandbox, resource schema.GroupVersionResource) error {
	guest, err := s.StartGuest(ctx, emptyName, nil, nil, listens)
	if err != nil {
		return err
	}
	return errors.Join(addUngated(ctx, s, "empty", "annotated"),
		register(ctx, s, "empty", guest.URL+"/", guest.URL+"/", resource), register(ctx, s, "annotated", guest.URL+"/", guest.URL+"/annotate", resource))
}

func listens(ctx context.Context, guest *sandbox.Guest) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(guest.URL, "https://"))
	if err != nil {
		return err
	}
	return conn.Close()
}

// patch takes a list for a JSON patch, and anything else for a merge patch.
func patch(text string) client.Patch {
	if strings.HasPrefix(text, "[") {
		return client.RawPatch(types.JSONPatchType, []byte(text))
	}
	return client.RawPatch(types.MergePatchType, []byte(text))
}

// await polls until check passes.
func await(ctx context.Context, patience time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(min(patience/200, 2*time.Second)) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// awaitDenial is an arm's proof that it does its job.
func awaitDenial(ctx context.Context, words string, request func() error) error {
	return await(ctx, time.Minute, func() error {
		if err := request(); err == nil || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("the bad update is not denied with %q", words), err)
		}
		return nil
	})
}

// inParallel calls do for the numbers from one up to another.
func inParallel(ctx context.Context, workers, from, to int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := from; i < to && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
