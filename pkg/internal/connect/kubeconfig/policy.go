package kubeconfig

import (
	"fmt"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	flagAllowExec        = "--allow-exec"
	flagAllowExecEnv     = "--allow-exec-env"
	flagAllowInsecureTLS = "--allow-insecure-tls"
)

// Policy holds the exceptions that the hub's operator has made. The zero value
// makes none.
type Policy struct {
	// AllowExec names the credential plugins that a kubeconfig may run. Each is
	// a bare name, looked up on the hub's PATH.
	AllowExec []string
	// AllowExecEnv has the variables that a kubeconfig may set for a plugin although
	// they could steer it: NAME for any value, or NAME=VALUE for that one.
	AllowExecEnv []string
	// AllowInsecureTLS permits insecure-skip-tls-verify and plain HTTP.
	AllowInsecureTLS bool

	// providers make the credentials for ClusterProfiles. [Policy.WithProviders] sets them.
	providers []provider
}

// Validate refuses an exception that could never apply.
func (p Policy) Validate() error {
	for _, plugin := range p.AllowExec {
		if plugin == "" || strings.ContainsAny(plugin, `/\`) {
			return fmt.Errorf("%s: %q is not a bare name; put the plugin on the PATH and give its name", flagAllowExec, plugin)
		}
	}
	for _, entry := range p.AllowExecEnv {
		if name, _, _ := strings.Cut(entry, "="); !variableName.MatchString(name) {
			return fmt.Errorf("%s: %q is not a variable's name; give NAME or NAME=VALUE", flagAllowExecEnv, name)
		}
	}
	return nil
}

// UnsafeError reports a kubeconfig that the policy forbids.
type UnsafeError struct {
	// Key is the offending key, as it is spelled in a kubeconfig.
	Key string
	// Flag is the hub's flag that would allow it, or empty if none would.
	Flag string

	reason string
}

// Error names the key, why it is refused and what to do instead.
func (e *UnsafeError) Error() string {
	message := fmt.Sprintf("%s is refused: %s", e.Key, e.reason)
	if e.Flag != "" {
		message += fmt.Sprintf("; the hub's %s flag allows it", e.Flag)
	}
	return message
}

func (p Policy) check(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	for _, file := range []struct{ key, path, instead string }{
		{"certificate-authority", cluster.CertificateAuthority, "certificate-authority-data"},
		{"client-certificate", user.ClientCertificate, "client-certificate-data"},
		{"client-key", user.ClientKey, "client-key-data"},
		{"tokenFile", user.TokenFile, "token"},
	} {
		if file.path != "" {
			return &UnsafeError{Key: file.key, reason: "it would read a file on the hub; use " + file.instead}
		}
	}
	if user.AuthProvider != nil {
		return &UnsafeError{Key: "auth-provider", reason: "it can read files and run programs on the hub; use a token or a client certificate"}
	}
	if user.Exec != nil {
		if err := p.checkExec(user.Exec); err != nil {
			return err
		}
	}
	if cluster.InsecureSkipTLSVerify && !p.AllowInsecureTLS {
		return &UnsafeError{Key: "insecure-skip-tls-verify", Flag: flagAllowInsecureTLS, reason: "anyone on the way could pose as the cluster"}
	}
	return nil
}
