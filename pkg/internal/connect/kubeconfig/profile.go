package kubeconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clientcmdlatest "k8s.io/client-go/tools/clientcmd/api/latest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/hosts"
)

// The cluster extensions by which a profile adds to its plugin's arguments and environment.
const (
	argsExtension = "clusterprofiles.multicluster.x-k8s.io/exec/additional-args"
	envExtension  = "clusterprofiles.multicluster.x-k8s.io/exec/additional-envs"
)

// An offer is one way to a profile's cluster, for those who have the provider of its name.
type offer struct {
	Name    string              `json:"name"`
	Cluster clientcmdv1.Cluster `json:"cluster"`
}

// loadProfile puts a profile and its provider in a kubeconfig's terms, so that
// the same rules judge both. Its errors are like those of [Load].
func loadProfile(profile *Profile, policy Policy) (Access, error) {
	chosen, offered, err := policy.pickOffer(profile)
	if err != nil {
		return Access{}, err
	}
	cluster := clientcmdapi.NewCluster()
	if clientcmdlatest.Scheme.Convert(&offered, cluster, nil) != nil {
		return Access{}, fmt.Errorf("the cluster of its provider %s has a malformed extension", chosen.Name)
	}
	if cluster.Server == "" {
		return Access{}, fmt.Errorf("the cluster of its provider %s has no server", chosen.Name)
	}
	// The provider's own command and variables are the operator's, and are not judged.
	user := clientcmdapi.NewAuthInfo()
	if err := policy.check(cluster, user); err != nil {
		return Access{}, err
	}
	user.Exec = chosen.Exec.DeepCopy()
	if err := errors.Join(chosen.addArgs(user.Exec, cluster), chosen.addEnv(user.Exec, cluster, policy)); err != nil {
		return Access{}, err
	}
	address, err := parseServer("server", cluster.Server, cluster, user, policy)
	if err != nil {
		return Access{}, err
	}
	return accessTo(address, cluster, user, hosts.List{}, "")
}

// pickOffer returns the first provider of the file for which the profile has an offer.
func (p Policy) pickOffer(profile *Profile) (provider, clientcmdv1.Cluster, error) {
	if !p.HasProviders() {
		return provider{}, clientcmdv1.Cluster{}, fmt.Errorf("a profile has no credentials; name the plugins that make them with %s", flagProviderFile)
	}
	var status struct {
		Current []offer `json:"accessProviders"`
		Older   []offer `json:"credentialProviders"`
	}
	raw, err := json.Marshal(profile.Object["status"])
	if err != nil || json.Unmarshal(raw, &status) != nil {
		return provider{}, clientcmdv1.Cluster{}, errors.New("status.accessProviders or credentialProviders is not a list of names and clusters, with certificates in base64")
	}
	var names []string
	for _, known := range p.providers {
		for _, offered := range slices.Concat(status.Current, status.Older) {
			if offered.Name == known.Name {
				return known, offered.Cluster, nil
			}
		}
		names = append(names, known.Name)
	}
	return provider{}, clientcmdv1.Cluster{}, fmt.Errorf("status.accessProviders has none of the providers in %s: %s", flagProviderFile, strings.Join(names, ", "))
}

func (p provider) addArgs(plugin *clientcmdapi.ExecConfig, cluster *clientcmdapi.Cluster) error {
	if p.ArgsPolicy != policyAppend {
		return nil
	}
	var args []string
	if !readExtension(cluster, argsExtension, &args) {
		return fmt.Errorf("the extension %s is not a list of strings", argsExtension)
	}
	plugin.Args = append(plugin.Args, args...)
	return nil
}

func (p provider) addEnv(plugin *clientcmdapi.ExecConfig, cluster *clientcmdapi.Cluster, policy Policy) error {
	if p.EnvPolicy != policyAppendIfNew && p.EnvPolicy != policyReplace {
		return nil
	}
	var offered map[string]string
	if !readExtension(cluster, envExtension, &offered) {
		return fmt.Errorf("the extension %s is not a map of strings", envExtension)
	}
	for _, name := range slices.Sorted(maps.Keys(offered)) {
		same := func(own clientcmdapi.ExecEnvVar) bool { return own.Name == name }
		if p.EnvPolicy == policyAppendIfNew && slices.ContainsFunc(plugin.Env, same) {
			continue
		}
		variable := clientcmdapi.ExecEnvVar{Name: name, Value: offered[name]}
		if err := policy.checkVariable(envExtension, variable); err != nil {
			return err
		}
		plugin.Env = append(slices.DeleteFunc(plugin.Env, same), variable)
	}
	return nil
}

// readExtension reports whether an extension is absent or fits into. It is read as
// YAML, as by SIG Multicluster's library, so a number counts as a string.
func readExtension(cluster *clientcmdapi.Cluster, name string, into any) bool {
	extension, ok := cluster.Extensions[name].(*runtime.Unknown)
	return !ok || yaml.Unmarshal(extension.Raw, into) == nil
}
