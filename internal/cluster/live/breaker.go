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
	// slowAfter marks a shoot as down when a caller gives up on it before the timeout.
	slowAfter = time.Second
	// maxResponse is far above any one object, and any page of nodes.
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
		return nil, err // The caller had too little time left to tell.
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

// isDown also starts a probe when one is due. A read serves as its own probe, since a slow shoot may well answer a
// health endpoint quickly.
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
