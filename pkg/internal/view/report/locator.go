package report

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// fileAndLine is the form of an example that is a manifest.
var fileAndLine = regexp.MustCompile(`^(.+):(\d+)$`)

// OnDisk locates a finding in the manifests that its examples name, or else in the
// local file that its CRD came from. It names files from workspace, the repository's
// root, unless that is empty.
func OnDisk(release *manifest.Bundle, workspace string) Locator {
	return func(name string, f v1alpha1.Finding) (places []Place) {
		for _, example := range f.Examples {
			if parts := fileAndLine.FindStringSubmatch(example); parts != nil && isFile(parts[1]) {
				line, _ := strconv.Atoi(parts[2]) // They are digits.
				places = append(places, Place{within(workspace, parts[1]), line})
			}
		}
		crd := release.Get(name)
		if places != nil || crd == nil || !isFile(crd.File()) {
			return places
		}
		// An annotation with no place still shows.
		data, _ := os.ReadFile(crd.File())
		if line := crd.Line(data, f.Version, f.Path); line > 0 {
			places = append(places, Place{within(workspace, crd.File()), line})
		}
		return places
	}
}

// isFile is false for a pipe, which cannot be read twice.
func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Size() <= manifest.MaxFileSize
}

func within(workspace, name string) string {
	if absolute, err := filepath.Abs(name); err == nil && workspace != "" {
		if relative, err := filepath.Rel(workspace, absolute); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	return filepath.ToSlash(filepath.Clean(name))
}
