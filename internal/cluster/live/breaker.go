package live

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/healthgate/healthgate/internal/metrics"
)

// errNoAnswer is the same whether or not the shoot counts as down yet, so that conditions do not change in between.
var errNoAnswer = errors.New("the shoot's API server does not answer in time")

const (
	// probePath is read from etcd. A health endpoint may answer quickly while every read hangs.
	probePath = "/api/v1/namespaces/kube-system"
	// probePause is the time before each probe.
	probePause = time.Second
	// missesUntilDown is how many probes in a row must fail.
	missesUntilDown = 5
	// maxResponse limits the bytes read from a shoot. It is far above the size of any one object or page of nodes.
	maxResponse = 32 << 20
)

// breaker bounds each request to one shoot, and fails it at once while the shoot is down.
//
// Only probes decide whether it is. A failed request merely starts them, because it proves little: one review sends
// many at the same moment, its caller may have had no time left, and one slow webhook in the shoot may be to blame.
// Probes go on until one is answered, so a shoot that is back is noticed without any request.
type breaker struct {
	// next adds the credentials. Rate limits apply before the breaker, and so never delay a probe.
	next     http.RoundTripper
	timeout  time.Duration
	probeURL string
	// unauthorized is called when the shoot refuses the credentials, or has a certificate that is not trusted.
	unauthorized func()
	log          logr.Logger

	mutex        sync.Mutex
	down, closed bool
	// stopProbes is nil while none run.
	stopProbes context.CancelFunc
}

func (b *breaker) RoundTrip(req *http.Request) (*http.Response, error) {
	if b.isDown() {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, errNoAnswer
	}
	response, err := b.send(req)
	if isMiss(response, err) {
		b.startProbes()
		if err != nil && req.Context().Err() == nil {
			err = errNoAnswer
		}
	}
	return response, err
}

// send reads the whole answer within the timeout.
func (b *breaker) send(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), b.timeout)
	defer cancel()
	response, err := b.next.RoundTrip(req.WithContext(ctx))
	if isCertificateError(err) || err == nil && response.StatusCode == http.StatusUnauthorized {
		b.unauthorized()
	}
	if err != nil {
		return nil, err
	}
	limit := int64(maxResponse)
	if path.Base(req.URL.Path) == "pods" {
		limit = maxPodsResponse
	}
	if response.Body, err = readBody(response.Body, limit); err != nil {
		return nil, err
	}
	return response, nil
}

// isMiss reports whether no working API server has answered. One that refuses healthgate is not down.
func isMiss(response *http.Response, err error) bool {
	if err != nil {
		return !isCertificateError(err)
	}
	return response.StatusCode >= http.StatusInternalServerError
}

func isCertificateError(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

func (b *breaker) isDown() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.down
}

func (b *breaker) startProbes() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.stopProbes == nil && !b.closed {
		var ctx context.Context
		ctx, b.stopProbes = context.WithCancel(context.Background())
		go b.probeUntilAnswered(ctx)
	}
}

func (b *breaker) probeUntilAnswered(ctx context.Context) {
	for count := 1; ; count++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probePause):
			b.record(count, b.probe(ctx))
		}
	}
}

func (b *breaker) probe(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, b.probeURL, nil)
	if err != nil {
		return err
	}
	switch response, err := b.send(req); { //nolint:bodyclose // send has closed it.
	case !isMiss(response, err):
		return nil
	case err != nil:
		return err
	default:
		return errors.New(response.Status)
	}
}

// record takes the outcome of a probe, and how many there have been with this one.
func (b *breaker) record(count int, miss error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch {
	case b.closed:
	case miss == nil:
		if b.down {
			b.log.Info("The shoot's API server answers again")
		}
		b.reset()
	case count == missesUntilDown:
		b.log.Error(miss, "The shoot's API server is down")
		b.down = true
		metrics.ShootsDown.Inc()
	}
}

// close ends the probes for good. Requests that are still made get only their timeout.
func (b *breaker) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closed = true
	b.reset()
}

// reset needs the mutex to be held.
func (b *breaker) reset() {
	if b.stopProbes != nil {
		b.stopProbes()
	}
	if b.down {
		metrics.ShootsDown.Dec()
	}
	b.down, b.stopProbes = false, nil
}
