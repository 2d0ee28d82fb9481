package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/sandbox"
)

// warnings counts them, since a request that got one was not judged in full.
type warnings struct {
	count atomic.Int64
	last  atomic.Pointer[string]
}

type warningsKey struct{}

// in returns a context whose requests count their warnings here too, whichever warnings' client makes them.
func (w *warnings) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, warningsKey{}, w)
}

func (w *warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	w.add(text)
	if own, ok := ctx.Value(warningsKey{}).(*warnings); ok {
		own.add(text)
	}
}

func (w *warnings) add(text string) {
	w.count.Add(1)
	w.last.Store(&text)
}

func (w *warnings) err() error {
	if last := w.last.Load(); last != nil {
		return fmt.Errorf("%d warnings, such as: %s", w.count.Load(), *last)
	}
	return nil
}

func (w *warnings) client(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler, config.WarningHandlerWithContext = -1, nil, w
	return client.New(config, client.Options{Scheme: sandbox.Scheme})
}

func (w *warnings) clientFor(kubeconfig []byte) (client.Client, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	return w.client(config)
}
