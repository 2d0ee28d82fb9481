package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
)

// InFolder reads tls.crt, tls.key and ca.crt, as a mounted Secret of cert-manager has them. It refuses files that a
// client would refuse under the host's name, such as those that are caught in the middle of a change.
func InFolder(dir, host string) Source {
	return func(context.Context) (Credentials, error) {
		credentials, err := readFolder(dir, host)
		if err != nil {
			return Credentials{}, fmt.Errorf("the certificate in %s: %w", dir, err)
		}
		return credentials, nil
	}
}

func readFolder(dir, host string) (Credentials, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return Credentials{}, err
	}
	credentials := Credentials{Certificate: pair}
	if credentials.CABundle, _, err = readBundle(filepath.Join(dir, keyCABundle)); err == nil {
		_, err = credentials.verify(host)
	}
	return credentials, err
}

func readBundle(file string) ([]byte, *x509.CertPool, error) {
	bundle, err := os.ReadFile(filepath.Clean(file))
	if err != nil {
		return nil, nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, nil, fmt.Errorf("%s holds no certificate in PEM", file)
	}
	return bundle, roots, nil
}
