package sandbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// DistantKubeconfig is an administrator's, and leads through a Forwarder that adds that much to each round trip.
func (s *Sandbox) DistantKubeconfig(ctx context.Context, roundTrip time.Duration) ([]byte, error) {
	wire, err := s.Forward(ctx, roundTrip, s.apiPort)
	if err != nil {
		return nil, err
	}
	return s.kubeconfigVia(wire, &clientcmdapi.AuthInfo{ClientCertificateData: s.Config.CertData, ClientKeyData: s.Config.KeyData})
}

func (s *Sandbox) kubeconfigVia(wire *Forwarder, auth *clientcmdapi.AuthInfo) ([]byte, error) {
	config := s.kubeconfigWith("admin", auth)
	config.Clusters["sandbox"].Server = wire.URL()
	return clientcmd.Write(config)
}

// Partition lets one API server stand for many distant clusters, and returns what makes the kubeconfig of each. With
// it, a list across all namespaces shows only the given one, or for the resources in shared the namespace named there.
// That keeps a list at the size of one cluster. It protects nothing: any other request is an administrator's.
func (s *Sandbox) Partition(ctx context.Context, roundTrip time.Duration, shared map[string]string) (kubeconfigOf func(namespace string) ([]byte, error), _ error) {
	namespaced, discoveryErr := s.namespacedCollections()
	transport, transportErr := rest.TransportFor(s.Config)
	serving, servingErr := s.issue("partition", s.ca)
	logFile, logErr := os.Create(s.LogFile("partition"))
	if err := errors.Join(discoveryErr, transportErr, servingErr, logErr); err != nil {
		return nil, err
	}
	s.onStop(func() { logFile.Close() })
	errorLog := log.New(logFile, "", log.LstdFlags)
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: errorLog, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "https", Host: address(s.apiPort)})
		r.Out.Header.Del("Authorization")
		if path := r.Out.URL.Path; namespaced.Has(path) {
			slash := strings.LastIndex(path, "/")
			namespace, isShared := shared[path[slash+1:]]
			if !isShared {
				namespace = strings.TrimPrefix(r.In.Header.Get("Authorization"), "Bearer ")
			}
			r.Out.URL.Path = path[:slash] + "/namespaces/" + namespace + path[slash:]
		}
	}}
	// The token names the namespace, and the client certificate keeps out other users of the machine.
	clientCAs := x509.NewCertPool()
	clientCAs.AddCert(s.ca.cert)
	server := &http.Server{
		Handler: proxy, ErrorLog: errorLog, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clientCAs, MinVersion: tls.VersionTLS12},
	}
	listener, port, err := listen(ctx)
	if err != nil {
		return nil, err
	}
	s.onStop(func() { server.Close() })
	go func() { errorLog.Print(server.ServeTLS(listener, serving.certFile, serving.keyFile)) }()
	wire, err := s.Forward(ctx, roundTrip, port)
	return func(namespace string) ([]byte, error) {
		return s.kubeconfigVia(wire, &clientcmdapi.AuthInfo{Token: namespace, ClientCertificateData: s.Config.CertData, ClientKeyData: s.Config.KeyData})
	}, err
}

// namespacedCollections returns the paths that list a resource across all namespaces.
func (s *Sandbox) namespacedCollections() (sets.Set[string], error) {
	discoverer, err := discovery.NewDiscoveryClientForConfig(s.Config)
	if err != nil {
		return nil, err
	}
	_, lists, err := discoverer.ServerGroupsAndResources()
	paths := sets.New[string]()
	for _, list := range lists {
		prefix := "/apis/"
		if list.GroupVersion == "v1" {
			prefix = "/api/"
		}
		for _, resource := range list.APIResources {
			if resource.Namespaced {
				paths.Insert(prefix + list.GroupVersion + "/" + resource.Name)
			}
		}
	}
	return paths, err
}
