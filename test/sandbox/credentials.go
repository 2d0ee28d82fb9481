package sandbox

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"time"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// credential is a certificate and its key, also as the files NAME.crt and NAME.key.
type credential struct {
	cert              *x509.Certificate
	certPEM, keyPEM   []byte
	certFile, keyFile string
}

// issue makes a credential that is good for serving on loopback and for acting as an administrator of that name. With
// no signer it makes a CA.
func (s *Sandbox) issue(name string, signer *credential) (*credential, error) {
	key, err := pki.GenerateECPrivateKey(pki.ECCurve256)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, Organization: []string{"system:masters"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, BasicConstraintsValid: true, IsCA: signer == nil,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost", name + ".kube-system.svc"}, IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
	c := &credential{cert: template, certFile: s.file(name + ".crt"), keyFile: s.file(name + ".key")}
	if c.keyPEM, err = pki.EncodeECPrivateKey(key); err != nil {
		return nil, err
	}
	if signer == nil {
		signer = c
	}
	signerKey, err := pki.DecodePrivateKeyBytes(signer.keyPEM)
	if err != nil {
		return nil, err
	}
	if c.certPEM, c.cert, err = pki.SignCertificate(template, signer.cert, key.Public(), signerKey); err != nil {
		return nil, err
	}
	return c, errors.Join(os.WriteFile(c.certFile, c.certPEM, 0o600), os.WriteFile(c.keyFile, c.keyPEM, 0o600))
}

// kubeconfigFor writes a self-contained kubeconfig for an administrator of that name, and returns its path.
func (s *Sandbox) kubeconfigFor(user string) (string, error) {
	c, err := s.issue(user+"-client", s.ca)
	if err != nil {
		return "", err
	}
	return s.writeKubeconfig(user, &clientcmdapi.AuthInfo{ClientCertificateData: c.certPEM, ClientKeyData: c.keyPEM})
}

func (s *Sandbox) writeKubeconfig(user string, auth *clientcmdapi.AuthInfo) (string, error) {
	// Replicas start together, so each needs a file of its own.
	path := s.file(user + "-" + rand.Text() + ".kubeconfig")
	return path, clientcmd.WriteToFile(s.kubeconfigWith(user, auth), path)
}

func (s *Sandbox) kubeconfigWith(user string, auth *clientcmdapi.AuthInfo) clientcmdapi.Config {
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"sandbox": {Server: "https://" + address(s.apiPort), CertificateAuthorityData: s.ca.certPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: auth},
		Contexts:       map[string]*clientcmdapi.Context{"sandbox": {Cluster: "sandbox", AuthInfo: user}},
		CurrentContext: "sandbox",
	}
}
