package kustomize

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// A base counts each time it is included, since the library builds it each time.
const (
	maxKustomizeInput   = 64 << 20
	maxKustomizeFolders = 2000
)

// kustomizeFS shows a tree to the kustomize library. The library has every
// folder confirmed before it reads the kustomization there, and that is when
// the kustomization is vetted.
type kustomizeFS struct {
	// FileSystem is empty. A build needs only CleanedAbs and ReadFile.
	filesys.FileSystem
	tree.Resolver
	ctx context.Context

	vetted        map[string]bool
	folders       int
	input         int64
	changesSchema bool
	originals     originals
	// traced says that objects of all kinds matter, and has inputs kept.
	traced bool
	inputs []manifest.File
	// refusal is why the build may not go on. After it, every call fails.
	refusal error
}

func newKustomizeFS(ctx context.Context, t *tree.Tree) *kustomizeFS {
	return &kustomizeFS{FileSystem: filesys.MakeFsInMemory(), Resolver: tree.NewResolver(t), ctx: ctx, vetted: map[string]bool{}}
}

func (k *kustomizeFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	e, err := k.find(name)
	if err != nil {
		return "", "", err
	}
	absolute := path.Join("/", e.Resolved)
	if !e.Info.IsDir() {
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
	e, err := k.find(name)
	if err != nil {
		return nil, err
	}
	if e.Info.IsDir() {
		return nil, fault.Invalidf("%s is a folder", e.Name)
	}
	var data []byte
	data, k.refusal = k.load(e)
	if k.traced {
		k.inputs = append(k.inputs, manifest.File{Name: e.Name, Data: data})
	}
	return data, k.refusal
}

// find looks up a path from the top of the tree.
func (k *kustomizeFS) find(name string) (tree.Entry, error) {
	if k.refusal == nil {
		k.refusal = context.Cause(k.ctx)
	}
	if k.refusal != nil {
		return tree.Entry{}, k.refusal
	}
	route := strings.TrimPrefix(filepath.ToSlash(name), "/")
	return k.Resolve(path.Join(k.Prefix, route), ".", route)
}

func (k *kustomizeFS) load(file tree.Entry) ([]byte, error) {
	if k.input += file.Info.Size(); k.input > maxKustomizeInput {
		return nil, fault.Invalidf("%s takes the files past the limit of %d MiB a kustomization", file.Name, maxKustomizeInput>>20)
	}
	data, err := k.ReadEntry(file, &tree.Tally{})
	if err != nil {
		return nil, err
	}
	if data, err = prepareInput(file.Name, data, k.traced); err != nil {
		return nil, err
	}
	return k.originals.collect(file.Name, data), nil
}

// kustomizationsIn returns the paths of a folder's kustomization files.
func kustomizationsIn(t *tree.Tree, folder string) []string {
	var found []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := fs.Lstat(t.FS, path.Join(folder, name)); err == nil && !info.IsDir() {
			found = append(found, path.Join(folder, name))
		}
	}
	return found
}
