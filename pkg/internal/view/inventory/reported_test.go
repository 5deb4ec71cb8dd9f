package inventory

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func seenAs(name string, served ...string) Sighting {
	return Sighting{CRD: name, Content: Content{Digest: "sha256:" + strings.Repeat("a", 64), ServedVersions: served, StorageVersion: "v1"}}
}

func takeFrom(t *testing.T, reports ...json.RawMessage) Inventory {
	var agents []Agent
	for i, report := range reports {
		agents = append(agents, Agent{Name: fmt.Sprint("edge-", i), Read: func(context.Context) (json.RawMessage, error) { return report, nil }})
	}
	return Take(t.Context(), nil, agents, nil, false)
}

func TestAMalformedReportFailsAlone(t *testing.T) {
	good, badDigest := seenAs("widgets.example.com", "v1"), seenAs("widgets.example.com", "v1")
	badDigest.Content.Digest = "x"
	for name, report := range map[string]json.RawMessage{
		"another type": json.RawMessage(`[1]`),
		"a name":       Reported{CRDs: []Sighting{seenAs("no name", "v1")}}.Encode(),
		"a version":    Reported{CRDs: []Sighting{seenAs(good.CRD, "v1,v2")}}.Encode(),
		"a digest":     Reported{CRDs: []Sighting{badDigest}}.Encode(),
		"a CRD twice":  Reported{CRDs: []Sighting{good, good}}.Encode(),
	} {
		found := takeFrom(t, report, Reported{CRDs: []Sighting{good}}.Encode())
		if unread := found.Unread(); len(unread) != 1 || unread[0].Name != "edge-0" || len(found.CRDs) != 1 || len(found.CRDs[0].Variants[0].Clusters) != 1 {
			t.Errorf("%s: %+v", name, found)
		}
	}
}

func TestAnAgentSpeaksOnlyForItself(t *testing.T) {
	odd := seenAs("widgets.example.com", "v9")
	odd.Here = Copy{Name: "edge-1", Release: strings.Repeat("x", 5000), Objects: new(int64(3))}
	variants := takeFrom(t, Reported{CRDs: []Sighting{odd}}.Encode(), Reported{CRDs: []Sighting{seenAs(odd.CRD, "v1")}}.Encode()).CRDs[0].Variants
	if len(variants) != 2 || variants[1].ServedVersions[0] != "v1" {
		t.Fatalf("one agent's versions stand for another's: %+v", variants)
	}
	if here := variants[0].Clusters[0]; here.Name != "edge-0" || len(here.Release) > 2*markLimit || here.Objects != nil {
		t.Errorf("the report was taken as it came: %+v", here)
	}
}

func TestAReportThatDoesNotFitSaysSo(t *testing.T) {
	var all Reported
	for i := range 2000 {
		all.CRDs = append(all.CRDs, seenAs(fmt.Sprintf("kind%d.example.com", i), "v1"))
	}
	encoded := all.Encode()
	found := takeFrom(t, encoded)
	if omitted := found.Clusters[0].Omitted; len(encoded) > reportedLimit+100 || omitted == 0 || omitted+len(found.CRDs) != len(all.CRDs) || found.Gaps() == nil {
		t.Errorf("%d bytes have %d CRDs and omit %d; gaps: %v", len(encoded), len(found.CRDs), omitted, found.Gaps())
	}
}
