package source

import (
	"context"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/source/helm"
)

// WithoutSecret returns the spec less its secretRef and verify, for a command that has its user's logins.
func (s Spec) WithoutSecret() Spec {
	s.Source = *s.DeepCopy()
	s.Verify, *secretRef(s.Source) = nil, nil
	return s
}

// Charts returns what renders a chart as the spec's helm source would, if it has one.
func (s Spec) Charts() (*Charts, error) {
	if s.Helm == nil {
		return &Charts{}, nil
	}
	release, err := helm.ReleaseOf(*s.Helm)
	return &Charts{Release: release}, err
}

// ReadInstead is [Charts.LoadPaths] for paths that stand in for the spec's source.
func (s Spec) ReadInstead(ctx context.Context, paths []string, stdin io.Reader) (*Content, error) {
	charts, err := s.Charts()
	if err != nil {
		return nil, err
	}
	return charts.LoadPaths(ctx, paths, stdin)
}

// LoadConfigMap loads a configMap source from a ConfigMap that is at hand.
func (s Spec) LoadConfigMap(ctx context.Context, configMap *corev1.ConfigMap) (*Content, error) {
	content, err := new(Loader).parse(ctx, filesOf(configMap))
	if err != nil {
		return nil, err
	}
	return s.Refine(content)
}
