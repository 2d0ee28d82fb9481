package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// VerifyClients returns a function for tls.Config.VerifyConnection. It refuses a client certificate that no CA in the
// file has signed, or that has another common name than name, unless that is empty. It reads the file at each
// handshake. A client without a certificate passes, and is for the caller to refuse.
func VerifyClients(caFile, name string) (func(tls.ConnectionState) error, error) {
	if _, _, err := readBundle(caFile); err != nil {
		return nil, err
	}
	return func(state tls.ConnectionState) error {
		if len(state.PeerCertificates) == 0 {
			return nil
		}
		_, roots, err := readBundle(caFile)
		if err != nil {
			return err
		}
		client, intermediates := state.PeerCertificates[0], x509.NewCertPool()
		for _, intermediate := range state.PeerCertificates[1:] {
			intermediates.AddCert(intermediate)
		}
		if name != "" && client.Subject.CommonName != name {
			return fmt.Errorf("the client is %q, not %q", client.Subject.CommonName, name)
		}
		_, err = client.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		return err
	}, nil
}
