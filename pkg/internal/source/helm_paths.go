package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Charts renders the charts among the command line's arguments.
type Charts struct {
	Release
	// Rendered says whether there has been one.
	Rendered bool
}

// AddValues merges a values file over those added before.
func (r *Release) AddValues(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	values, err := loader.LoadValues(&cappedReader{r: f, what: name, limit: manifest.MaxFileSize})
	if IsInvalid(err) {
		return err
	} else if err != nil {
		return fmt.Errorf("%s is not a YAML mapping; %s", name, withheld)
	}
	r.Values = loader.MergeMaps(r.Values, values)
	return nil
}

// readRemote renders helm+REPOSITORY/CHART[@VERSION], or an oci:// reference that
// turns out to be a chart. For any other argument, isChart is false.
func (c *Charts) readRemote(ctx context.Context, argument string, total *budget) (snap snapshot, isChart bool, err error) {
	ctx, cancel := withTimeout(ctx, loadTimeout)
	defer cancel()
	switch {
	case isURL(argument) && strings.HasPrefix(argument, "helm+"):
		snap, err = c.readFromRepository(ctx, strings.TrimPrefix(argument, "helm+"))
	case strings.HasPrefix(argument, "oci://"):
		if snap, err = c.readFromRegistry(ctx, argument); errors.Is(err, errNotAChart) {
			return snapshot{}, false, nil
		}
	default:
		return snapshot{}, false, nil
	}
	if err != nil {
		return snapshot{}, true, err
	}
	c.Rendered = true
	return snap, true, total.spendAll(snap.files)
}

func (c *Charts) readFromRepository(ctx context.Context, address string) (snapshot, error) {
	repository, last := path.Split(address)
	name, version, _ := strings.Cut(last, "@")
	if u, err := url.Parse(repository); err != nil || u.Host == "" || name == "" {
		return snapshot{}, invalidf("a chart in a repository has the form helm+https://HOST/PATH/CHART[@VERSION], or helm+oci://…")
	}
	source := helmSource{spec: v1alpha1.HelmSource{Repository: repository, Chart: name, Version: version}, env: Env{commandLine: true}}
	packed, err := source.find(ctx)
	if err != nil {
		return snapshot{}, err
	}
	return c.renderPacked(ctx, name, packed)
}

func (c *Charts) readFromRegistry(ctx context.Context, reference string) (snapshot, error) {
	if _, inner := cutInnerPath(reference); inner != "" {
		return snapshot{}, errNotAChart
	}
	repository, err := openRepository(ctx, reference, false, registryAccess{credential: dockerLogin})
	if err != nil {
		return snapshot{}, err
	}
	found, err := repository.Resolve(ctx, repository.Reference.ReferenceOrDefault())
	if err != nil {
		return snapshot{}, repository.explain(ctx, err)
	}
	data, err := repository.pullChart(ctx, found)
	if errors.Is(err, errNotAChart) {
		return snapshot{}, errNotAChart
	} else if err != nil {
		return snapshot{}, repository.explain(ctx, err)
	}
	files, err := c.renderArchive(ctx, reference, data)
	return snapshot{files: files, origin: reference}, err
}

// localChart returns the folder of the chart that a path on disk names, if any.
func localChart(name string) (folder string, ok bool) {
	if filepath.Base(name) == chartFile {
		name = filepath.Dir(name)
	}
	_, err := os.Stat(filepath.Join(name, chartFile))
	return name, err == nil
}

func (c *Charts) renderFolder(ctx context.Context, t *tree, folder entry, total *budget) ([]manifest.File, error) {
	c.Rendered = true
	var unpacked chartFiles
	if err := unpacked.addUnpacked(ctx, t, folder.resolved); err != nil {
		return nil, chartError(folder.name, err)
	}
	files, err := c.render(ctx, folder.name, unpacked)
	if err != nil {
		return nil, err
	}
	return files, total.spendAll(files)
}
