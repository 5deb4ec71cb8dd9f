package helm

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/crdfleet/crdfleet/pkg/manifest"
)

var (
	apiName   = regexp.MustCompile(`^[a-z0-9.-]+(/\w+){0,2}$`)
	quotedAPI = regexp.MustCompile(`"([a-z0-9.-]+/v\d\w*(?:/\w+)?)"`)
)

// otherClusters returns the members for which a chart may render otherwise. It
// does not count those that have the chart's own groups: a chart asks about them
// to find out whether its CRDs are still to be installed.
func (p prepared) otherClusters(crds []manifest.File) ([]cluster, error) {
	var others []cluster
	if p.KubeVersion == "" && p.mentions("Capabilities") {
		for minor := oldestMinor; minor < newestMinor; minor++ {
			others = append(others, cluster{Minor: minor})
		}
		others = append(others, cluster{Minor: laterMinor})
	}
	if !p.mentions("APIVersions") {
		return others, nil
	}
	asked, err := p.askedAPIs()
	if err != nil {
		return nil, err
	}
	asked = slices.DeleteFunc(asked, func(api string) bool { return !apiName.MatchString(api) || !p.mayVary(api) })
	if len(asked) > 0 {
		own := crdsIn(crds, (*manifest.Bundle).CRDs)
		asked = slices.DeleteFunc(asked, func(api string) bool {
			return slices.ContainsFunc(own, func(crd *manifest.CRD) bool { return strings.HasPrefix(api, crd.Object().Spec.Group+"/") })
		})
	}
	for _, api := range asked {
		others = append(others, cluster{APIs: []string{api}})
	}
	if len(asked) > 1 {
		others = append(others, cluster{APIs: asked})
	}
	return others, nil
}

// mentions looks at values and other files too, since tpl makes templates of them.
func (p prepared) mentions(word string) bool {
	return strings.Contains(fmt.Sprint(p.Values), word) ||
		slices.ContainsFunc(p.files, func(file *archive.BufferedFile) bool { return bytes.Contains(file.Data, []byte(word)) })
}

// askedAPIs returns the APIs that the templates ask about, sorted.
func (p prepared) askedAPIs() ([]string, error) {
	actual, err := p.capabilities(cluster{})
	if err != nil {
		return nil, err
	}
	asked := map[string]bool{}
	// One question may hide behind the answer to another.
	for _, answer := range []func(string) bool{actual.APIVersions.Has, func(string) bool { return true }} {
		top, err := p.topValues(cluster{})
		if err != nil {
			return nil, err
		}
		top["Capabilities"] = &overheard{actual, overheardAPIs{func(api string) bool {
			asked[api] = true
			return answer(api)
		}}}
		if _, err := p.execute(top, asItIs); err == nil {
			continue
		}
		// The chart takes the APIs for a list, so only its text can tell.
		for _, file := range p.files {
			for _, match := range quotedAPI.FindAllSubmatch(file.Data, -1) {
				asked[string(match[1])] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(asked)), nil
}

// overheard is .Capabilities for a render whose questions count, not its output.
type overheard struct {
	*common.Capabilities
	APIVersions overheardAPIs
}

// overheardAPIs has its field exported so that it survives a template's deepCopy.
type overheardAPIs struct{ Answer func(api string) bool }

func (o overheardAPIs) Has(api string) bool { return o.Answer(api) }
