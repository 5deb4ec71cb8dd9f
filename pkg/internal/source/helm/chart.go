package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	chartFile = "Chart.yaml"
	// Links can make a folder endless.
	maxChartEntries = 100_000
	maxChartDepth   = 64
)

// A Chart is a chart that has not been loaded: an archive, or a folder's files.
type Chart struct {
	// Name is what errors call it.
	Name    string
	Archive []byte
	Files   []*archive.BufferedFile
}

// InArchive returns the chart if data is one as helm package makes it: plain files in
// one folder. Helm would take a link for an empty file.
func InArchive(data []byte) (*Chart, bool) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, false
	}
	c, hasChartFile := &Chart{Archive: data}, false
	for entries := tar.NewReader(io.LimitReader(unzipped, manifest.MaxSourceSize)); ; {
		header, err := entries.Next()
		if err != nil {
			return c, hasChartFile && errors.Is(err, io.EOF)
		}
		folder, name, _ := strings.Cut(header.Name, "/")
		if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir || c.Name != "" && folder != c.Name {
			return nil, false
		}
		c.Name, hasChartFile = folder, hasChartFile || name == chartFile
	}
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

// NeedsRendering reports whether a folder's entries are those of a chart whose
// files, read as they lie, may not be what Helm would install.
func NeedsRendering(children []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == name })
	}
	return has(chartFile) && (has("templates") || has("charts"))
}

// InFolder collects a chart's files, less what its .helmignore names. Helm's own walk
// knows only the disk, and follows links to anywhere.
func InFolder(ctx context.Context, t *tree.Tree, folder tree.Entry) (*Chart, error) {
	c := collector{Resolver: tree.NewResolver(t), rules: ignore.Empty()}
	if file, err := c.Resolve(ignore.HelmIgnore, folder.Resolved, ignore.HelmIgnore); err == nil {
		data, err := t.ReadEntry(file, &c.total)
		if err != nil {
			return nil, chartError(folder.Name, err)
		}
		if c.rules, err = ignore.Parse(bytes.NewReader(data)); err != nil {
			return nil, chartError(folder.Name, fault.Invalidf("%s: %w", ignore.HelmIgnore, err))
		}
	}
	c.rules.AddDefaults()
	if err := c.addFolder(ctx, folder.Resolved, ""); err != nil {
		return nil, chartError(folder.Name, err)
	}
	return &Chart{Name: folder.Name, Files: c.files}, nil
}

type collector struct {
	tree.Resolver
	rules   *ignore.Rules
	total   tree.Tally
	entries int
	files   []*archive.BufferedFile
}

func (c *collector) addFolder(ctx context.Context, folder, prefix string) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	children, err := fs.ReadDir(c.FS, folder)
	if err != nil {
		return err
	}
	if c.entries += len(children); c.entries > maxChartEntries || strings.Count(prefix, "/") > maxChartDepth {
		return fault.Invalidf("%s: the chart passes the limit of %d files, or of %d folders within folders", fault.Summary(prefix), maxChartEntries, maxChartDepth)
	}
	for _, child := range children {
		name := path.Join(prefix, child.Name())
		if info, err := child.Info(); err == nil && c.rules.Ignore(name, info) {
			continue
		}
		e, err := c.Resolve(fault.Summary(name), folder, child.Name())
		switch {
		case err != nil:
		case e.Info.IsDir():
			err = c.addFolder(ctx, e.Resolved, name)
		default:
			var data []byte
			data, err = c.ReadEntry(e, &c.total)
			c.files = append(c.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
