package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

// repositoryPath is the folder of the Git repository that holds the CRDs.
const repositoryPath = "crds"

// The demo adds a CRD of its own to those that the user brings.
const (
	greetingFile  = repositoryPath + "/crdfleet-demo.yaml"
	greetingGroup = "demo.example.com"
)

func greetingCRD(field string) []byte {
	return harness.YAML(harness.CRD(greetingGroup, "Greeting", harness.WithField(field, "string")))
}

// release is the content of one commit.
type release struct {
	subject string
	files   map[string][]byte
	bundle  *manifest.Bundle
}

// releases returns the first two commits that the demo makes: two releases of the
// examples or, given a folder, that folder and then one more CRD.
func releases(folder string) (first, next release, err error) {
	if folder != "" {
		if first, err = readRelease("Import "+filepath.Base(folder), folder); err != nil {
			return first, next, err
		}
		next, err = first.with("Add the Greeting CRD", greetingFile, greetingCRD("language"))
		return first, next, err
	}

	if first, err = exampleRelease("Release v1.0.0", "v1.0.0"); err != nil {
		return first, next, err
	}
	next, err = exampleRelease("Release v1.1.0: read replicas and restores", "v1.1.0")
	return first, next, err
}

func exampleRelease(subject, version string) (release, error) {
	root, err := harness.Root()
	if err != nil {
		return release{}, err
	}
	return readRelease(subject, filepath.Join(root, "manifests", "examples", "crds", version))
}

// with returns the release that adds or replaces one file.
func (r release) with(subject, name string, data []byte) (release, error) {
	files := maps.Clone(r.files)
	files[name] = data
	return newRelease(subject, files)
}

func readRelease(subject, folder string) (release, error) {
	files := map[string][]byte{}
	tree := os.DirFS(folder)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			// The hub passes over what is hidden, too.
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			files[path.Join(repositoryPath, name)], err = fs.ReadFile(tree, name)
		}
		return err
	})
	var r release
	if err == nil {
		r, err = newRelease(subject, files)
	}
	if err != nil {
		return r, fmt.Errorf("reading %s: %w", folder, err)
	}
	return r, nil
}

func newRelease(subject string, files map[string][]byte) (release, error) {
	var inputs []manifest.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		inputs = append(inputs, manifest.File{Name: strings.TrimPrefix(name, repositoryPath+"/"), Data: files[name]})
	}
	bundle, err := manifest.Parse(inputs...)
	return release{subject: subject, files: files, bundle: bundle}, err
}
