package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/crdfleet/crdfleet/test/harness"
)

// What an audit can object to.
var (
	errLost           = errors.New("an acknowledged write is lost")
	errPaint          = errors.New("an acknowledged write is lost in a conversion")
	errRemovedVersion = errors.New("an object depends on a removed version")
	errUnreadable     = errors.New("objects cannot be read")
	errApply          = errors.New("server-side apply is broken")
)

// audit needs the writers stopped.
func (f *fleet) audit() error {
	for _, m := range f.members {
		if err := m.audit(f.t); err != nil {
			return fmt.Errorf("%s: %w", m.field, err)
		}
	}
	return nil
}

func (m *member) audit(t *testing.T) error {
	objects, err := dynamic.NewForConfig(m.server.Config)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	crd, stored := m.crd(t), m.stored(t)
	objections := []error{m.writer.compare(stored), m.writer.painter.compare(crd, stored), inKnownVersions(crd, stored)}
	served := servedVersions(crd)
	for _, version := range served {
		objections = append(objections, readable(ctx, m.widgets(objects, version.Name), len(stored)))
	}
	return errors.Join(append(objections, m.stillOwned(ctx, objects, served[0].Name, stored))...)
}

func (m *member) crd(t *testing.T) *apiextensionsv1.CustomResourceDefinition {
	return m.server.GetCRD(t, "widgets."+m.group)
}

// stored returns the objects as etcd has them, by name.
func (m *member) stored(t *testing.T) map[string]*unstructured.Unstructured {
	stored := map[string]*unstructured.Unstructured{}
	for key, record := range m.server.Etcd(t, m.group+"/widgets/") {
		object := &unstructured.Unstructured{}
		must(t, json.Unmarshal([]byte(record.Value), object))
		stored[path.Base(key)] = object
	}
	return stored
}

func inKnownVersions(crd *apiextensionsv1.CustomResourceDefinition, stored map[string]*unstructured.Unstructured) error {
	for name, object := range stored {
		if version := path.Base(object.GetAPIVersion()); !slices.Contains(crd.Status.StoredVersions, version) {
			return fmt.Errorf("%w: %s is stored in %s, and storedVersions is %v", errRemovedVersion, name, version, crd.Status.StoredVersions)
		}
		for _, entry := range object.GetManagedFields() {
			if !slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
				return v.Name == path.Base(entry.APIVersion)
			}) {
				return fmt.Errorf("%w: the %s manages %s through %s", errRemovedVersion, entry.Manager, name, entry.APIVersion)
			}
		}
	}
	return nil
}

func readable(ctx context.Context, widgets dynamic.ResourceInterface, want int) error {
	// With a limit, a server whose cache cannot fill says why, and not "try again".
	list, err := widgets.List(ctx, metav1.ListOptions{Limit: int64(want) + 1})
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	if len(list.Items) != want {
		return fmt.Errorf("%w: %d are listed, of %d in etcd", errUnreadable, len(list.Items), want)
	}
	return nil
}

// stillOwned applies nothing to each object, in a dry run. That takes away the
// applier's marks and no others, provided that ownership has survived.
func (m *member) stillOwned(ctx context.Context, objects dynamic.Interface, version string, stored map[string]*unstructured.Unstructured) error {
	for name, object := range stored {
		want := marksOf(object)
		for _, mark := range m.writer.ledger[name] {
			if mark.manager == applier {
				delete(want, mark.key)
			}
		}
		applied, err := m.widgets(objects, version).Apply(ctx, name, m.widget(version, name), metav1.ApplyOptions{FieldManager: applier, DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return fmt.Errorf("%w: %s: %w", errApply, name, err)
		}
		if have := marksOf(applied); !maps.Equal(have, want) {
			return fmt.Errorf("%w: it leaves %s with %v, want %v", errApply, name, have, want)
		}
	}
	return nil
}
