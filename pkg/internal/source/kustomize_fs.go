package source

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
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
	resolver
	ctx context.Context

	vetted        map[string]bool
	folders       int
	input         int64
	changesSchema bool
	// refusal is why the build may not go on. After it, every call fails.
	refusal error
}

func newKustomizeFS(ctx context.Context, t *tree) *kustomizeFS {
	return &kustomizeFS{FileSystem: filesys.MakeFsInMemory(), resolver: newResolver(t), ctx: ctx, vetted: map[string]bool{}}
}

func (k *kustomizeFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	e, err := k.find(name)
	if err != nil {
		return "", "", err
	}
	absolute := path.Join("/", e.resolved)
	if !e.info.IsDir() {
		return filesys.ConfirmedDir(filepath.FromSlash(path.Dir(absolute))), path.Base(absolute), nil
	}
	if k.folders++; k.folders > maxKustomizeFolders {
		k.refusal = invalidf("it includes folders more often than the limit of %d times", maxKustomizeFolders)
	} else if !k.vetted[e.resolved] {
		k.vetted[e.resolved] = true
		k.refusal = k.vetFolder(e.resolved)
	}
	return filesys.ConfirmedDir(filepath.FromSlash(absolute)), "", k.refusal
}

func (k *kustomizeFS) ReadFile(name string) ([]byte, error) {
	e, err := k.find(name)
	if err != nil {
		return nil, err
	}
	if e.info.IsDir() {
		return nil, invalidf("%s is a folder", e.name)
	}
	var data []byte
	data, k.refusal = k.load(e)
	return data, k.refusal
}

// find looks up a path from the top of the tree.
func (k *kustomizeFS) find(name string) (entry, error) {
	if k.refusal == nil {
		k.refusal = context.Cause(k.ctx)
	}
	if k.refusal != nil {
		return entry{}, k.refusal
	}
	route := strings.TrimPrefix(filepath.ToSlash(name), "/")
	return k.resolve(path.Join(k.prefix, route), ".", route)
}

func (k *kustomizeFS) load(file entry) ([]byte, error) {
	if k.input += file.info.Size(); k.input > maxKustomizeInput {
		return nil, invalidf("%s takes the files past the limit of %d MiB a kustomization", file.name, maxKustomizeInput>>20)
	}
	data, err := k.readEntry(file, &budget{})
	if err != nil {
		return nil, err
	}
	return prepareInput(file.name, data)
}

// kustomizationsIn returns the paths of a folder's kustomization files.
func kustomizationsIn(t *tree, folder string) []string {
	var found []string
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := fs.Lstat(t.fsys, path.Join(folder, name)); err == nil && !info.IsDir() {
			found = append(found, path.Join(folder, name))
		}
	}
	return found
}
