// Package v1alpha1 holds the hub's API: ManagedCluster, CRDSet, and the
// states, conditions and reasons that their statuses use.
//
// +kubebuilder:object:generate=true
// +groupName=crdfleet.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the types in this package.
var GroupVersion = schema.GroupVersion{Group: "crdfleet.io", Version: "v1alpha1"}

// AddToScheme registers the types in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &CRDSet{}, &CRDSetList{}, &ManagedCluster{}, &ManagedClusterList{}, &Assignment{}, &AssignmentList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
