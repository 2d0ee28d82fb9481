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
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/releases"
)

const (
	// timeoutSeconds is how long the API server waits. A review's context ends at reviewDeadline, and code that does not
	// heed it is abandoned a little later.
	timeoutSeconds = 3
	reviewDeadline = 2 * time.Second
	abandonAfter   = 200 * time.Millisecond
)

// Serve adds the routes to the manager's webhook server, to be called as the registration says.
func Serve(mgr manager.Manager, shared *controller.Server, registration Registration) {
	s := &server{Server: shared, failClosed: registration.FailClosed, deadline: reviewDeadline, now: time.Now}
	startCounters()
	for _, h := range hooks {
		if s.Roles.Has(h.role) {
			mgr.GetWebhookServer().Register(h.path(), s.route(h))
		}
	}
}

type server struct {
	*controller.Server
	failClosed bool
	deadline   time.Duration
	now        func() time.Time

	admissions releases.Admissions
}

// request is a well-formed creation or update.
type request struct {
	admission.Request
	*server
	env *guard.Env
}

func (r request) isDryRun() bool { return ptr.Deref(r.DryRun, false) }

// handler answers a request. An error means that it could not, and lets the request pass with a warning.
type handler func(context.Context, request) (admission.Response, error)

func (s *server) route(h hook) http.Handler {
	unchecked, duration := metrics.Unchecked.WithLabelValues(h.path()), metrics.ReviewDuration.WithLabelValues(h.path())
	return reviewer(func(ctx context.Context, req admission.Request) admission.Response {
		defer s.Load.StartReview()()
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
			unchecked.Inc()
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
	lease := load.Memory.Lease(load.Review, req.Namespace)
	defer lease.Close()
	ctx = load.WithLease(ctx, lease)
	current, err := s.Policies.Current(ctx)
	if err != nil {
		return admission.Response{}, fmt.Errorf("the policy could not be read: %w", err)
	}
	env := s.Env(current)
	env.Now, env.Admissions, env.User = s.now(), &s.admissions, req.UserInfo.Username
	return h.handle(ctx, request{req, s, env})
}

// isolate calls run, and turns a panic or a hang past the context's deadline into an error.
func isolate[T any](ctx context.Context, run func(context.Context) T) (T, error) {
	var nothing T
	result := make(chan T, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				log.FromContext(ctx).Error(nil, "Recovered from a panic", "panic", cause, "stack", string(debug.Stack()))
			}
			close(result)
		}()
		result <- run(ctx)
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
