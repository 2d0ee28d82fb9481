// Package oci pulls a chart from a registry, with Helm's client and the credentials that Helm would use.
package oci

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/registry"
)

const (
	timeout = 2 * time.Minute
	// maxBytes bounds each answer of a registry, since Helm holds them in memory.
	maxBytes = 32 << 20
)

var errTooLarge = fmt.Errorf("the registry's answer is larger than %d MiB", maxBytes>>20)

// IsReference reports whether a chart's location is in a registry.
func IsReference(location string) bool { return registry.IsOCI(location) }

// Options say how a chart is pulled.
type Options struct {
	// Version may be a range. If it is empty and the reference has no tag or digest, the highest version is pulled.
	Version   string
	PlainHTTP bool
}

// Pulled is a packaged chart.
type Pulled struct {
	// Reference has the tag that was chosen.
	Reference, Digest string
	Archive           []byte
}

// Pull takes oci://HOST/REPOSITORY, with or without :TAG or @DIGEST. It writes nothing to disk.
func Pull(ctx context.Context, reference string, options Options) (Pulled, error) {
	location, err := url.Parse(reference)
	if err != nil || location.Host == "" || location.User != nil || len(location.Path) < 2 {
		return Pulled{}, errors.New("it is not of the form oci://HOST/REPOSITORY[:VERSION]")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	settings := []registry.ClientOption{
		registry.ClientOptHTTPClient(&http.Client{Transport: bounded(ctx, registry.NewTransport(false))}),
		registry.ClientOptCredentialsFile(os.Getenv("HELM_REGISTRY_CONFIG")),
		registry.ClientOptEnableCache(true),
	}
	if options.PlainHTTP {
		settings = append(settings, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(settings...)
	if err != nil {
		return Pulled{}, fmt.Errorf("reading Helm's credentials: %w", err)
	}
	// A tag alone needs no choosing, and Helm would take one with a "+" for a range.
	if onlyTagged := strings.Contains(location.Path, ":") && !strings.Contains(location.Path, "@") && options.Version == ""; !onlyTagged {
		if _, location, err = client.ValidateReference(reference, options.Version, location); err != nil {
			return Pulled{}, err
		}
	}
	result, err := client.Pull(location.Host + "/" + strings.TrimPrefix(location.Path, "/"))
	if err != nil {
		return Pulled{}, err
	}
	return Pulled{Reference: result.Ref, Digest: result.Manifest.Digest, Archive: result.Chart.Data}, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// bounded ends requests with the context, which Helm's client does not take, and limits the size of their answers.
func bounded(ctx context.Context, next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		if response.ContentLength > maxBytes {
			return nil, errors.Join(errTooLarge, response.Body.Close())
		}
		response.Body = http.MaxBytesReader(nil, response.Body, maxBytes)
		return response, nil
	})
}
