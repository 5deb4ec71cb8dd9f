package kustomize

import (
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdfleet/crdfleet/pkg/internal/source/child"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A base counts each time it is included, since the library builds it each time. Bases
// that multiply take no memory, and would hold a child for all of its time.
const maxKustomizeFolders = 2000

// kustomizeFS shows a tree to the kustomize library. The library has every
// folder confirmed before it reads the kustomization there, and that is when
// the kustomization is vetted.
type kustomizeFS struct {
	// FileSystem is empty. A build needs only CleanedAbs and ReadFile.
	filesys.FileSystem
	request
	source child.Files

	vetted    map[string]bool
	folders   int
	originals originals
	inputs    []manifest.File
	// refusal is why the build may not go on. After it, every call fails.
	refusal error
}

func newKustomizeFS(r request, source child.Files) *kustomizeFS {
	return &kustomizeFS{FileSystem: filesys.MakeFsInMemory(), request: r, source: source, vetted: map[string]bool{}}
}

func (k *kustomizeFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	e, _, err := k.find(name)
	if err != nil {
		return "", "", err
	}
	absolute := path.Join("/", e.Resolved)
	if !e.IsDir {
		return filesys.ConfirmedDir(filepath.FromSlash(path.Dir(absolute))), path.Base(absolute), nil
	}
	if k.folders++; k.folders > maxKustomizeFolders {
		k.refusal = fault.Invalidf("it includes folders more often than the limit of %d times", maxKustomizeFolders)
	} else if !k.vetted[e.Resolved] {
		k.vetted[e.Resolved] = true
		k.refusal = k.vetFolder(e.Resolved)
	}
	return filesys.ConfirmedDir(filepath.FromSlash(absolute)), "", k.refusal
}

func (k *kustomizeFS) ReadFile(name string) ([]byte, error) {
	e, _, err := k.find(name)
	if err != nil {
		return nil, err
	}
	if e.IsDir {
		return nil, fault.Invalidf("%s is a folder", e.Name)
	}
	var data []byte
	data, k.refusal = k.load(e)
	if k.Traced {
		k.inputs = append(k.inputs, manifest.File{Name: e.Name, Data: data})
	}
	return data, k.refusal
}

// find looks up a path from the top of the tree.
func (k *kustomizeFS) find(name string) (file child.File, absent bool, err error) {
	if k.refusal != nil {
		return child.File{}, false, k.refusal
	}
	route := strings.TrimPrefix(filepath.ToSlash(name), "/")
	return k.source.Find(path.Join(k.Prefix, route), route)
}

func (k *kustomizeFS) load(file child.File) ([]byte, error) {
	data, err := k.source.Read(file)
	if err != nil {
		return nil, err
	}
	if data, err = prepareInput(file.Name, data, k.Traced); err != nil {
		return nil, err
	}
	return k.originals.collect(file.Name, data), nil
}
