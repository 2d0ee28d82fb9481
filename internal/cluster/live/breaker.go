package live

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

var errShootDown = errors.New("the shoot's API server does not answer in time")

const (
	// probeEvery is the least time between two probes of a shoot that is down.
	probeEvery = time.Second
	// slowAfter is how long a cancelled request, or a probe, must have waited for the shoot to count as down.
	slowAfter = time.Second
	// maxResponse limits the bytes read from a shoot. It is far above the size of any one object or page of nodes.
	maxResponse = 32 << 20
)

// breaker bounds each request to one shoot. Once one has gone unanswered, the others fail at once until a probe in
// the background gets through, so that no caller waits for a shoot that is known to be down.
type breaker struct {
	next    http.RoundTripper
	timeout time.Duration
	// unauthorized is called when the shoot refuses the credentials.
	unauthorized func()

	mutex     sync.Mutex
	down      bool
	probing   bool
	lastProbe time.Time
}

func (b *breaker) RoundTrip(req *http.Request) (*http.Response, error) {
	if b.isDown(req) {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, errShootDown
	}
	start := time.Now()
	response, err := b.send(req)
	switch {
	case err == nil:
		if response.StatusCode == http.StatusUnauthorized {
			b.unauthorized()
		}
		return response, nil
	case req.Context().Err() != nil && time.Since(start) < slowAfter:
		return nil, err // The caller gave up too soon for this to show that the shoot is down.
	case isCertificateError(err):
		b.unauthorized() // The shoot's CA may have been rotated.
		return nil, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.down = true
	return nil, errShootDown
}

func isCertificateError(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// send reads the whole answer within the timeout.
func (b *breaker) send(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), b.timeout)
	defer cancel()
	response, err := b.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// isDown reports whether the shoot is down, and starts a probe when one is due. The probe repeats the caller's GET,
// because a slow shoot may still answer a health endpoint quickly.
func (b *breaker) isDown(req *http.Request) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.down && !b.probing && req.Method == http.MethodGet && time.Since(b.lastProbe) >= probeEvery {
		b.probing = true
		go b.probe(req.Clone(context.WithoutCancel(req.Context())))
	}
	return b.down
}

func (b *breaker) probe(req *http.Request) {
	start := time.Now()
	response, err := b.send(req)
	if err == nil {
		response.Body.Close()
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.probing, b.lastProbe = false, time.Now()
	b.down = err != nil && !isCertificateError(err) || time.Since(start) >= slowAfter
}
