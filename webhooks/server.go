package webhooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/internal/controllers"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

const (
	// timeoutSeconds is how long the API server waits. The checks end at checkDeadline, and whatever does not heed
	// that is left behind a little later.
	timeoutSeconds = 3
	checkDeadline  = 2 * time.Second
	abandonAfter   = 200 * time.Millisecond
)

// Serve adds the routes to the manager's webhook server. It shares its view of the cluster with the reconcilers.
func Serve(mgr manager.Manager, shared controllers.Options) {
	s := &server{
		cluster:  shared.Cluster,
		direct:   shared.Direct,
		policies: shared.Policies,
		recorder: mgr.GetEventRecorder("healthgate"),
		own:      shared.Own,
		memory:   shared.Memory,
		deadline: checkDeadline,
		now:      time.Now,
	}
	startCounters()
	for _, h := range hooks {
		if shared.Roles.Has(h.role) {
			route := s.route(h)
			mgr.GetWebhookServer().Register(h.path(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				defer shared.Rush.Review()()
				route.ServeHTTP(w, r)
			}))
		}
	}
}

type server struct {
	cluster  gate.Cluster
	direct   client.Client
	policies *policy.Source
	recorder events.EventRecorder
	own      types.NamespacedName
	memory   *gate.Memory
	deadline time.Duration
	now      func() time.Time

	admissions releases.Admissions
}

// review is a request that is fit to be judged.
type review struct {
	admission.Request
	*server
	gate *gate.Gate
}

// handler answers a review. An error means that it could not, and lets the request pass.
type handler func(context.Context, review) (admission.Response, error)

func (s *server) route(h hook) http.Handler {
	passedUnchecked, duration := unchecked.WithLabelValues(h.path()), durations.WithLabelValues(h.path())
	return reviewer(func(ctx context.Context, req admission.Request) admission.Response {
		defer prometheus.NewTimer(duration).ObserveDuration()
		if err := wellFormed(h, req); err != nil {
			return admission.Errored(http.StatusBadRequest, fmt.Errorf("malformed AdmissionReview: %w", err))
		}
		if req.SubResource != h.subresource || req.Operation != admissionv1.Create && req.Operation != admissionv1.Update {
			return admission.Allowed("")
		}
		response, err := s.answer(ctx, h, req)
		if err != nil {
			log.FromContext(ctx).Error(err, "Admitting the request unchecked", "route", h.path())
			passedUnchecked.Inc()
			return admission.Allowed("").WithWarnings("healthgate let this request pass unchecked: " + err.Error())
		}
		return response
	})
}

func wellFormed(h hook, req admission.Request) error {
	isObject := func(raw []byte) bool { return bytes.HasPrefix(raw, []byte("{")) }
	switch {
	case req.UID == "" || req.Operation == "":
		return errors.New("request.uid and request.operation are required")
	case !slices.Contains(h.kinds(), schema.GroupVersionKind(req.Kind)):
		return fmt.Errorf("%s takes the kind %q, not %q", h.path(), h.kinds()[0], req.Kind)
	case (req.Operation == admissionv1.Create || req.Operation == admissionv1.Update) && !isObject(req.Object.Raw):
		return errors.New("request.object is missing or is not an object")
	case req.Operation == admissionv1.Update && !isObject(req.OldObject.Raw):
		return errors.New("request.oldObject is missing or is not an object")
	default:
		return nil
	}
}

func (s *server) answer(ctx context.Context, h hook, req admission.Request) (admission.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, s.deadline)
	defer cancel()
	current, err := s.policies.Current(ctx)
	if err != nil {
		return admission.Response{}, fmt.Errorf("the policy could not be read: %w", err)
	}
	return h.handle(ctx, review{req, s, &gate.Gate{
		Cluster: s.cluster, Policy: current, Now: s.now(), Own: s.own, Memory: s.memory,
		Admissions: &s.admissions, DryRun: ptr.Deref(req.DryRun, false),
	}})
}

// decode returns the stored object, which is nil for a creation, and the submitted one.
func decode[T any](r review) (old, updated *T, err error) {
	if r.Operation == admissionv1.Update {
		err = unmarshal(r.OldObject.Raw, &old)
	}
	if err = errors.Join(err, unmarshal(r.Object.Raw, &updated)); err != nil {
		return nil, nil, fmt.Errorf("the %s could not be decoded: %w", r.Kind.Kind, err)
	}
	return old, updated, nil
}

// contain runs a part of the gate so that neither a panic nor a hang reaches the API server.
func contain[T any](ctx context.Context, run func() T) (T, error) {
	var nothing T
	result := make(chan T, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				log.FromContext(ctx).Error(nil, "Recovered from a panic", "panic", cause, "stack", string(debug.Stack()))
			}
			close(result)
		}()
		result <- run()
	}()

	deadline, _ := ctx.Deadline()
	select {
	case value, ok := <-result:
		if !ok {
			return nothing, errors.New("a rule failed with an internal error")
		}
		return value, nil
	case <-time.After(time.Until(deadline) + abandonAfter):
		return nothing, errors.New("time ran out")
	}
}
