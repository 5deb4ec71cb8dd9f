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
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

const (
	// annotationContext marks a Secret as join's, and tells leave where the member is.
	annotationContext = "crdfleet.io/joined-context"
	// annotationID keeps join and leave from taking another cluster for the member.
	annotationID = "crdfleet.io/joined-cluster-id"
	// annotationLabels lists the labels that join set, so that those added by hand outlast the next join.
	annotationLabels = "crdfleet.io/joined-labels"
	// annotationTokenLife is the life to ask for. A server may grant less.
	annotationTokenLife = "crdfleet.io/token-life"
	// annotationRenewAfter is the middle of the token's life.
	annotationRenewAfter = "crdfleet.io/renew-after"

	keyKubeconfig = "kubeconfig"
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
	for key := range strings.SplitSeq(secret.Annotations[annotationLabels], ",") {
		delete(secret.Labels, key)
	}
	for key, value := range r.Labels {
		metav1.SetMetaDataLabel(secret, key, value)
	}
	metav1.SetMetaDataLabel(secret, v1alpha1.LabelCluster, "true")
	metav1.SetMetaDataAnnotation(secret, annotationLabels, strings.Join(slices.Sorted(maps.Keys(r.Labels)), ","))
	metav1.SetMetaDataAnnotation(secret, annotationContext, r.Context)
	metav1.SetMetaDataAnnotation(secret, annotationTokenLife, r.TokenLife.String())
}

// Context returns the context that a Secret was joined from, and whether join made it.
func Context(secret *metav1.ObjectMeta) (string, bool) {
	context, joined := secret.Annotations[annotationContext]
	return context, joined
}

// matches reports whether a Secret that join made is for this cluster.
func (m *member) matches(secret *metav1.ObjectMeta) bool {
	id := secret.Annotations[annotationID]
	return id == "" || id == m.ID
}

// Endpoint returns how the hub is to find and recognise the member that cfg
// leads to: at server, and by the authority in caFile, if those are given. The
// user's proxy is left out: it is the way from their machine.
func Endpoint(cfg *rest.Config, server, caFile string) (*clientcmdapi.Cluster, error) {
	endpoint := &clientcmdapi.Cluster{
		Server: cfg.Host, TLSServerName: cfg.ServerName, CertificateAuthorityData: cfg.CAData, InsecureSkipTLSVerify: cfg.Insecure,
	}
	if server != "" {
		endpoint.Server = server
	}
	if !strings.HasPrefix(endpoint.Server, "https://") {
		return nil, errors.New("the hub sends a token only to an https:// address; give one with --server")
	}
	if caFile != "" {
		endpoint = &clientcmdapi.Cluster{Server: endpoint.Server}
	} else if len(cfg.CAData) == 0 {
		caFile = cfg.CAFile
	}
	if caFile != "" {
		var err error
		if endpoint.CertificateAuthorityData, err = readAuthority(caFile); err != nil {
			return nil, fmt.Errorf("reading the member's certificate authority: %w", err)
		}
	}
	var trial corev1.Secret
	if err := store(&trial, newKubeconfig(endpoint), token{}); err != nil {
		return nil, err
	}
	if _, err := kubeconfig.Load(&trial, v1alpha1.ManagedClusterSpec{}, kubeconfig.Policy{AllowInsecureTLS: true}); err != nil {
		return nil, fmt.Errorf("the hub could not use the member's address: %w", err)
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

func newKubeconfig(endpoint *clientcmdapi.Cluster) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"member": endpoint},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"crdfleet": {}},
		Contexts:       map[string]*clientcmdapi.Context{"member": {Cluster: "member", AuthInfo: "crdfleet"}},
		CurrentContext: "member",
	}
}

// store puts file in a Secret, with a token and the time to renew it.
func store(secret *corev1.Secret, file *clientcmdapi.Config, t token) error {
	user := file.AuthInfos["crdfleet"]
	if user == nil {
		return errors.New("the kubeconfig has lost the user that join gave it")
	}
	user.Token = t.value
	data, err := clientcmd.Write(*file)
	if err != nil {
		return errors.New("the kubeconfig cannot be encoded")
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[keyKubeconfig] = data
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationRenewAfter, t.renewAfter.UTC().Format(time.RFC3339))
	return nil
}
