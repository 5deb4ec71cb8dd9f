package helm

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTrustedChartGivesEveryTemplateAndHelmsOwnErrors(t *testing.T) {
	chart := fstest.MapFS{
		"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: hub, version: 1.0.0}")},
		"values.schema.json":  {Data: []byte(`{"properties":{"replicas":{"type":"integer"}}}`)},
		"templates/NOTES.txt": {Data: []byte("Done.")},
		"templates/a.yaml":    {Data: []byte("{{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.Service }} {{ .Values.replicas }}")},
	}
	release := Release{Namespace: "fleet", Service: "crdfleet", Values: map[string]any{"replicas": 2}}
	files, err := release.RenderTrusted(t.Context(), chart)
	if err != nil || len(files) != 1 || string(files[0].Data) != "hub fleet crdfleet 2" {
		t.Errorf("got %q, %v", files, err)
	}
	release.Values["replicas"] = "two"
	if _, err := release.RenderTrusted(t.Context(), chart); err == nil || !strings.Contains(err.Error(), "want integer") {
		t.Errorf("got %v, want the schema's refusal", err)
	}
}
