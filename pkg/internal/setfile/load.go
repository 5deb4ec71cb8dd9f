package setfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
)

// Access is what a command has to reach a set's source with. A Secret is never among it:
// whoever edits the file could have one sent to a server of their own.
type Access struct {
	// Hub reads ConfigMaps and Flux sources with the user's rights. It is nil if there is no hub.
	Hub client.Reader
	// Namespace is the hub's, if that is known.
	Namespace string
	// Root stands for the hub's --source-root.
	Root string
	// StandIn, if set, has paths as -f takes them, which are read in place of the source.
	StandIn []string
	// StandInFlag is what errors call StandIn.
	StandInFlag string
	Stdin       io.Reader
}

// Load returns the revision that the hub would make of the set.
func (s *Set) Load(ctx context.Context, access Access) (*source.Content, error) {
	content, err := s.load(ctx, access)
	if err != nil {
		return nil, err
	}
	content.ChangeCause = cmp.Or(s.Annotations[v1alpha1.AnnotationChangeCause], content.ChangeCause)
	if verify := s.Spec.Source.Verify; verify != nil {
		content.Note = strings.TrimSuffix(fmt.Sprintf("signatures were not verified, as only the hub reads the keys in Secret %s; %s", verify.SecretRef.Name, content.Note), "; ")
	}
	return content, nil
}

func (s *Set) load(ctx context.Context, access Access) (*source.Content, error) {
	spec, standInHint := source.SpecOf(s.CRDSet), "give a copy of its files with "+access.StandInFlag
	if len(access.StandIn) > 0 {
		whole, err := spec.ReadInstead(ctx, access.StandIn, access.Stdin)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", access.StandInFlag, err)
		}
		content, err := spec.Refine(whole)
		return content, s.blame(err)
	}

	env := source.Env{Client: access.Hub, Namespace: access.Namespace, Root: access.Root, CommandLine: true}
	if spec.ConfigMap != nil {
		beside, err := s.file.configMap(spec.ConfigMap.Name, access.Namespace)
		if err != nil {
			return nil, err
		} else if beside != nil {
			content, err := spec.LoadConfigMap(ctx, beside)
			return content, s.blame(err)
		}
	}
	switch {
	case spec.ConfigMap != nil && access.Hub == nil:
		return nil, s.blame(fmt.Errorf("ConfigMap %s is on the hub, which this command does not read; put it into the same file, or %s", spec.ConfigMap.Name, standInHint))
	case spec.Flux != nil && access.Hub == nil:
		return nil, s.blame(errors.New("a Flux source is served on the hub, which this command does not read; " + standInHint))
	case spec.Directory != nil && access.Root == "":
		return nil, s.blame(errors.New("a directory source is on the hub's disk; name the folder that stands for the hub's with --source-root, or " + standInHint))
	}

	content, err := source.NewLoader(spec.WithoutSecret(), env).Load(ctx)
	switch secret := source.SecretName(spec.Source); {
	case err == nil || source.IsInvalid(err):
	case secret != "":
		err = fmt.Errorf("%w; only the hub uses Secret %s, so log in yourself or %s", err, secret, standInHint)
	case spec.Flux != nil:
		err = fmt.Errorf("%w; if it can be reached only inside the hub's cluster, %s", err, standInHint)
	}
	return content, s.blame(err)
}

var blamed = regexp.MustCompile(`^(?:spec\.)?(patches\[\d+\]|conversions(?:\[\d+\])?)|^(definitions\[\d+\])`)

// blame puts an error of loading at the part of the spec that it names, or else at the source.
func (s *Set) blame(err error) error {
	if err == nil {
		return nil
	}
	switch match := blamed.FindStringSubmatch(err.Error()); {
	case match == nil:
		return s.Fault("spec.source", err)
	case match[1] != "":
		return s.Fault("spec."+match[1], err)
	default:
		return s.Fault("spec.source."+match[2], err)
	}
}

// configMap returns the file's ConfigMap of that name, or nil. It is what the hub will
// read once the file is applied.
func (f *File) configMap(name, namespace string) (*corev1.ConfigMap, error) {
	var found *yaml.Node
	for _, node := range f.configMaps {
		in := textAt(node, "metadata", "namespace")
		if textAt(node, "metadata", "name") != name || in != "" && namespace != "" && in != namespace {
			continue
		}
		if found != nil {
			return nil, f.errorAt(node.Line, "a second ConfigMap named %s; the first is at line %d", name, found.Line)
		}
		found = node
	}
	if found == nil {
		return nil, nil
	}
	data, err := f.toJSON(found)
	if err != nil {
		return nil, err
	}
	configMap := &corev1.ConfigMap{}
	if err := json.Unmarshal(data, configMap); err != nil {
		return nil, f.errorAt(found.Line, "ConfigMap %s: %v", name, err)
	}
	return configMap, nil
}
