package install

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdfleet/crdfleet/deploy"
)

// annotationKeys, on a hub's Deployments, lists the keys that its install set to
// other than their defaults. It holds no values, since those may be secret.
const annotationKeys = "crdfleet.io/value-keys"

// settings are the leaves of a chart's values, as JSON, by their dotted keys.
type settings map[string]string

func flatten(values map[string]any) (settings, error) {
	flat := settings{}
	for key, value := range values {
		if nested, ok := value.(map[string]any); ok && len(nested) > 0 {
			leaves, err := flatten(nested)
			if err != nil {
				return nil, err
			}
			for rest, leaf := range leaves {
				flat[key+"."+rest] = leaf
			}
			continue
		}
		leaf, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		flat[key] = string(leaf)
	}
	return flat, nil
}

func defaultSettings() (settings, error) {
	data, err := deploy.Chart.ReadFile("chart/values.yaml")
	if err != nil {
		return nil, err
	}
	var values map[string]any
	if err := yaml.Unmarshal(data, &values); err != nil {
		return nil, err
	}
	return flatten(values)
}

// speaksOf reports whether key is set, by itself, in part, or with all of its parent.
func (s settings) speaksOf(key string) bool {
	for own := range s {
		if strings.HasPrefix(own+".", key+".") || strings.HasPrefix(key, own+".") {
			return true
		}
	}
	return false
}

// recorded returns the hub's objects, with [annotationKeys] on its Deployments.
func (h *Hub) recorded() ([]Object, error) {
	defaults, err := defaultSettings()
	if err != nil {
		return nil, err
	}
	keys, err := json.Marshal(slices.DeleteFunc(slices.Sorted(maps.Keys(h.given)), func(key string) bool { return h.given[key] == defaults[key] }))
	if err != nil {
		return nil, err
	}
	objects := slices.Clone(h.Objects)
	for n, object := range objects {
		if object.GroupVersionKind() == deploymentKind {
			annotations := map[string]string{annotationKeys: string(keys)}
			maps.Copy(annotations, object.GetAnnotations())
			objects[n] = object.DeepCopy()
			objects[n].SetAnnotations(annotations)
		}
	}
	return objects, nil
}

// checkNoneForgotten refuses a hub that says nothing of a value which the installed
// one was given. Its default could delete a shard, or cut the hub off from members.
func (i *Installation) checkNoneForgotten(ctx context.Context, hub *Hub) error {
	deployments, err := i.list(ctx, deploymentKind, hubLabels)
	if err != nil {
		return err
	}
	for _, found := range deployments {
		record, ok := found.Annotations[annotationKeys]
		if !ok {
			continue // It came from the plain file, or from a crdfleet that kept no record.
		}
		var keys []string
		if err := json.Unmarshal([]byte(record), &keys); err != nil {
			return fmt.Errorf("reading %s of %s, which --reset-values passes over: %w", annotationKeys, nameObject(&found), err)
		}
		if forgotten := slices.DeleteFunc(keys, hub.given.speaksOf); len(forgotten) > 0 {
			return fmt.Errorf("the hub was installed with values of which this command leaves out %s; give them again, or pass --reset-values for their defaults",
				strings.Join(forgotten, ", "))
		}
	}
	return nil
}
