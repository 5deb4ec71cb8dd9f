package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
)

type clientConfig = apiextensionsv1.WebhookClientConfig

// clientFields are the parts of a clientConfig that an injector or an operator may
// set, each with the keys that stand for it in managedFields.
var clientFields = []struct {
	name string
	keys []string
	copy func(into, from *clientConfig)
}{
	{"address", []string{`"f:url"`, `"f:name"`, `"f:namespace"`}, func(into, from *clientConfig) {
		own := into.Service
		into.URL, into.Service = from.URL, from.Service.DeepCopy()
		if own != nil && into.Service != nil {
			into.Service.Path, into.Service.Port = own.Path, own.Port
		}
	}},
	{"path", []string{`"f:path"`}, func(into, from *clientConfig) {
		if into.Service != nil && from.Service != nil {
			into.Service.Path = from.Service.Path
		}
	}},
	{"port", []string{`"f:port"`}, func(into, from *clientConfig) {
		if into.Service != nil && from.Service != nil {
			into.Service.Port = from.Service.Port
		}
	}},
	{"caBundle", []string{`"f:caBundle"`}, func(into, from *clientConfig) { into.CABundle = from.CABundle }},
}

// sourceRecord hashes each part of a manifest's clientConfig, for the stamp.
func sourceRecord(spec *crdSpec) stamp.Webhook {
	source := webhookClient(spec.Conversion)
	if source == nil {
		return nil
	}
	record := stamp.Webhook{}
	for _, field := range clientFields {
		part := clientConfig{Service: &apiextensionsv1.ServiceReference{}}
		field.copy(&part, source)
		encoded, _ := json.Marshal(part)
		record[field.name] = fmt.Sprintf("%.4x", sha256.Sum256(encoded))
	}
	return record
}

// keepInjected returns spec with those parts of the live clientConfig that somebody
// else has set, unless the source has changed them since it was last written.
func keepInjected(spec crdSpec, live *definition) crdSpec {
	if live == nil {
		return spec
	}
	wanted, current := webhookClient(spec.Conversion), webhookClient(live.Spec.Conversion)
	if wanted == nil || current == nil {
		return spec
	}
	merged, now, before := wanted.DeepCopy(), sourceRecord(&spec), stamp.Read(&live.ObjectMeta).Webhook
	for _, field := range clientFields {
		keep := before[field.name] == now[field.name]
		if before == nil {
			keep = injected(live.ManagedFields, field.keys)
		}
		if field.name == "caBundle" {
			// A source without one leaves it to an injector, and an empty one trusts no webhook.
			keep = len(wanted.CABundle) == 0 || keep && len(current.CABundle) > 0
		}
		if keep {
			field.copy(merged, current)
		}
	}
	return withClient(spec, *merged)
}

// injected reports whether a part of the clientConfig belongs to a manager that did
// not bring the webhook itself. It decides where no stamp has a record of the source.
func injected(entries []metav1.ManagedFieldsEntry, keys []string) bool {
	return slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		var owned struct {
			Spec struct {
				Conversion struct {
					Strategy json.RawMessage `json:"f:strategy"`
					Webhook  json.RawMessage `json:"f:webhook"`
				} `json:"f:conversion"`
			} `json:"f:spec"`
		}
		if entry.Manager == stamp.FieldManager || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			return false
		}
		conversion := owned.Spec.Conversion
		return conversion.Strategy == nil && slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(string(conversion.Webhook), key) })
	})
}

func withClient(spec crdSpec, config clientConfig) crdSpec {
	spec.Conversion = spec.Conversion.DeepCopy()
	spec.Conversion.Webhook.ClientConfig = &config
	return spec
}

func webhookClient(c *apiextensionsv1.CustomResourceConversion) *clientConfig {
	if c == nil || c.Webhook == nil {
		return nil
	}
	return c.Webhook.ClientConfig
}
