package kustomize

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/pkg/internal/source/child"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// remoteReference matches all that the library would download or clone. It has
// no switch for that, and does it behind the file system's back.
var remoteReference = regexp.MustCompile(`(?i)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

var errHelmInflation = fault.Invalidf("Helm charts are not inflated in a kustomization: use the helm source")

// vetFolder refuses a kustomization that reaches outside the tree, or runs anything.
func (k *kustomizeFS) vetFolder(folder string) error {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file, absent, err := k.find(path.Join(folder, name))
		if absent || file.IsDir {
			continue
		}
		if err != nil {
			return err
		}
		data, err := k.load(file)
		if err != nil {
			return err
		}
		var spec types.Kustomization
		if err := spec.Unmarshal(data); err != nil {
			return fault.Invalidf("%s: %w", file.Name, err)
		}
		if err := k.vet(folder, &spec); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return nil
}

func (k *kustomizeFS) vet(folder string, spec *types.Kustomization) error {
	spec.FixKustomization() // folds the deprecated fields into their successors
	if len(spec.HelmCharts) > 0 {
		return errHelmInflation
	}

	named := references{Path: spec.OpenAPI["path"], Paths: spec.PatchesStrategicMerge, Replacements: spec.Replacements} //nolint:staticcheck // deprecated, but still built
	all := []references{named}
	for _, patch := range slices.Concat(spec.Patches, spec.PatchesJson6902) { //nolint:staticcheck // deprecated, but still built
		all = append(all, references{Path: patch.Path})
	}
	for _, generator := range spec.ConfigMapGenerator {
		all = append(all, references{KvPairSources: generator.KvPairSources})
	}
	for _, generator := range spec.SecretGenerator {
		all = append(all, references{KvPairSources: generator.KvPairSources})
	}
	for _, name := range slices.Concat(spec.Resources, spec.Components, spec.Crds, spec.Configurations) {
		all = append(all, references{Path: name})
	}
	for _, plugin := range slices.Concat(spec.Generators, spec.Transformers, spec.Validators) {
		configured, err := k.pluginReferences(folder, plugin)
		if err != nil {
			return err
		}
		all = append(all, configured...)
	}
	for _, r := range all {
		if err := k.vetReferences(folder, r); err != nil {
			return err
		}
	}
	return nil
}

// references are the fields through which a built-in plugin reads files.
type references struct {
	types.KvPairSources
	Path           string                      `json:"path"`
	TargetFilePath string                      `json:"targetFilePath"`
	Paths          []types.PatchStrategicMerge `json:"paths"` // or the patches themselves
	Replacements   []types.ReplacementField    `json:"replacements"`
}

func (k *kustomizeFS) vetReferences(folder string, r references) error {
	names := append([]string{r.Path, r.TargetFilePath, r.EnvSource}, r.EnvSources...)
	for _, source := range r.FileSources {
		names = append(names, source[strings.Index(source, "=")+1:]) // [key=]path
	}
	for _, replacement := range r.Replacements {
		names = append(names, replacement.Path)
	}
	for _, patch := range r.Paths {
		if _, err := objectFactory().RF().SliceFromBytes([]byte(patch)); err != nil || remoteReference.MatchString(string(patch)) {
			names = append(names, string(patch))
		}
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		if _, err := k.follow(folder, name); err != nil {
			return err
		}
	}
	return nil
}

// follow finds what a kustomization in folder refers to.
func (k *kustomizeFS) follow(folder, name string) (child.File, error) {
	switch {
	case remoteReference.MatchString(name):
		// A URL may carry credentials.
		shown, _, _ := strings.Cut(fault.Describe(name), "?")
		return child.File{}, fault.Invalidf("%s is remote, and a kustomization is built without the network: copy it into the source", fault.Summary(shown))
	case path.IsAbs(name):
		return child.File{}, fault.Invalidf("%s is an absolute path: make it relative to the kustomization", fault.Summary(name))
	}
	file, _, err := k.source.Find(fault.Summary(name), path.Join(folder, name))
	return file, err
}

// pluginReferences reads an entry of generators, transformers or validators.
func (k *kustomizeFS) pluginReferences(folder, plugin string) ([]references, error) {
	configs, err := objectFactory().NewResMapFromBytes([]byte(plugin))
	if err != nil { // It is not inline, then.
		file, err := k.follow(folder, plugin)
		if err != nil {
			return nil, err
		}
		if file.IsDir {
			// Its own patches could make a URL that no file shows.
			return nil, fault.Invalidf("%s is a folder of generators or transformers, which is not supported: list its files", file.Name)
		}
		data, err := k.load(file)
		if err != nil {
			return nil, err
		}
		if configs, err = objectFactory().NewResMapFromBytes(data); err != nil {
			return nil, fault.Invalidf("%s: %w", file.Name, err)
		}
	}
	all := make([]references, configs.Size())
	for i, config := range configs.Resources() {
		switch {
		case config.GetApiVersion() != konfig.BuiltinPluginApiVersion:
			return nil, fault.Invalidf("%s is a plugin, and only kustomize's built-in ones are run", fault.Summary(config.GetKind()))
		case config.GetKind() == "HelmChartInflationGenerator":
			return nil, errHelmInflation
		}
		data, err := config.AsYAML()
		if err == nil {
			err = yaml.Unmarshal(data, &all[i])
		}
		if err != nil {
			return nil, fault.Invalidf("%s: %w", fault.Summary(config.GetKind()), err)
		}
	}
	return all, nil
}

func objectFactory() *resmap.Factory {
	return resmap.NewFactory(provider.NewDepProvider().GetResourceFactory())
}
