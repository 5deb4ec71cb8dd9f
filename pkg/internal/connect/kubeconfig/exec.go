package kubeconfig

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// execClusterExtension is the cluster extension that is handed to a plugin.
const execClusterExtension = "client.authentication.k8s.io/exec"

var (
	execAPIVersions = []string{"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"}

	// variableName leaves no room for "PATH=/tmp:" or an exported shell function.
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

	// steeringVariable matches the variables through which an allowed plugin
	// could be turned into another program.
	steeringVariable = regexp.MustCompile(`(?i)` + strings.Join([]string{
		// The dynamic loader and the C library.
		`^(LD_|DYLD_|GCONV_|GLIBC_|MALLOC_|OPENSSL_|SSL)`,
		// Shells and interpreters: many plugins are scripts.
		`^(BASH|PERL|RUBY|GEM_|NODE_|LUA_|_?JAVA_|JDK_|DOTNET_|CORECLR_|GIT_|_?PYI_|_MEI)|PYTHON`,
		`^(ENV|IFS|SHELL|SHELLOPTS|PS4|GODEBUG)$`,
		// Programs that a plugin may start.
		`(PAGER|BROWSER|EDITOR|VISUAL|ASKPASS)$`,
		// Where programs, settings and credentials are looked for.
		`(PATH|HOME|DIRS?|_FILE|CONFIG|_BUNDLE|_CREDENTIALS)$`,
		// Where the hub's own cloud credentials would be sent.
		`PROXY$|ENDPOINT(_|$)|_(HOST|URL|URI)$`,
		// What client-go itself tells the plugin.
		`^KUBERNETES_`,
	}, "|"))
)

func (p Policy) checkExec(plugin *clientcmdapi.ExecConfig) error {
	if strings.ContainsAny(plugin.Command, `/\`) {
		return &UnsafeError{Key: "exec", Flag: flagAllowExec,
			reason: "it would run a program on the hub, and its command must first be a bare name, not a path"}
	}
	if plugin.Command == "" || !slices.Contains(p.AllowExec, plugin.Command) {
		return &UnsafeError{Key: "exec", Flag: flagAllowExec, reason: "it would run a program on the hub that is not on the allowed list"}
	}
	for i, variable := range plugin.Env {
		if err := p.checkVariable(fmt.Sprintf("exec.env[%d]", i), variable); err != nil {
			return err
		}
	}
	return nil
}

// checkVariable judges a variable that is set for a plugin under key.
func (p Policy) checkVariable(key string, variable clientcmdapi.ExecEnvVar) error {
	name := variable.Name
	if !variableName.MatchString(name) {
		return &UnsafeError{Key: key, reason: "a variable's name has only letters, digits and underscores"}
	}
	if steeringVariable.MatchString(name) && !slices.Contains(p.AllowExecEnv, name) && !slices.Contains(p.AllowExecEnv, name+"="+variable.Value) {
		return &UnsafeError{Key: key, Flag: flagAllowExecEnv,
			reason: fmt.Sprintf("%.64s could change what the plugin runs, reads or contacts, and is not allowed with that value", name)}
	}
	return nil
}

// execProvider configures a plugin that has passed checkExec. The install hint
// is left out because client-go would copy it into errors.
func execProvider(plugin *clientcmdapi.ExecConfig, cluster *clientcmdapi.Cluster) (*clientcmdapi.ExecConfig, error) {
	if !slices.Contains(execAPIVersions, plugin.APIVersion) {
		return nil, errors.New("exec.apiVersion must be " + strings.Join(execAPIVersions, " or "))
	}
	path, err := exec.LookPath(plugin.Command)
	if err != nil {
		// The name may be shown: it is one that the operator listed.
		return nil, fmt.Errorf("the allowed plugin is not on the hub's PATH: %w", err)
	}
	return &clientcmdapi.ExecConfig{
		Command:            path,
		Args:               plugin.Args,
		Env:                plugin.Env,
		APIVersion:         plugin.APIVersion,
		ProvideClusterInfo: plugin.ProvideClusterInfo,
		Config:             cluster.Extensions[execClusterExtension],
		InteractiveMode:    clientcmdapi.NeverExecInteractiveMode,
	}, nil
}
