package convert

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
)

// patchFiles returns the resolved paths of the files that are only patches. It reads the
// kustomizations beside and above the files, so that a patch is known for one also when
// it is converted alone.
func patchFiles(files []*File) map[string]bool {
	patches, seen := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		for folder := filepath.Dir(file.resolved); file.resolved != "" && !seen[folder]; folder = filepath.Dir(folder) {
			seen[folder] = true
			for _, name := range konfig.RecognizedKustomizationFileNames() {
				for _, p := range patchesIn(valueIn(filepath.Join(folder, name))) {
					if resolved, err := filepath.EvalSymlinks(filepath.Join(folder, p.file)); err == nil && p.file != "" {
						patches[resolved] = true
					}
				}
			}
		}
	}
	return patches
}

// contentOf returns nil for a file that cannot be read. If it is one to convert, that gets reported then.
func contentOf(name string) *yamledit.File {
	file := File{Name: name}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || file.read(context.Background(), nil) != nil {
		return &yamledit.File{}
	}
	return file.Content
}

func valueIn(name string) any {
	for _, doc := range contentOf(name).Documents {
		if value, _ := doc.Value(); value != nil {
			return value
		}
	}
	return nil
}

// patch is an entry of a kustomization's patches, or of a Flux Kustomization's.
type patch struct {
	at yamledit.Path
	// Either file or text is set.
	file, text string
	target     object
}

func patchesIn(value any) (patches []patch) {
	kustomization, _ := value.(object)
	for _, keys := range [][]string{{"patches"}, {"patchesStrategicMerge"}, {"patchesJson6902"}, {"spec", "patches"}} {
		found, _, _ := unstructured.NestedFieldNoCopy(kustomization, keys...)
		entries, _ := found.([]any)
		for i, entry := range entries {
			fields, _ := entry.(object)
			p := patch{file: textOr(fields["path"], textOr(entry, "")), text: textOr(fields["patch"], "")}
			if p.target, _ = fields["target"].(object); strings.Contains(p.file, "\n") {
				p.file, p.text = "", p.file
			}
			for _, key := range keys {
				p.at = append(p.at, yamledit.Step{Key: key})
			}
			p.at = append(p.at, yamledit.Step{Index: i, Item: true})
			patches = append(patches, p)
		}
	}
	return patches
}

// notePatches names the patches that are no manifests, and would miss the converted
// objects. kustomize says nothing when a patch's target matches none.
func (r *run) notePatches(p place, value any) {
	for _, patch := range patchesIn(value) {
		text := patch.text
		if patch.file != "" && p.file.resolved != "" {
			if text = contentOf(filepath.Join(filepath.Dir(p.file.resolved), patch.file)).Text(); r.mentionsKind(text) {
				text = "" // It is converted as a manifest.
			}
		}
		for _, k := range r.kinds {
			if stale := k.staleIn(patch.target, text); stale != "" {
				r.Notes = append(r.Notes, p.at(patch.at...).remark("this patch of a %s names %s, and is not converted; bring it up to date yourself", k.Kind, stale))
			}
		}
	}
}

var word = regexp.MustCompile(`[\w-]+`)

// staleIn returns an old version or field that a patch of this kind names, or else "".
func (k *kind) staleIn(target object, text string) string {
	words, version := word.FindAllString(text, -1), textOr(target["version"], "")
	_, after, typed := strings.Cut(text, k.Group+"/")
	if target == nil && typed && slices.Contains(words, k.Kind) {
		version = word.FindString(after)
	} else if target["kind"] != k.Kind || textOr(target["group"], k.Group) != k.Group {
		return ""
	}
	if to, err := k.target(version); err == nil && to != version {
		return version
	}
	i := slices.IndexFunc(k.rules, func(rule conversion.Rule) bool {
		for _, segment := range rule.From.Segments() {
			if !segment.Each && !slices.Contains(words, segment.Key) {
				return false
			}
		}
		return rule.From != "" && rule.From != rule.To
	})
	if i < 0 {
		return ""
	}
	return string(k.rules[i].From)
}
