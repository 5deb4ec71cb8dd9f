// Package discovery decides which Secrets and ClusterProfiles stand for a cluster, and
// under what name and labels. It knows crdfleet's own label and the marks of other tools.
package discovery

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/connect/kubeconfig"
)

// Tool is a program that keeps a list of clusters, in Secrets or in ClusterProfiles.
type Tool string

// The tools that are understood.
const (
	ArgoCD              Tool = "argocd"
	ClusterAPI          Tool = "cluster-api"
	MulticlusterRuntime Tool = "multicluster-runtime"
	// ClusterProfile stands for every tool that publishes ClusterProfiles.
	ClusterProfile Tool = "cluster-profile"
)

const (
	labelArgoCD              = "argocd.argoproj.io/secret-type"
	labelClusterAPI          = "cluster.x-k8s.io/cluster-name"
	labelMulticlusterRuntime = "sigs.k8s.io/multicluster-runtime-kubeconfig"
)

var (
	knownTools = []Tool{ArgoCD, ClusterAPI, ClusterProfile, MulticlusterRuntime}

	// trackingLabels tell Argo CD and kubectl which objects they made. Either
	// would prune a ManagedCluster that had one.
	trackingLabels = []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance", "applyset.kubernetes.io/part-of"}

	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
)

// ParseTools returns the tools of these names.
func ParseTools(names []string) ([]Tool, error) {
	var tools []Tool
	for _, name := range names {
		if !slices.Contains(knownTools, Tool(name)) {
			return nil, fmt.Errorf("%q is not one of %s, %s, %s and %s", name, ArgoCD, ClusterAPI, ClusterProfile, MulticlusterRuntime)
		}
		tools = append(tools, Tool(name))
	}
	return tools, nil
}

// Claim is an object's bid for the name of a ManagedCluster.
type Claim struct {
	// Name is a valid object name.
	Name string
	// Tool is empty for a Secret with crdfleet's own label.
	Tool Tool
}

// MayClaim reports from metadata alone whether a Secret is worth reading.
func MayClaim(secret *metav1.ObjectMeta, tools []Tool) bool {
	_, marked := markedBy(secret, tools)
	return marked
}

// ClaimOf returns an object's claim, if it is a Secret with crdfleet's label or a
// cluster of one of the tools.
func ClaimOf(object kubeconfig.Object, tools []Tool) (Claim, bool) {
	switch object := object.(type) {
	case *corev1.Secret:
		return claimOfSecret(object, tools)
	case *kubeconfig.Profile:
		// Its displayName is neither unique nor fixed.
		if slices.Contains(tools, ClusterProfile) {
			return Claim{Name: object.GetName(), Tool: ClusterProfile}, true
		}
	}
	return Claim{}, false
}

func claimOfSecret(secret *corev1.Secret, tools []Tool) (Claim, bool) {
	tool, marked := markedBy(&secret.ObjectMeta, tools)
	switch {
	case !marked:
		return Claim{}, false
	case tool == ArgoCD:
		return Claim{Name: cmp.Or(objectName(string(secret.Data["name"])), secret.Name), Tool: tool}, true
	case tool == ClusterAPI:
		return Claim{Name: secret.Labels[labelClusterAPI], Tool: tool}, true
	}
	return Claim{Name: secret.Name, Tool: tool}, true
}

// markedBy gives a Secret with several marks to the same tool, whatever the order of tools.
func markedBy(secret *metav1.ObjectMeta, tools []Tool) (Tool, bool) {
	switch labels := secret.Labels; {
	case labels[v1alpha1.LabelCluster] == "true":
		return "", true
	case slices.Contains(tools, ArgoCD) && labels[labelArgoCD] == "cluster":
		return ArgoCD, true
	case slices.Contains(tools, ClusterAPI) && secret.Name == labels[labelClusterAPI]+"-kubeconfig":
		// A cluster's certificate authorities have the same label. The type tells nothing:
		// Cluster API itself goes by the name, and the provider for AKS makes it Opaque.
		return ClusterAPI, true
	case slices.Contains(tools, MulticlusterRuntime) && labels[labelMulticlusterRuntime] == "true":
		return MulticlusterRuntime, true
	}
	return "", false
}

// objectName returns name if an object may have it, and else its letters and
// digits, joined by hyphens.
func objectName(name string) string {
	if name = strings.ToLower(strings.TrimSpace(name)); len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	name = notAlphanumeric.ReplaceAllString(name, "-")
	return strings.Trim(name[:min(len(name), validation.DNS1123SubdomainMaxLength)], "-")
}

// Inheritable returns those of an object's labels that a ManagedCluster may share.
func Inheritable(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	for _, key := range trackingLabels {
		delete(labels, key)
	}
	return labels
}
