// Package revision keeps each set's revisions on the hub, as immutable ConfigMaps,
// so that any process can hold a cluster to one without reading the source.
package revision

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	// partSize is below the 1 MiB that a ConfigMap may hold.
	partSize = 900 << 10
	dataKey  = "crds.json.gz"

	// labelOwner marks the parts of stored revisions, and holds their set's UID.
	labelOwner       = "crdfleet.io/revision-of"
	annotationDigest = "crdfleet.io/digest"
	annotationFormat = "crdfleet.io/format"
	annotationParts  = "crdfleet.io/parts"
)

// errDamaged says that what is stored is not the revision that it is named for.
var errDamaged = errors.New("it is damaged")

// Store reads and writes the revisions in one namespace.
type Store struct {
	// reader is not cached.
	reader    client.Reader
	writer    client.Writer
	namespace string
	// copies says that the store is on a member, where no set exists.
	copies bool
	loads  singleflight.Group

	mu sync.Mutex
	// loaded finds the bundles that someone still uses, so that a revision is in
	// memory once however many clusters have it, and not at all when none has.
	loaded map[string]weak.Pointer[manifest.Bundle]
}

// NewStore returns a Store for the hub's namespace.
func NewStore(reader client.Reader, writer client.Writer, namespace string) *Store {
	return &Store{reader: reader, writer: writer, namespace: namespace, loaded: map[string]weak.Pointer[manifest.Bundle]{}}
}

// NewCopies returns a Store for the copies that an agent keeps on its member.
func NewCopies(member client.Client, namespace string) *Store {
	s := NewStore(member, member, namespace)
	s.copies = true
	return s
}

// Put stores a revision unless it is there already. Whatever an interrupted or
// damaged one has left is replaced.
func (s *Store) Put(ctx context.Context, set *v1alpha1.CRDSet, bundle *manifest.Bundle) error {
	if err := s.put(ctx, set, bundle); err != nil {
		return fmt.Errorf("storing revision %s in namespace %s: %w", bundle.Digest(), s.namespace, err)
	}
	return nil
}

func (s *Store) put(ctx context.Context, set *v1alpha1.CRDSet, bundle *manifest.Bundle) error {
	s.share(bundle)
	digest := bundle.Digest()
	_, err := s.Read(ctx, set, digest)
	if !apierrors.IsNotFound(err) && !errors.Is(err, errDamaged) {
		return err
	}
	if err := s.remove(ctx, set, func(stored string) bool { return stored == digest }); err != nil {
		return err
	}
	packed, err := encode(bundle)
	if err != nil {
		return err
	}
	parts := slices.Collect(slices.Chunk(packed, partSize))
	for i, part := range parts {
		meta := metav1.ObjectMeta{
			Namespace: s.namespace, Name: partName(set, digest, i), Labels: map[string]string{labelOwner: string(set.UID)},
			Annotations: map[string]string{annotationDigest: digest, annotationFormat: formatOf(bundle), annotationParts: strconv.Itoa(len(parts))},
		}
		if !s.copies {
			meta.Labels[v1alpha1.LabelSet] = set.Name
			// This cleans up after a set whose finalizer was taken off by hand.
			meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "CRDSet", Name: set.Name, UID: set.UID}}
		}
		if err := s.writer.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Immutable: new(true), BinaryData: map[string][]byte{dataKey: part}}); err != nil {
			return err
		}
	}
	return nil
}

// Get returns a stored revision.
func (s *Store) Get(ctx context.Context, set *v1alpha1.CRDSet, digest string) (*manifest.Bundle, error) {
	s.mu.Lock()
	bundle := s.loaded[digest].Value()
	s.mu.Unlock()
	if bundle != nil {
		return bundle, nil
	}
	loaded, err, _ := s.loads.Do(partName(set, digest, 0), func() (any, error) {
		bundle, err := s.Read(ctx, set, digest)
		if err != nil {
			return nil, fmt.Errorf("reading the stored revision %s: %w", digest, err)
		}
		return s.share(bundle), nil
	})
	bundle, _ = loaded.(*manifest.Bundle)
	return bundle, err
}

// LoadFunc returns one of a set's stored revisions.
type LoadFunc func(set *v1alpha1.CRDSet, digest string) (*manifest.Bundle, error)

// Loader returns Get for decisions, which know no context.
func (s *Store) Loader(ctx context.Context) LoadFunc {
	return func(set *v1alpha1.CRDSet, digest string) (*manifest.Bundle, error) { return s.Get(ctx, set, digest) }
}

// Collect deletes a set's revisions but for those to keep. The caller sees to it
// that no Put for the set runs meanwhile.
func (s *Store) Collect(ctx context.Context, set *v1alpha1.CRDSet, keep []string) error {
	return s.remove(ctx, set, func(stored string) bool { return !slices.Contains(keep, stored) })
}

// share returns the one bundle in use with that digest, which may be the given one.
func (s *Store) share(bundle *manifest.Bundle) *manifest.Bundle {
	s.mu.Lock()
	defer s.mu.Unlock()
	if shared := s.loaded[bundle.Digest()].Value(); shared != nil {
		return shared
	}
	maps.DeleteFunc(s.loaded, func(_ string, p weak.Pointer[manifest.Bundle]) bool { return p.Value() == nil })
	s.loaded[bundle.Digest()] = weak.Make(bundle)
	return bundle
}

// Read is Get without the memory: it proves that the revision is stored.
func (s *Store) Read(ctx context.Context, set *v1alpha1.CRDSet, digest string) (*manifest.Bundle, error) {
	var packed []byte
	for i, parts := 0, 1; i < parts; i++ {
		part := &corev1.ConfigMap{}
		if err := s.reader.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: partName(set, digest, i)}, part); err != nil {
			return nil, err
		}
		if stored := part.Annotations[annotationFormat]; !slices.Contains([]string{"", formatPlain, formatRules, formatPatches}, stored) {
			return nil, fmt.Errorf("it has format %q, which takes a newer crdfleet", stored)
		}
		parts, _ = strconv.Atoi(part.Annotations[annotationParts])
		packed = append(packed, part.BinaryData[dataKey]...)
	}
	bundle, err := decode(packed, digest)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return bundle, nil
}

func (s *Store) remove(ctx context.Context, set *v1alpha1.CRDSet, unwanted func(digest string) bool) error {
	parts := &metav1.PartialObjectMetadataList{}
	parts.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	if err := s.reader.List(ctx, parts, client.InNamespace(s.namespace), client.MatchingLabels{labelOwner: string(set.UID)}); err != nil {
		return err
	}
	for _, part := range parts.Items {
		if !unwanted(part.Annotations[annotationDigest]) {
			continue
		}
		err := s.writer.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: part.Namespace, Name: part.Name}})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// partName has the set's UID in it, so that a set which is deleted and created
// again does not rely on parts that are being collected.
func partName(set *v1alpha1.CRDSet, digest string, part int) string {
	owner := sha256.Sum256([]byte(set.UID))
	return fmt.Sprintf("crdfleet-%s-%x-%.20s-%d", set.Name, owner[:4], strings.TrimPrefix(digest, "sha256:"), part)
}
