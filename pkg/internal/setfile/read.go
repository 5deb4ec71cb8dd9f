// Package setfile reads a CRDSet from a file as the hub's API server would take it,
// and loads its source with no hub process.
package setfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fetch"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const (
	kindSet = "CRDSet"
	// maxNodes bounds the keys and values of a file, which is held in memory as a whole.
	maxNodes = 4 << 20
)

// File is the objects in one file, of which at least one is a CRDSet.
type File struct {
	name string
	sets []*yaml.Node
	// configMaps may hold a set's source.
	configMaps []*yaml.Node
}

// Set is a valid CRDSet, with its defaults.
type Set struct {
	*v1alpha1.CRDSet
	file *File
	node *yaml.Node
}

// Open reads a file of any number of documents and lists.
func Open(path string, stdin io.Reader) (*File, error) {
	name := "stdin"
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name the CRDSet's file, or pipe in the output of kustomize build and give -", path)
		}
		name, stdin = path, file
	}
	data, err := fetch.ReadBlob(name, stdin, -1)
	if err != nil {
		return nil, err
	}
	return parse(name, data)
}

// The YAML library reports a line only as part of its text.
var yamlPlace = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?(?:line (\d+): )?`)

func parse(name string, data []byte) (*File, error) {
	f := &File{name: name}
	text, err := yamltext.Decode(data)
	if err != nil {
		return nil, f.errorAt(1+strings.Count(text, "\n"), "not valid UTF-8; save the file as UTF-8 text")
	}
	if yamltext.EstimateNodes(text) > maxNodes {
		return nil, fmt.Errorf("%s has more than %d keys and values; give the CRDSet a file of its own", name, maxNodes)
	}
	var gauge yamltext.Gauge
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%w%s", f.yamlError(err, "not valid YAML or JSON: "), yamltext.PasteHint(text))
		}
		for _, root := range document.Content {
			if line, err := gauge.Check(root); err != nil {
				return nil, f.errorAt(line, "%v", err)
			}
			f.collect(root)
		}
	}
	if len(f.sets) == 0 {
		return nil, fmt.Errorf("%s holds no CRDSet; CRDs themselves go with -f%s", name, yamltext.PasteHint(text))
	}
	return f, nil
}

// collect takes for a CRDSet whatever says so once, in any letter case, or has its
// group and shape, so that a damaged one is refused and not passed over.
func (f *File) collect(node *yaml.Node) {
	switch kinds := values(node, "kind"); {
	case slices.ContainsFunc(kinds, func(kind *yaml.Node) bool { return strings.EqualFold(kind.Value, kindSet) }),
		strings.HasPrefix(textAt(node, "apiVersion"), v1alpha1.GroupVersion.Group) && slices.ContainsFunc(values(node, "spec"), hasSource):
		f.sets = append(f.sets, node)
	case textAt(node, "kind") == "ConfigMap":
		f.configMaps = append(f.configMaps, node)
	case strings.HasSuffix(textAt(node, "kind"), "List"):
		for _, items := range values(node, "items") {
			for _, item := range items.Content {
				f.collect(resolve(item))
			}
		}
	}
}

func hasSource(spec *yaml.Node) bool { return values(spec, "source") != nil }

// Names returns those of the file's sets.
func (f *File) Names() []string {
	names := make([]string, len(f.sets))
	for i, node := range f.sets {
		names[i] = textAt(node, "metadata", "name")
	}
	return names
}

// Set returns the CRDSet of that name or, for "", the only one.
func (f *File) Set(name string) (*Set, error) {
	names := f.Names()
	if name == "" {
		name = names[0]
		if slices.ContainsFunc(names, func(other string) bool { return other != name }) {
			return nil, fmt.Errorf("%s holds %d CRDSets (%s); choose one with --set", f.name, len(names), excerpt.List(names, 8))
		}
	}
	i := slices.Index(names, name)
	if i < 0 {
		return nil, fmt.Errorf("%s holds no CRDSet named %s, only %s", f.name, name, excerpt.List(names, 8))
	}
	if again := slices.Index(names[i+1:], name); again >= 0 {
		return nil, f.errorAt(f.sets[i+1+again].Line, "a second CRDSet named %s; the first is at line %d", name, f.sets[i].Line)
	}
	set := &Set{file: f, node: f.sets[i]}
	return set, set.admit()
}

// Fault returns err as one about a field of the set, such as spec.patches[1].
func (s *Set) Fault(field string, err error) error {
	return &yamltext.FileError{Place: fmt.Sprintf("%s:%d", s.file.name, lineOf(s.node, field)), Err: err}
}

func (f *File) errorAt(line int, format string, args ...any) error {
	return &yamltext.FileError{Place: fmt.Sprintf("%s:%d", f.name, line), Err: fmt.Errorf(format, args...)}
}

func (f *File) yamlError(err error, prefix string) error {
	place, cause := f.name, err.Error()
	if match := yamlPlace.FindStringSubmatch(cause); match != nil {
		place, cause = strings.TrimSuffix(place+":"+match[1], ":"), cause[len(match[0]):]
	}
	cause, _, _ = strings.Cut(cause, "\n")
	return &yamltext.FileError{Place: place, Err: errors.New(prefix + cause)}
}
