package plan

import (
	"encoding/json"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

// mergeMetadata lays the manifest's labels and annotations over the live ones.
// Those that an earlier manifest brought and this one lacks go; others' stay, as
// do finalizers and owners. The stamp is left as it is.
func mergeMetadata(want, live *metav1.ObjectMeta) metav1.ObjectMeta {
	merged := metav1.ObjectMeta{Name: want.Name}
	if live != nil {
		merged = *live.DeepCopy()
		for _, entry := range live.ManagedFields {
			if entry.Manager == stamp.FieldManager && entry.FieldsV1 != nil {
				dropOwned(&merged, entry.FieldsV1)
			}
		}
		stamp.Read(live).Write(&merged)
		// The server keeps the entries when an update has none.
		merged.ManagedFields = nil
	}
	merged.Labels = overlay(merged.Labels, want.Labels)
	merged.Annotations = overlay(merged.Annotations, want.Annotations)
	return merged
}

func dropOwned(meta *metav1.ObjectMeta, fields *metav1.FieldsV1) {
	var owned struct {
		Metadata struct {
			Labels      map[string]struct{} `json:"f:labels"`
			Annotations map[string]struct{} `json:"f:annotations"`
		} `json:"f:metadata"`
	}
	if json.Unmarshal(fields.GetRawBytes(), &owned) != nil {
		return // Nothing is known to be ours, so everything stays.
	}
	for key := range owned.Metadata.Labels {
		delete(meta.Labels, strings.TrimPrefix(key, "f:"))
	}
	for key := range owned.Metadata.Annotations {
		delete(meta.Annotations, strings.TrimPrefix(key, "f:"))
	}
}

func overlay(base, top map[string]string) map[string]string {
	if base == nil {
		return maps.Clone(top)
	}
	maps.Copy(base, top)
	return base
}

func contains(all, some map[string]string) bool {
	for key, want := range some {
		if got, ok := all[key]; !ok || got != want {
			return false
		}
	}
	return true
}

func sameMetadata(a, b *metav1.ObjectMeta) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}
