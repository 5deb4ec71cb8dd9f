// Package kubeconfig turns the untrusted kubeconfig in a Secret, or a
// ClusterProfile, into a client configuration.
//
// Whoever writes such a Secret must not gain the hub's files, programs or
// identity. So the configuration is assembled here, field by field, and not by
// clientcmd, which opens files while validating, falls back to the environment
// and quotes its input in errors. No error from this package quotes a Secret's
// values, since errors end up in a status that many may read.
package kubeconfig

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
)

// wellKnownKeys are where other tools keep a kubeconfig, in order of preference.
var wellKnownKeys = []string{"kubeconfig", "value", "value.yaml", "config"}

// syntaxErrorLine is anchored so that the digits cannot come from the input.
var syntaxErrorLine = regexp.MustCompile(`^(?:error converting YAML to JSON: )?yaml: line (\d+):`)

// Access is the way to a cluster.
type Access struct {
	*rest.Config
	// Fingerprint changes with all of the configuration but the value of its token.
	Fingerprint string
}

// Load returns the way to the cluster that spec describes, given its Secret: a
// kubeconfig, of which only the chosen context is used or judged, or a cluster in
// Argo CD's format.
//
// The error is an [*UnsafeError] if policy or the Secret's list of hosts forbids
// it. Any other error means that the Secret is invalid.
func Load(secret *corev1.Secret, spec v1alpha1.ManagedClusterSpec, policy Policy) (Access, error) {
	cluster, user, err := read(secret.Data, spec, policy)
	if err != nil {
		return Access{}, err
	}
	allowed, err := hosts.Of(&secret.ObjectMeta)
	if err != nil {
		return Access{}, err
	}
	key := "server"
	own, err := parseServer(key, cluster.Server, cluster, user, policy)
	address := own
	if spec.Server != "" {
		key = "spec.server"
		address, err = parseServer(key, spec.Server, cluster, user, policy)
	}
	if err != nil {
		return Access{}, err
	}
	if err := checkHost(key, address, own, cluster, allowed); err != nil {
		return Access{}, err
	}
	return accessTo(address, cluster, user, allowed, secret.Annotations[v1alpha1.AnnotationHosts])
}

// accessTo ends the loading of all that has passed the policy. allowed are the hosts
// that redirects may lead to, and listed is how they were written.
func accessTo(address *url.URL, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, allowed hosts.List, listed string) (Access, error) {
	cfg, err := assemble(address, cluster, user)
	if err != nil {
		return Access{}, err
	}
	cfg.Wrap(func(base http.RoundTripper) http.RoundTripper { return confined{base, address, allowed} })

	tokenless := *user
	tokenless.Token = ""
	described, err := json.Marshal([]any{cfg.Host, cluster, tokenless, cfg.BearerToken != "", listed})
	if err != nil {
		return Access{}, errors.New("the kubeconfig has a malformed extension")
	}
	return Access{Config: cfg, Fingerprint: fmt.Sprintf("%x", sha256.Sum256(described))}, nil
}

// read returns the cluster and the user that spec chooses, if policy allows them.
func read(data map[string][]byte, spec v1alpha1.ManagedClusterSpec, policy Policy) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	if spec.SecretRef.Key == "" && isArgoCD(data) {
		if spec.Context != "" {
			return nil, nil, errors.New("a Secret in Argo CD's format has no contexts; remove spec.context")
		}
		return fromArgoCD(data, policy)
	}
	raw, err := pickKey(data, spec.SecretRef.Key)
	if err != nil {
		return nil, nil, err
	}
	file, err := parse(raw)
	if err != nil {
		return nil, nil, err
	}
	cluster, user, err := pickContext(file, spec.Context)
	if err != nil {
		return nil, nil, err
	}
	return cluster, user, policy.check(cluster, user)
}

func pickKey(data map[string][]byte, key string) ([]byte, error) {
	if key != "" {
		raw, ok := data[key]
		if !ok {
			return nil, fmt.Errorf("the Secret has no key %q; correct spec.secretRef.key", key)
		}
		return raw, nil
	}
	for _, key := range wellKnownKeys {
		if raw, ok := data[key]; ok {
			return raw, nil
		}
	}
	if raw, ok := only(data); ok {
		return raw, nil
	}
	return nil, fmt.Errorf("the Secret has none of the keys %s; use one of them, or set spec.secretRef.key",
		strings.Join(wellKnownKeys, ", "))
}

func parse(raw []byte) (*clientcmdapi.Config, error) {
	file, err := clientcmd.Load(raw)
	if err == nil {
		return file, nil
	}
	if match := syntaxErrorLine.FindStringSubmatch(err.Error()); match != nil {
		return nil, fmt.Errorf("the kubeconfig is not valid YAML near line %s", match[1])
	}
	return nil, errors.New("the Secret does not hold a well-formed kubeconfig; " +
		"kubectl config view --kubeconfig FILE shows what is wrong with it")
}

func pickContext(file *clientcmdapi.Config, name string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	var context *clientcmdapi.Context
	switch {
	case len(file.Contexts) == 0:
		return nil, nil, errors.New("the kubeconfig has no contexts")
	case name != "":
		if context = file.Contexts[name]; context == nil {
			return nil, nil, fmt.Errorf("the kubeconfig has no context %q; correct spec.context", name)
		}
	case file.CurrentContext != "":
		if context = file.Contexts[file.CurrentContext]; context == nil {
			return nil, nil, errors.New("the kubeconfig's current-context names none of its contexts; correct it, or set spec.context")
		}
	default:
		if context, _ = only(file.Contexts); context == nil {
			return nil, nil, fmt.Errorf("the kubeconfig has %d contexts and no current-context; set that, or spec.context", len(file.Contexts))
		}
	}

	cluster := file.Clusters[context.Cluster]
	if cluster == nil {
		return nil, nil, errors.New("the context names a cluster that the kubeconfig does not have")
	}
	user := file.AuthInfos[context.AuthInfo]
	if user == nil {
		if context.AuthInfo != "" {
			return nil, nil, errors.New("the context names a user that the kubeconfig does not have")
		}
		user = clientcmdapi.NewAuthInfo()
	}
	return cluster, user, nil
}

// only returns the value of a map that has exactly one.
func only[V any](m map[string]V) (value V, ok bool) {
	if len(m) != 1 {
		return value, false
	}
	return slices.Collect(maps.Values(m))[0], true
}
