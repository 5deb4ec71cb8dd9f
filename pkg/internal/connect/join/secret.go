package join

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/token"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

const (
	// annotationContext marks a Secret, or an agent's ManagedCluster, as join's, and tells leave where the member is.
	annotationContext = "crdfleet.io/joined-context"
	// annotationID keeps join and leave from taking another cluster for the member.
	annotationID = "crdfleet.io/joined-cluster-id"
	// annotationLabels lists the labels that join set, so that those added by hand outlast the next join.
	annotationLabels = "crdfleet.io/joined-labels"
)

// Registration is what a member's Secret on the hub says, the credentials aside.
type Registration struct {
	// Context is the member's context in the user's kubeconfig.
	Context string
	// Labels are for sets to select the member by.
	Labels map[string]string
	// TokenLife is how long each token is to last.
	TokenLife time.Duration
}

// Mark writes the registration to a Secret, in place of an earlier one.
func (r Registration) Mark(secret *metav1.ObjectMeta) {
	r.write(secret)
	metav1.SetMetaDataLabel(secret, v1alpha1.LabelCluster, "true")
}

func (r Registration) write(object *metav1.ObjectMeta) {
	for key := range registrationOf(object).Labels {
		delete(object.Labels, key)
	}
	for key, value := range r.Labels {
		metav1.SetMetaDataLabel(object, key, value)
	}
	metav1.SetMetaDataAnnotation(object, annotationLabels, strings.Join(slices.Sorted(maps.Keys(r.Labels)), ","))
	metav1.SetMetaDataAnnotation(object, annotationContext, r.Context)
	metav1.SetMetaDataAnnotation(object, token.AnnotationLife, r.TokenLife.String())
}

func registrationOf(object *metav1.ObjectMeta) Registration {
	r := Registration{Context: object.Annotations[annotationContext], Labels: map[string]string{}, TokenLife: token.Life(object)}
	for key := range strings.SplitSeq(object.Annotations[annotationLabels], ",") {
		if value, set := object.Labels[key]; set {
			r.Labels[key] = value
		}
	}
	return r
}

// Context returns the context that a Secret was joined from, and whether join made it.
func Context(secret *metav1.ObjectMeta) (string, bool) {
	context, joined := secret.Annotations[annotationContext]
	return context, joined
}

// Side is one end of a membership, which the other end dials.
type Side struct{ name, dialler, serverFlag, caFlag string }

// The hub dials a member, unless that has an agent, which dials the hub.
var (
	Member = Side{name: "member", dialler: "hub", serverFlag: "--server", caFlag: "--server-ca"}
	Hub    = Side{name: "hub", dialler: "agent", serverFlag: "--hub-server", caFlag: "--hub-ca"}
)

// Endpoint returns how the other side is to find and recognise the cluster that cfg
// leads to: at server, and by the authority in caFile, if those are given. The
// user's proxy is left out: it is the way from their machine.
func (s Side) Endpoint(cfg *rest.Config, server, caFile string) (*clientcmdapi.Cluster, error) {
	endpoint := &clientcmdapi.Cluster{
		Server: cfg.Host, TLSServerName: cfg.ServerName, CertificateAuthorityData: cfg.CAData, InsecureSkipTLSVerify: cfg.Insecure,
	}
	if server != "" {
		endpoint.Server = server
	}
	if !strings.HasPrefix(endpoint.Server, "https://") {
		return nil, fmt.Errorf("the %s sends a token only to an https:// address; give one with %s", s.dialler, s.serverFlag)
	}
	if caFile != "" {
		endpoint = &clientcmdapi.Cluster{Server: endpoint.Server}
	} else if len(cfg.CAData) == 0 {
		caFile = cfg.CAFile
	}
	if caFile != "" {
		var err error
		if endpoint.CertificateAuthorityData, err = readAuthority(caFile); err != nil {
			return nil, fmt.Errorf("reading the %s's certificate authority: %w", s.name, err)
		}
	}
	if s == Hub && endpoint.InsecureSkipTLSVerify {
		return nil, errors.New("the hub's context skips TLS verification, which an agent never does; give its certificate authority with --hub-ca")
	}
	var trial corev1.Secret
	if err := token.Address(&trial, s.name, endpoint); err != nil {
		return nil, err
	}
	if _, err := kubeconfig.Load(&trial, v1alpha1.ManagedClusterSpec{}, kubeconfig.Policy{AllowInsecureTLS: true}); err != nil {
		return nil, fmt.Errorf("the %s could not use the %s's address: %w", s.dialler, s.name, err)
	}
	return endpoint, nil
}

func readAuthority(name string) ([]byte, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	// PowerShell saves what a command prints as UTF-16.
	text, err := yamltext.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	certificates, err := cert.ParseCertsPEM([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return cert.EncodeCertificates(certificates...)
}
