package inventory

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/ownership"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// markLimit bounds what is kept of an annotation, which may have 256 KiB.
const markLimit = 200

// Sighting is the little that is kept of one CRD on one cluster.
type Sighting struct {
	CRD     string  `json:"crd"`
	Content Content `json:"content"`
	Here    Copy    `json:"here"`
}

// Content is what follows from a CRD's spec.
type Content struct {
	// Digest covers the spec alone, without a conversion caBundle.
	Digest         string   `json:"digest"`
	ServedVersions []string `json:"servedVersions"`
	StorageVersion string   `json:"storageVersion"`
}

// equal goes by more than the digest, or an agent could name another member's and say
// what that serves.
func (c Content) equal(other Content) bool {
	return c.Digest == other.Digest && c.StorageVersion == other.StorageVersion && slices.Equal(c.ServedVersions, other.ServedVersions)
}

func (c Content) leftover(stored []string) []string {
	return slices.DeleteFunc(append([]string{}, stored...), func(v string) bool { return v == c.StorageVersion })
}

// Copy is what may differ between clusters that have the same content.
type Copy struct {
	// Name is the cluster's.
	Name string `json:"name"`
	// Release is the version that the CRD's publisher marked it with.
	Release string `json:"release,omitempty"`
	// Origin is where a set got the CRD from.
	Origin string `json:"origin,omitempty"`
	Owner  string `json:"owner,omitempty"`
	// DeletableBy is the tool that a set took the CRD from, while that can still delete it.
	DeletableBy string `json:"deletableBy,omitempty"`
	// Waived has the findings that a set let through to write this content.
	Waived         []Waived `json:"waived,omitempty"`
	StoredVersions []string `json:"storedVersions"`
	// LeftoverVersions are stored, and are not the storage version.
	LeftoverVersions []string `json:"leftoverVersions"`
	// Objects is nil unless they were counted.
	Objects *int64 `json:"objects,omitempty"`
	// Invalid counts those that fail the CRD's schema. It is nil unless all were read.
	Invalid *int64 `json:"invalid,omitempty"`
	// Error says why a count is missing.
	Error string `json:"error,omitempty"`
}

// Waived is a finding that a waiver has let through.
type Waived struct {
	ID      string        `json:"id"`
	Rule    v1alpha1.Rule `json:"rule"`
	Version string        `json:"version,omitempty"`
	Path    string        `json:"path,omitempty"`
}

func waived(crd *metav1.ObjectMeta) (all []Waived) {
	for _, f := range stamp.Read(crd).Waived {
		all = append(all, Waived{f.ID, f.Rule, f.Version, excerpt.Text(f.Path, markLimit)})
	}
	return all
}

// waivers names the waived findings in a line.
func (c Copy) waivers() string {
	names := make([]string, len(c.Waived))
	for i, w := range c.Waived {
		names[i] = strings.Join(strings.Fields(fmt.Sprint(w.ID, " ", w.Rule, " ", w.Version, " ", w.Path)), " ")
	}
	return strings.Join(names, ", ")
}

// Sight sums up crd, and changes it on the way.
func Sight(crd *apiextensionsv1.CustomResourceDefinition) (Sighting, error) {
	manifest.Normalize(crd)
	if webhook := crd.Spec.Conversion.Webhook; webhook != nil && webhook.ClientConfig != nil {
		webhook.ClientConfig.CABundle = nil
	}
	spec, err := json.Marshal(crd.Spec)
	if err != nil {
		return Sighting{}, fmt.Errorf("encoding its spec: %w", err)
	}
	content := Content{Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(spec)), ServedVersions: []string{}}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			content.ServedVersions = append(content.ServedVersions, version.Name)
		}
		if version.Storage {
			content.StorageVersion = version.Name
		}
	}
	stored := append([]string{}, crd.Status.StoredVersions...)
	return Sighting{CRD: crd.Name, Content: content, Here: Copy{
		Release:          excerpt.Text(release(&crd.ObjectMeta), markLimit),
		Origin:           excerpt.Text(stamp.Read(&crd.ObjectMeta).Origin, markLimit),
		Owner:            excerpt.Text(owner(&crd.ObjectMeta), markLimit),
		DeletableBy:      excerpt.Text(deletableBy(&crd.ObjectMeta), markLimit),
		Waived:           waived(&crd.ObjectMeta),
		StoredVersions:   stored,
		LeftoverVersions: content.leftover(stored),
	}}, nil
}

func owner(crd *metav1.ObjectMeta) string {
	if set := crd.Labels[v1alpha1.LabelSet]; set != "" {
		return "set " + set
	}
	return ownership.Owner(crd, &metav1.ObjectMeta{})
}

func deletableBy(crd *metav1.ObjectMeta) string {
	if crd.Labels[v1alpha1.LabelSet] == "" {
		return ""
	}
	return ownership.Owner(crd, &metav1.ObjectMeta{})
}

// release goes by the form of a key, as each project has one of its own.
func release(crd *metav1.ObjectMeta) string {
	for _, marks := range []map[string]string{crd.Annotations, crd.Labels} {
		for _, key := range slices.Sorted(maps.Keys(marks)) {
			domain, name, _ := strings.Cut(key, "/")
			generator := strings.HasSuffix(domain, "kubebuilder.io")
			if !generator && (name == "version" || name == "bundle-version") {
				return marks[key]
			}
		}
	}
	return crd.Labels["helm.sh/chart"]
}
