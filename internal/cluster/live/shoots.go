package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// ShootOptions apply to the client of each shoot.
type ShootOptions struct {
	QPS     float32
	Burst   int
	Timeout time.Duration
	// FromOutside prefers the kubeconfig with a shoot's public address. The other names a Service in the seed.
	FromOutside bool
}

// DefaultShootOptions leave an admission request time to go on without a shoot that does not answer. A new object
// takes two requests, and the burst has room for a large chart that is sent as a dry run and then written.
var DefaultShootOptions = ShootOptions{QPS: 50, Burst: 400, Timeout: time.Second}

const (
	// mostShoots is several times what a seed holds.
	mostShoots = 1024
	// kubeconfigAge is how long a kubeconfig is used without another look at its Secret. Gardener renews a token hours
	// before it ends, and a refused one is read again at once.
	kubeconfigAge = time.Minute
	// keepUnused is how long a client outlasts the last look at its Secret. A replica that does not lead hears nothing of
	// a shoot that is deleted or hibernated, and would otherwise probe it for ever.
	keepUnused = 5 * time.Minute
)

// Shoots keeps one client for the shoot of each namespace. It implements lookup.Shoots.
type Shoots struct {
	seed    client.Reader
	options ShootOptions
	// clients closes each one that leaves it.
	clients *lru.Cache
	// changing makes callers that come together share one client. Nothing waits for the network under it.
	changing sync.Mutex
}

type shootClient struct {
	*Target
	breaker    *breaker
	kubeconfig []byte
	// expires is when the kubeconfig must be read again, as a Unix time in nanoseconds, or zero for at once.
	expires atomic.Int64
	// unused drops the client. Each renewal puts it off.
	unused *time.Timer
}

// claimRenewal reports whether the caller must read the kubeconfig again. A namespace's objects are refreshed together, so
// the others go on with the old one meanwhile, unless it has been refused.
func (c *shootClient) claimRenewal() bool {
	const readTakes = time.Second
	now, expires := time.Now(), c.expires.Load()
	return expires == 0 || now.UnixNano() >= expires && c.expires.CompareAndSwap(expires, now.Add(readTakes).UnixNano())
}

// NewShoots takes a reader for the seed's Secrets, which should have no cache.
func NewShoots(seed client.Reader, options ShootOptions) *Shoots {
	return &Shoots{seed: seed, options: options, clients: lru.NewWithEvictionFunc(mostShoots, func(_ lru.Key, pooled any) {
		shoot := pooled.(*shootClient)
		shoot.unused.Stop()
		shoot.breaker.close()
		metrics.ShootClients.Dec()
	})}
}

// Connect returns the namespace's shoot. It makes no request to it.
func (s *Shoots) Connect(ctx context.Context, namespace string) (plan.Target, client.Reader, error) {
	shoot := s.pooled(namespace)
	if shoot == nil || shoot.claimRenewal() {
		kubeconfig, secret, err := s.kubeconfig(ctx, namespace)
		if err != nil {
			if shoot != nil {
				shoot.expires.Store(0) // Later callers must get the same error, or conditions would flap.
			}
			return nil, nil, err
		}
		if shoot, err = s.renew(namespace, kubeconfig); err != nil {
			return nil, nil, fmt.Errorf("the kubeconfig in Secret %q %w", secret, err)
		}
	}
	return shoot.Target, shoot.Reader(), nil
}

// Config returns the way into the namespace's shoot, for work that must not share the limits of its client.
func (s *Shoots) Config(ctx context.Context, namespace string) (*rest.Config, error) {
	kubeconfig, secret, err := s.kubeconfig(ctx, namespace)
	if err != nil {
		return nil, err
	}
	config, err := selfContained(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig in Secret %q %w", secret, err)
	}
	return config, nil
}

// Disconnect drops the namespace's client, if there is one, and ends its probes. Its connections close once they are idle.
func (s *Shoots) Disconnect(namespace string) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.clients.Remove(namespace)
}

func (s *Shoots) pooled(namespace string) *shootClient {
	pooled, _ := s.clients.Get(namespace)
	shoot, _ := pooled.(*shootClient)
	return shoot
}

func (s *Shoots) kubeconfig(ctx context.Context, namespace string) (kubeconfig []byte, secretName string, _ error) {
	var forbidden error
	for _, name := range kubeconfigSecrets(s.options.FromOutside) {
		switch found, err := readKubeconfig(ctx, s.seed, namespace, name); {
		case apierrors.IsForbidden(err):
			forbidden = cmp.Or(forbidden, err)
		case err != nil, len(found) > 0:
			return found, name, err
		}
	}
	if forbidden != nil {
		return nil, "", forbidden
	}
	s.Disconnect(namespace)
	return nil, "", fmt.Errorf("%w: %w", plan.ErrUnknownTarget, errNoKubeconfig)
}

// renew keeps the pooled client if its kubeconfig is the same.
func (s *Shoots) renew(namespace string, kubeconfig []byte) (*shootClient, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	shoot := s.pooled(namespace)
	if shoot == nil || !bytes.Equal(shoot.kubeconfig, kubeconfig) {
		s.clients.Remove(namespace)
		config, err := selfContained(kubeconfig)
		if err != nil {
			return nil, err
		}
		if shoot, err = s.newClient(namespace, config); err != nil {
			return nil, errors.New("has an address or credentials that cannot be used")
		}
		shoot.kubeconfig, shoot.unused = kubeconfig, time.AfterFunc(keepUnused, func() { s.Disconnect(namespace) })
		s.clients.Add(namespace, shoot)
		metrics.ShootClients.Inc()
	}
	shoot.expires.Store(time.Now().Add(kubeconfigAge).UnixNano())
	shoot.unused.Reset(keepUnused)
	return shoot, nil
}

func (s *Shoots) newClient(namespace string, config *rest.Config) (*shootClient, error) {
	config.QPS, config.Burst, config.UserAgent = s.options.QPS, s.options.Burst, "healthgate"
	// For client-go, zero asks for its default, and a negative rate for no limit.
	if config.QPS > 0 && config.Burst > 0 {
		config.RateLimiter = throttle{flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst)}
	}
	// With a proxy function set, client-go does not keep the transport for ever in its global cache.
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	shoot := &shootClient{}
	shoot.breaker = &breaker{
		next: cutting{transport}, timeout: s.options.Timeout, probeURL: server.JoinPath(probePath).String(),
		unauthorized: func() { shoot.expires.Store(0) }, log: log.Log.WithName("shoots").WithValues("namespace", namespace),
	}
	shoot.Target, err = newTarget(config, &http.Client{Transport: shoot.breaker})
	return shoot, err
}

// selfContained refuses a kubeconfig that would have healthgate run a command or send one of its own files. The
// errors quote nothing, since a kubeconfig holds credentials.
func selfContained(kubeconfig []byte) (*rest.Config, error) {
	loaded, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New("does not parse")
	}
	for _, user := range loaded.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, errors.New("is refused, because it runs a command or a plugin")
		}
		if cmp.Or(user.TokenFile, user.ClientCertificate, user.ClientKey) != "" {
			return nil, errReadsFile
		}
	}
	for _, cluster := range loaded.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, errReadsFile
		}
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("is incomplete")
	}
	return config, nil
}

var errReadsFile = errors.New("is refused, because it reads a local file")
