package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// Target is where a worker connects, or why it cannot.
type Target struct {
	// Config is nil for a member that has no usable kubeconfig.
	Config *rest.Config
	// Fingerprint changes with all of Config but the value of its token.
	Fingerprint string
	// Refusal says why there is no Config.
	Refusal Connection
}

func (t Target) token() string {
	if t.Config == nil {
		return ""
	}
	return t.Config.BearerToken
}

// Connection is the outcome of the latest probe.
type Connection struct {
	// Reason is one of the reasons of the Connected condition.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// KubernetesVersion, ClusterID and Address are set while the connection is up.
	// Address is the ClusterID under credentials that cannot read the cluster's own.
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	ClusterID         string `json:"clusterID,omitempty"`
	Address           string `json:"-"`
}

// DuplicateOf is the connection of a name whose cluster another name holds.
func DuplicateOf(holder string) Connection {
	return Connection{Reason: v1alpha1.ReasonDuplicate, Message: fmt.Sprintf("a duplicate of %s, which is the same cluster; remove one of the two", holder)}
}

// Up reports whether the member answers.
func (c Connection) Up() bool { return c.Reason == v1alpha1.ReasonConnected }

// Down reports whether the member has been tried, and cannot be worked on.
func (c Connection) Down() bool { return c.Reason != "" && !c.Up() }

// diagnose names the cause of a failed probe.
func diagnose(cfg *rest.Config, err error) Connection {
	var (
		invalid    x509.CertificateInvalidError
		unverified *tls.CertificateVerificationError
	)
	// A server answers an expired client certificate like any bad credential.
	if certs, _ := cert.ParseCertsPEM(cfg.CertData); len(certs) > 0 && time.Now().After(certs[0].NotAfter) {
		return expired("client", certs[0])
	}
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return Connection{Reason: v1alpha1.ReasonUnauthorized, Message: "the server rejects the credentials; put new ones in the Secret"}
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired && time.Now().After(invalid.Cert.NotAfter):
		return expired("server's", invalid.Cert)
	case errors.As(err, &unverified):
		return Connection{Reason: v1alpha1.ReasonCertificateRejected, Message: "the server's certificate is not trusted: " + steady(unverified.Err) + "; correct the address or the certificate authority in the Secret"}
	}
	return Connection{Reason: v1alpha1.ReasonUnreachable, Message: steady(err)}
}

func expired(whose string, c *x509.Certificate) Connection {
	return Connection{
		Reason:  v1alpha1.ReasonCertificateExpired,
		Message: fmt.Sprintf("the %s certificate expired on %s; renew it", whose, c.NotAfter.UTC().Format(time.RFC3339)),
	}
}

// steady words an error without the request that met it.
func steady(err error) string {
	if request, ok := err.(*url.Error); ok { //nolint:errorlint // A wrapping error has words of its own to keep.
		err = request.Err
	}
	return excerpt.Text(err.Error(), 300)
}
