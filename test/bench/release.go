package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

const oldPrometheus, newPrometheus = "v0.79.2", "v0.93.0"

// A release is CRDs, both as files and parsed.
type release struct {
	paths  []string
	bundle *manifest.Bundle
}

func readFiles(paths []string) ([]manifest.File, error) {
	var files []manifest.File
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, manifest.File{Name: path, Data: data})
	}
	return files, nil
}

func readRelease(paths ...string) (release, error) {
	files, err := readFiles(paths)
	if err != nil {
		return release{}, err
	}
	bundle, err := manifest.Parse(files...)
	return release{paths: paths, bundle: bundle}, err
}

// writeRelease makes a release of one file.
func (b *bench) writeRelease(name string, crds ...*apiextensionsv1.CustomResourceDefinition) (release, error) {
	return b.writeManifests(name, harness.YAML(crds...))
}

func (b *bench) writeManifests(name string, text []byte) (release, error) {
	path := filepath.Join(b.dir, name+".yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return release{}, err
	}
	return readRelease(path)
}

// prometheusFiles lists the YAML files in a folder of prometheus-operator's releases.
func prometheusFiles(folder string) ([]string, error) {
	corpus := os.Getenv("CRDFLEET_CORPUS")
	if corpus == "" {
		root, err := harness.Root()
		if err != nil {
			return nil, err
		}
		corpus = filepath.Join(root, "..", "shared", "corpus")
	}
	paths, err := filepath.Glob(filepath.Join(corpus, "prometheus-operator", folder, "*.yaml"))
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s lacks prometheus-operator/%s; set CRDFLEET_CORPUS to a folder that has it", corpus, folder)
	}
	return paths, err
}

func prometheusReleases() (older, newer release, err error) {
	read := func(version string) (release, error) {
		paths, err := prometheusFiles(version)
		if err != nil {
			return release{}, err
		}
		return readRelease(paths...)
	}
	if older, err = read(oldPrometheus); err == nil {
		newer, err = read(newPrometheus)
	}
	return older, newer, err
}

// fileFlags names the files as both kubectl and crdfleet take them.
func (r release) fileFlags() (flags []string) {
	for _, path := range r.paths {
		flags = append(flags, "-f", path)
	}
	return flags
}

func crdsOf(cfg *rest.Config) (crdclient.CustomResourceDefinitionInterface, error) {
	cfg = unlimited(cfg)
	cfg.ContentType = runtime.ContentTypeProtobuf
	client, err := crdclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return client.CustomResourceDefinitions(), nil
}

func unlimited(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.WarningHandlerWithContext = -1, rest.NoWarnings{}
	return cfg
}

// verify fails unless the cluster has the release's specs, and comes to serve them.
func (r release) verify(ctx context.Context, cfg *rest.Config) error {
	crds, err := crdsOf(cfg)
	if err != nil {
		return err
	}
	list, err := crds.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, want := range r.bundle.CRDs() {
		i := slices.IndexFunc(list.Items, func(crd apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == want.Name() })
		if i < 0 {
			return fmt.Errorf("%s lacks %s", cfg.Host, want.Name())
		}
		live := &list.Items[i]
		established := apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established)
		manifest.Normalize(live)
		if !equality.Semantic.DeepEqual(live.Spec, want.Object().Spec) {
			return fmt.Errorf("%s: %s is not as the release has it", cfg.Host, want.Name())
		}
		if established {
			continue
		}
		if err := eventually(ctx, 100*time.Millisecond, func() error {
			live, err := crds.Get(ctx, want.Name(), metav1.GetOptions{})
			if err == nil && !apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
				err = fmt.Errorf("%s: %s is not established", cfg.Host, want.Name())
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
