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

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// ShootOptions apply to the client of each shoot.
type ShootOptions struct {
	QPS     float32
	Burst   int
	Timeout time.Duration
}

// DefaultShootOptions leave an admission request time to go on without a shoot that does not answer.
var DefaultShootOptions = ShootOptions{QPS: 50, Burst: 100, Timeout: time.Second}

const (
	// mostShoots is several times what a seed holds.
	mostShoots = 1024
	// kubeconfigAge is how long a kubeconfig is used without another look at its Secret. Gardener renews a token hours
	// before it ends, and a refused one is read again at once.
	kubeconfigAge = time.Minute
)

// Shoots keeps one client for the shoot of each namespace. It implements lookup.Shoots.
type Shoots struct {
	seed    client.Reader
	options ShootOptions
	clients *lru.Cache
	// building makes callers that come together share one client. Nothing waits for the network under it.
	building sync.Mutex
}

type shootClient struct {
	*Target
	kubeconfig []byte
	// expires is a Unix time in nanoseconds.
	expires atomic.Int64
}

// NewShoots takes a reader for the seed's Secrets, which should have no cache.
func NewShoots(seed client.Reader, options ShootOptions) *Shoots {
	return &Shoots{seed: seed, options: options, clients: lru.New(mostShoots)}
}

// Connect returns the namespace's shoot. It makes no request to it.
func (s *Shoots) Connect(ctx context.Context, namespace string) (plan.Target, client.Reader, error) {
	shoot := s.pooled(namespace)
	if shoot == nil || time.Now().UnixNano() >= shoot.expires.Load() {
		kubeconfig, secret, err := s.kubeconfig(ctx, namespace)
		if err != nil {
			return nil, nil, err
		}
		if shoot, err = s.renew(namespace, kubeconfig); err != nil {
			return nil, nil, fmt.Errorf("the kubeconfig in Secret %q %w", secret, err)
		}
	}
	return shoot.Target, shoot.Reader(), nil
}

func (s *Shoots) pooled(namespace string) *shootClient {
	pooled, _ := s.clients.Get(namespace)
	shoot, _ := pooled.(*shootClient)
	return shoot
}

func (s *Shoots) kubeconfig(ctx context.Context, namespace string) (kubeconfig []byte, secretName string, _ error) {
	for _, name := range []string{v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener} {
		secret, err := lookup.Get[corev1.Secret](ctx, s.seed, namespace, name)
		if err != nil {
			return nil, name, fmt.Errorf("reading Secret %q: %w", name, err)
		}
		if secret != nil && len(secret.Data[resourcesv1alpha1.DataKeyKubeconfig]) > 0 {
			return secret.Data[resourcesv1alpha1.DataKeyKubeconfig], name, nil
		}
	}
	s.clients.Remove(namespace)
	return nil, "", fmt.Errorf("%w: the namespace has no kubeconfig in a Secret %q or %q",
		plan.ErrUnknownTarget, v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener)
}

// renew keeps the pooled client if its kubeconfig is the same. A replaced one's connections close once they are idle.
func (s *Shoots) renew(namespace string, kubeconfig []byte) (*shootClient, error) {
	s.building.Lock()
	defer s.building.Unlock()
	shoot := s.pooled(namespace)
	if shoot == nil || !bytes.Equal(shoot.kubeconfig, kubeconfig) {
		config, err := selfContained(kubeconfig)
		if err != nil {
			s.clients.Remove(namespace)
			return nil, err
		}
		shoot = &shootClient{kubeconfig: kubeconfig}
		config.QPS, config.Burst, config.UserAgent = s.options.QPS, s.options.Burst, "healthgate"
		// With a proxy function set, client-go does not keep the transport for ever in its global cache.
		if config.Proxy == nil {
			config.Proxy = http.ProxyFromEnvironment
		}
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return &breaker{next: next, timeout: s.options.Timeout, unauthorized: func() { shoot.expires.Store(0) }}
		})
		if shoot.Target, err = NewTarget(config); err != nil {
			return nil, errors.New("has credentials that cannot be used")
		}
		s.clients.Add(namespace, shoot)
	}
	shoot.expires.Store(time.Now().Add(kubeconfigAge).UnixNano())
	return shoot, nil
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
