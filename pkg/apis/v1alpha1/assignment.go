package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Assignment is where the hub and one member's agent meet. It has the name of its
// ManagedCluster, and the hub makes and deletes it. Its content is no API: read the
// ManagedCluster's status.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
type Assignment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AssignmentSpec `json:"spec"`
	// +optional
	Status AssignmentStatus `json:"status,omitzero"`
}

// AssignmentList is a list of Assignments.
//
// +kubebuilder:object:root=true
type AssignmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Assignment `json:"items"`
}

// AssignmentSpec is written by the hub.
type AssignmentSpec struct {
	// Work says, in JSON, which revisions the member is to have.
	Work string `json:"work"`
}

// AssignmentStatus is written by the agent.
type AssignmentStatus struct {
	// Report says, in JSON, how the member stands. It is text, so that nothing which one
	// agent writes can keep the hub from reading the others.
	// +optional
	// +kubebuilder:validation:MaxLength=524288
	Report string `json:"report,omitempty"`
}
