package kubeconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

const flagProviderFile = "--clusterprofile-provider-file"

// What a provider does with the arguments and variables that a profile offers.
const (
	policyIgnore      = "Ignore"
	policyAppend      = "Append"
	policyAppendIfNew = "AppendIfNotExists"
	policyReplace     = "Replace"
)

// A provider is an entry in the file of KEP-5339: the plugin for the profiles that
// offer access under its name.
type provider struct {
	Name       string                  `json:"name"`
	Exec       clientcmdapi.ExecConfig `json:"execConfig"`
	ArgsPolicy string                  `json:"profileSourcedCLIArgsPolicy"`
	EnvPolicy  string                  `json:"profileSourcedEnvVarsPolicy"`
}

// WithProviders returns the policy with the providers in a file, or as it is if path is empty.
func (p Policy) WithProviders(path string) (Policy, error) {
	if path == "" {
		return p, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return p, fmt.Errorf("%s: %w", flagProviderFile, err)
	}
	if p.providers, err = p.parseProviders(data); err != nil {
		return p, fmt.Errorf("%s: %s: %w", flagProviderFile, path, err)
	}
	return p, nil
}

// HasProviders reports whether any profile could lead to a cluster.
func (p Policy) HasProviders() bool { return len(p.providers) > 0 }

func (p Policy) parseProviders(raw []byte) ([]provider, error) {
	text, err := yamltext.Decode(raw)
	data := []byte(text)
	if err != nil {
		return nil, fmt.Errorf("line %d: the text is neither UTF-8 nor UTF-16", lineAt(data, len(data)))
	}
	var file struct {
		Providers []provider `json:"providers"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A misspelt policy would otherwise mean Ignore.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("line %d: %w", lineAt(data, offsetOf(err, data)), err)
	}
	if rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, fmt.Errorf("line %d: there is more after the JSON object", lineAt(data, len(data)-len(rest)))
	}
	if len(file.Providers) == 0 {
		return nil, errors.New(`it has no providers; write {"providers": [{"name": …, "execConfig": …}]}`)
	}
	for i, entry := range file.Providers {
		if err := p.checkProvider(entry, file.Providers[:i]); err != nil {
			return nil, fmt.Errorf("providers[%d]: %w", i, err)
		}
	}
	return file.Providers, nil
}

func (p Policy) checkProvider(entry provider, earlier []provider) error {
	switch plugin := filepath.Base(entry.Exec.Command); {
	case entry.Name == "":
		return errors.New("name is missing")
	case slices.ContainsFunc(earlier, func(other provider) bool { return other.Name == entry.Name }):
		return fmt.Errorf("an earlier provider is named %q too", entry.Name)
	case entry.Exec.Command == "":
		return errors.New("execConfig.command is missing")
	case !slices.Contains(execAPIVersions, entry.Exec.APIVersion):
		return errors.New("execConfig.apiVersion must be " + strings.Join(execAPIVersions, " or "))
	case !slices.Contains([]string{"", policyIgnore, policyAppend}, entry.ArgsPolicy):
		return fmt.Errorf("profileSourcedCLIArgsPolicy is %q; use %s or %s", entry.ArgsPolicy, policyIgnore, policyAppend)
	case !slices.Contains([]string{"", policyIgnore, policyAppendIfNew, policyReplace}, entry.EnvPolicy):
		return fmt.Errorf("profileSourcedEnvVarsPolicy is %q; use %s, %s or %s", entry.EnvPolicy, policyIgnore, policyAppendIfNew, policyReplace)
	case !slices.Contains(p.AllowExec, plugin):
		// One list names all the programs whose tokens others can direct.
		return fmt.Errorf("whoever writes a profile chooses where the token of %q goes; add that name to %s to accept this", plugin, flagAllowExec)
	}
	return nil
}

// offsetOf finds the place that an error of encoding/json is about.
func offsetOf(err error, data []byte) int {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return int(syntax.Offset) - 1
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return int(mismatch.Offset) - 1
	}
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return bytes.Index(data, []byte(key))
	}
	return len(data)
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(max(offset, 0), len(data))], []byte("\n"))
}
