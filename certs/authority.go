package certs

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"time"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	corev1 "k8s.io/api/core/v1"
)

const (
	caLifetime      = 10 * 365 * 24 * time.Hour
	servingLifetime = 365 * 24 * time.Hour
	// renewBefore leaves months to notice that renewal fails.
	renewBefore = servingLifetime / 3
	clockSkew   = time.Hour

	keyCABundle = "ca.crt"
	keyCAKey    = "ca.key"
)

// material is the Secret's content, in PEM. The first certificate of the bundle belongs to caKey.
type material struct {
	caBundle, caKey, cert, key []byte
}

func materialIn(data map[string][]byte) material {
	return material{data[keyCABundle], data[keyCAKey], data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]}
}

func (m material) data() map[string][]byte {
	return map[string][]byte{keyCABundle: m.caBundle, keyCAKey: m.caKey, corev1.TLSCertKey: m.cert, corev1.TLSPrivateKeyKey: m.key}
}

type keyPair struct {
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// parsePair returns nil unless the key belongs to the first certificate.
func parsePair(certPEM, keyPEM []byte) *keyPair {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil
	}
	return &keyPair{pair.Leaf, pair.PrivateKey}
}

func (m material) authority() *keyPair {
	if ca := parsePair(m.caBundle, m.caKey); ca != nil && ca.cert.IsCA {
		return ca
	}
	return nil
}

// renewed replaces what is missing, damaged or about to expire, and keeps the rest. A new CA is added a whole serving
// lifetime before the old one ends, and signs nothing until the next renewal, so that clients have long learnt it.
func (m material) renewed(hosts []string, now time.Time) (material, error) {
	if ca := m.authority(); ca == nil || now.Add(servingLifetime).After(ca.cert.NotAfter) {
		cert, key, err := issue(&x509.Certificate{
			Subject: pkix.Name{CommonName: "healthgate CA"}, NotAfter: now.Add(caLifetime),
			IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		}, nil, now)
		if err != nil {
			return material{}, err
		}
		if ca != nil && now.Before(ca.cert.NotAfter) {
			previous, err := pki.EncodeX509(ca.cert)
			if err != nil {
				return material{}, err
			}
			cert = append(cert, previous...)
		}
		m.caBundle, m.caKey = cert, key
	}
	if m.serves(hosts, now) {
		return m, nil
	}

	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "healthgate"}, NotAfter: now.Add(servingLifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range m.allHosts(hosts) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	var err error
	m.cert, m.key, err = issue(template, m.authority(), now)
	return m, err
}

// allHosts keeps the names of the present certificate. Otherwise old and new replicas would take turns replacing it
// while the address is being changed.
func (m material) allHosts(hosts []string) []string {
	if serving := parsePair(m.cert, m.key); serving != nil {
		hosts = slices.Concat(hosts, serving.cert.DNSNames, pki.IPAddressesToString(serving.cert.IPAddresses))
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// serves reports whether clients accept the certificate for all hosts, now and until well after the next renewal.
func (m material) serves(hosts []string, now time.Time) bool {
	serving, roots := parsePair(m.cert, m.key), x509.NewCertPool()
	if serving == nil || now.Before(serving.cert.NotBefore) || !roots.AppendCertsFromPEM(m.caBundle) {
		return false
	}
	return !slices.ContainsFunc(hosts, func(host string) bool {
		_, err := serving.cert.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: now.Add(renewBefore)})
		return err != nil
	})
}

// issue makes a key and its certificate, which is self-signed if ca is nil.
func issue(template *x509.Certificate, ca *keyPair, now time.Time) (certPEM, keyPEM []byte, err error) {
	key, err := pki.GenerateECPrivateKey(pki.ECCurve256)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore = now.Add(-clockSkew)
	if ca == nil {
		ca = &keyPair{template, key}
	}
	if certPEM, _, err = pki.SignCertificate(template, ca.cert, key.Public(), ca.key); err != nil {
		return nil, nil, err
	}
	keyPEM, err = pki.EncodePKCS8PrivateKey(key)
	return certPEM, keyPEM, err
}
