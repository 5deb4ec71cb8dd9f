// Package contexts chooses clusters from the user's own kubeconfig, which is
// trusted as kubectl trusts it.
package contexts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Choice says which contexts a command works on. The default is the current one.
type Choice struct {
	// Kubeconfig is the file, unless it is to be found as kubectl finds it.
	Kubeconfig string
	Named      []string
	All        bool
	UserAgent  string
}

func (c Choice) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	return rules
}

// Known returns the names of all contexts, chosen or not.
func (c Choice) Known() ([]string, error) {
	file, err := c.loadingRules().Load()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(file.Contexts)), nil
}

// Targets returns the chosen clusters: at least one, and none twice.
func (c Choice) Targets() ([]Target, error) {
	if c.All && len(c.Named) > 0 {
		return nil, errors.New("--context and --all-contexts exclude each other")
	}
	rules := c.loadingRules()
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if len(file.Contexts) == 0 {
		// Whoever named a file or a context did not mean the cluster that we run in.
		if c.Kubeconfig == "" && len(c.Named) == 0 && !c.All {
			if cfg, err := rest.InClusterConfig(); err == nil {
				return []Target{{Name: "in-cluster", Config: func() (*rest.Config, error) { return c.tune(cfg), nil }}}, nil
			}
		}
		return nil, fmt.Errorf("found no kubeconfig context in %s; use --kubeconfig or set KUBECONFIG",
			strings.Join(rules.GetLoadingPrecedence(), ", "))
	}

	names, err := choose(file, c.Named, c.All)
	if err != nil {
		return nil, err
	}
	targets := make([]Target, len(names))
	for i, name := range names {
		// clientcmd writes to the file's entries, and contexts may share them.
		client := clientcmd.NewNonInteractiveClientConfig(*file.DeepCopy(), name, &clientcmd.ConfigOverrides{}, rules)
		targets[i] = Target{Name: name, Config: func() (*rest.Config, error) {
			cfg, err := client.ClientConfig()
			if clientcmd.IsEmptyConfig(err) {
				return nil, fmt.Errorf("context %q names no cluster that the kubeconfig has", name)
			} else if err != nil {
				return nil, fmt.Errorf("context %q: %w", name, err)
			}
			return c.tune(cfg), nil
		}}
	}
	return targets, nil
}

func choose(file *clientcmdapi.Config, named []string, all bool) ([]string, error) {
	known := slices.Sorted(maps.Keys(file.Contexts))
	switch {
	case all:
		return known, nil
	case len(named) == 0 && file.CurrentContext == "":
		return nil, fmt.Errorf("the kubeconfig has no current context; use --context with one of: %s", strings.Join(known, ", "))
	case len(named) == 0:
		named = []string{file.CurrentContext}
	}
	var chosen []string
	for _, name := range named {
		if file.Contexts[name] == nil {
			return nil, fmt.Errorf("the kubeconfig has no context %q; it has: %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

func (c Choice) tune(cfg *rest.Config) *rest.Config {
	cfg.UserAgent = c.UserAgent
	cfg.QPS = -1 // the server's priority and fairness knows better than 5 requests a second
	return cfg
}
