package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"
	baseversion "k8s.io/component-base/version"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

const (
	// oldestMinor is of the oldest Kubernetes that a member may run.
	oldestMinor = 29
	// laterMinor stands for all the releases after newestMinor.
	laterMinor = 99
)

var newestMinor = int(version.MustParse(baseversion.DefaultKubeBinaryVersion).Minor())

// A cluster says how a member differs from the one that a release describes.
type cluster struct {
	// Minor is its version of Kubernetes, or zero for the release's.
	Minor int
	// APIs are those that it has besides.
	APIs []string
}

func (c cluster) isReleases() bool { return c.Minor == 0 && len(c.APIs) == 0 }

func (c cluster) String() string {
	switch {
	case c.Minor == laterMinor:
		return fmt.Sprintf("a later Kubernetes than 1.%d", newestMinor)
	case c.Minor != 0:
		return fmt.Sprintf("Kubernetes 1.%d", c.Minor)
	}
	return "a cluster that has " + excerpt.List(c.APIs, 5)
}

// wayOn tells how to settle what c leaves open.
func (c cluster) wayOn() string {
	if c.Minor != 0 {
		return "give the members' version as helm.kubeVersion (--kube-version), with a set for each version that needs other CRDs"
	}
	return fmt.Sprintf("say whether the members have it, as in helm.apiVersions: {%s: true} or false (--api-versions %[1]s=true)", c.APIs[0])
}

// capabilities returns what templates are told about c.
func (r Release) capabilities(c cluster) (*common.Capabilities, error) {
	kubeVersion, err := common.ParseKubeVersion(cmp.Or(r.KubeVersion, fmt.Sprintf("v1.%d.0", cmp.Or(c.Minor, newestMinor))))
	if err != nil {
		return nil, fault.Invalidf("%q is not a version of Kubernetes, such as 1.%d", r.KubeVersion, oldestMinor)
	}
	minor, _ := strconv.Atoi(kubeVersion.Minor)
	apis := slices.Concat(c.APIs, slices.Collect(maps.Keys(r.APIVersions)))
	for api, life := range builtInAPIs() {
		if life.stable && life.introduced <= minor {
			apis = append(apis, api)
		}
	}
	apis = slices.DeleteFunc(apis, func(api string) bool {
		has, given := r.APIVersions[api]
		return given && !has
	})
	slices.Sort(apis)
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *kubeVersion, slices.Compact(apis)
	return capabilities, nil
}

// mayVary reports whether one member may have an API and another of its version not.
func (r Release) mayVary(api string) bool {
	_, given := r.APIVersions[api]
	life, builtIn := builtInAPIs()[api]
	return !given && (!builtIn || !life.stable && life.removed > oldestMinor)
}

// A lifetime is the minor versions of Kubernetes that can serve an API.
type lifetime struct {
	introduced, removed int
	// stable says that they all do. Others have to be turned on.
	stable bool
}

// builtInAPIs is keyed by GROUP/VERSION and by GROUP/VERSION/KIND. Helm's own list
// lacks the kinds, and holds every version that there has ever been.
var builtInAPIs = sync.OnceValue(func() map[string]lifetime {
	types := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, apiextensionsv1.AddToScheme, apiextensionsv1beta1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(types))
	apis := map[string]lifetime{}
	for kind := range types.AllKnownTypes() {
		object, _ := types.New(kind)
		dated, ok := object.(interface{ APILifecycleIntroduced() (major, minor int) })
		if !ok {
			continue
		}
		life := lifetime{removed: laterMinor, stable: !strings.ContainsAny(kind.Version, "ab")}
		_, life.introduced = dated.APILifecycleIntroduced()
		if ending, ok := object.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
			_, life.removed = ending.APILifecycleRemoved()
		}
		groupVersion := kind.GroupVersion().String()
		apis[groupVersion+"/"+kind.Kind] = life
		if others, ok := apis[groupVersion]; ok {
			life.introduced, life.removed = min(life.introduced, others.introduced), max(life.removed, others.removed)
		}
		apis[groupVersion] = life
	}
	return apis
})
