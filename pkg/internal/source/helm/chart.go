package helm

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

const (
	chartFile = "Chart.yaml"
	// These count subcharts too. Helm's own loader starts afresh for each.
	maxChartSize    = 256 << 20
	maxChartEntries = 100_000
	maxChartDepth   = 64
)

var (
	packedSubchart = regexp.MustCompile(`^(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)
	defaultValues  = regexp.MustCompile(`^(charts/[^/]+/)*values\.yaml$`)
)

// A Chart is the files of a chart, with packed subcharts unpacked.
type Chart struct {
	name    string
	files   []*archive.BufferedFile
	size    int64
	entries int
}

// Packed returns the chart's folder in an archive, which has nothing beside it.
func Packed(fsys fs.FS) (*tree.Tree, bool) {
	top, err := fs.ReadDir(fsys, ".")
	if err != nil || len(top) != 1 {
		return nil, false
	}
	_, err = fs.Lstat(fsys, path.Join(top[0].Name(), chartFile))
	return &tree.Tree{FS: fsys, Path: top[0].Name()}, err == nil
}

// Find returns the chart's folder, if the tree's path is that or its Chart.yaml.
func Find(t *tree.Tree) (folder tree.Entry, ok bool) {
	if folder, ok = t.FolderOf(func(name string) bool { return name == chartFile }); !ok {
		return tree.Entry{}, false
	}
	_, err := fs.Lstat(t.FS, path.Join(folder.Resolved, chartFile))
	return folder, err == nil
}

// FindOnDisk returns the folder of the chart that a path on disk names, if any.
func FindOnDisk(name string) (folder string, ok bool) {
	if filepath.Base(name) == chartFile {
		name = filepath.Dir(name)
	}
	_, err := os.Stat(filepath.Join(name, chartFile))
	return name, err == nil
}

// Load reads a chart's folder.
func Load(ctx context.Context, t *tree.Tree, folder tree.Entry) (*Chart, error) {
	c := &Chart{name: folder.Name}
	if err := c.addUnpacked(ctx, t, folder.Resolved); err != nil {
		return nil, chartError(c.name, err)
	}
	return c, nil
}

// Unpack reads a packed chart. Errors call it name.
func Unpack(ctx context.Context, name string, data []byte) (*Chart, error) {
	c := &Chart{name: name}
	if err := c.addArchive(ctx, "the archive", data, ""); err != nil {
		return nil, chartError(name, err)
	}
	return c, nil
}

// NeedsRendering reports whether a folder's entries are those of a chart whose
// files, read as they lie, may not be what Helm would install.
func NeedsRendering(children []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == name })
	}
	return has(chartFile) && (has("templates") || has("charts"))
}

// addArchive adds a packed chart, whose files' names get prefix.
func (c *Chart) addArchive(ctx context.Context, name string, data []byte, prefix string) error {
	fsys, err := tree.ReadArchive(ctx, name, data)
	if err != nil {
		return err
	}
	t, ok := Packed(fsys)
	if !ok {
		return fault.Invalidf("%s is not a packed chart: it has to hold one folder, with a %s", name, chartFile)
	}
	if err := c.count(name, fsys.Size()); err != nil {
		return err
	}
	return c.addFolder(ctx, tree.NewResolver(t), t.Path, prefix, ignore.Empty())
}

// addUnpacked adds a chart's folder, less what its .helmignore names.
func (c *Chart) addUnpacked(ctx context.Context, t *tree.Tree, folder string) error {
	r, rules := tree.NewResolver(t), ignore.Empty()
	if file, err := r.Resolve(ignore.HelmIgnore, folder, ignore.HelmIgnore); err == nil {
		data, err := t.ReadEntry(file, &tree.Tally{})
		if err != nil {
			return err
		}
		if rules, err = ignore.Parse(bytes.NewReader(data)); err != nil {
			return fault.Invalidf("%s: %w", ignore.HelmIgnore, err)
		}
	}
	rules.AddDefaults()
	return c.addFolder(ctx, r, folder, "", rules)
}

func (c *Chart) addFolder(ctx context.Context, r tree.Resolver, folder, prefix string, rules *ignore.Rules) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	children, err := fs.ReadDir(r.FS, folder)
	if err != nil {
		return err
	}
	if c.entries += len(children); c.entries > maxChartEntries || strings.Count(prefix, "/") > maxChartDepth {
		return fault.Invalidf("%s: the chart passes the limit of %d files, or of %d folders within folders", fault.Summary(prefix), maxChartEntries, maxChartDepth)
	}
	for _, child := range children {
		name := path.Join(prefix, child.Name())
		if info, err := child.Info(); err == nil && rules.Ignore(name, info) {
			continue
		}
		e, err := r.Resolve(fault.Summary(name), folder, child.Name())
		switch {
		case err != nil:
		case e.Info.IsDir():
			err = c.addFolder(ctx, r, e.Resolved, name, rules)
		default:
			err = c.addFile(ctx, r.Tree, e, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Chart) addFile(ctx context.Context, t *tree.Tree, file tree.Entry, name string) error {
	data, err := t.ReadEntry(file, &tree.Tally{})
	if err != nil {
		return err
	}
	if packedSubchart.MatchString(name) {
		return c.addArchive(ctx, file.Name, data, name+".unpacked")
	}
	if defaultValues.MatchString(name) {
		text, err := valuesText(file.Name, data)
		if err != nil {
			return err
		}
		data = []byte(text)
	}
	c.files = append(c.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
	return c.count(file.Name, int64(len(data)))
}

func (c *Chart) count(name string, size int64) error {
	if c.size += size; c.size > maxChartSize {
		return fault.Invalidf("%s takes the chart past the limit of %d MiB in memory", name, maxChartSize>>20)
	}
	return nil
}
