package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ManagedCluster is one member of the fleet. CRDSets select it by its labels.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=crdfleet
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Connected",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].reason`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Synced",type=string,JSONPath=`.status.syncedSets`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Guard",type=string,JSONPath=`.status.conditions[?(@.type=="Guarded")].reason`,priority=1
// +kubebuilder:printcolumn:name="Suspended",type=boolean,JSONPath=`.spec.suspend`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].message`,priority=1
type ManagedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ManagedClusterSpec `json:"spec"`
	// +optional
	Status ManagedClusterStatus `json:"status,omitzero"`
}

// ManagedClusterList is a list of ManagedClusters.
//
// +kubebuilder:object:root=true
type ManagedClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ManagedCluster `json:"items"`
}

// ManagedClusterSpec says how to reach a member.
//
// +kubebuilder:validation:XValidation:rule="[has(self.agent) && self.agent, has(self.secretRef), has(self.profileRef)].exists_one(given, given)",message="set exactly one of secretRef, profileRef and agent"
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) || !has(self.context) && !has(self.server)",message="context and server go with secretRef"
type ManagedClusterSpec struct {
	// Agent says that the member's worker runs there, and dials the hub. Such a member
	// has no Secret.
	// +optional
	Agent bool `json:"agent,omitempty"`
	// SecretRef names the Secret that holds the member's kubeconfig.
	// +optional
	SecretRef KubeconfigReference `json:"secretRef,omitzero"`
	// ProfileRef names the ClusterProfile (multicluster.x-k8s.io) that has the member's
	// address. A plugin in the hub's --clusterprofile-provider-file makes the credentials.
	// +optional
	ProfileRef ProfileReference `json:"profileRef,omitzero"`
	// Context picks a context of the kubeconfig. The default is its current
	// context, or the only one that it has.
	// +optional
	Context string `json:"context,omitempty"`
	// Server overrides the address in the kubeconfig. The Secret's annotation
	// crdfleet.io/hosts has to list its host or, without that annotation, the
	// kubeconfig has to have a certificate authority.
	// +optional
	Server string `json:"server,omitempty"`
	// Suspend stops all writes to the member. It is still watched and reported on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// KubeconfigReference points to a kubeconfig in a Secret.
type KubeconfigReference struct {
	// Namespace is the hub's own, which is the default, or one of its
	// --secret-namespaces.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Key holds the kubeconfig. The default is the first of kubeconfig, value,
	// value.yaml and config, or the only key there is.
	// +optional
	Key string `json:"key,omitempty"`
}

// ProfileReference points to a ClusterProfile.
type ProfileReference struct {
	// Namespace is the hub's own, which is the default, or one of its
	// --secret-namespaces.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the ClusterProfile's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ManagedClusterStatus is what the member's worker last saw.
type ManagedClusterStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Connected, Guarded and, for each set, <set>/Established and
	// <set>/Synced. A set's conditions are absent while they would be out of date.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// KubernetesVersion is the version that the member last reported.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// ClusterID tells when two names mean one cluster. It is the UID of the
	// kube-system namespace or, where that cannot be read, a hash of the address.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`
	// SyncedSets counts the sets that are Synced, as in "2/3".
	// +optional
	SyncedSets string `json:"syncedSets,omitempty"`
	// Sets has an entry for each set that selects the member, or is letting go of it.
	// +optional
	// +listType=map
	// +listMapKey=name
	Sets []SetStatus `json:"sets,omitempty"`
	// Deletions has the managed CRDs that somebody else has deleted, by set, until
	// "crdfleet acknowledge".
	// +optional
	// +listType=map
	// +listMapKey=set
	Deletions []Deletion `json:"deletions,omitempty"`
}

// Deletion says that some of a set's CRDs were deleted on a member, and their objects
// with them.
type Deletion struct {
	// Set is the CRDSet's name.
	Set string `json:"set"`
	// Count is the number of deletions.
	Count int32 `json:"count"`
	// CRDs names the first 20 of the CRDs.
	// +listType=atomic
	CRDs []string `json:"crds"`
	// Time is when the hub noticed the latest.
	Time metav1.Time `json:"time"`
}

// Set returns the entry of the named set, or nil.
func (s *ManagedClusterStatus) Set(name string) *SetStatus {
	for i := range s.Sets {
		if s.Sets[i].Name == name {
			return &s.Sets[i]
		}
	}
	return nil
}

// SetStatus is the state of one set on one member.
type SetStatus struct {
	// Name is the CRDSet's name.
	Name string `json:"name"`
	// ObservedGeneration is the generation of the CRDSet that this entry describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Revision is the digest of the revision that State refers to.
	// +optional
	Revision string `json:"revision,omitempty"`
	// AppliedRevision is the last revision that the member began to write, or was
	// found to have. It is held to that one until its wave comes.
	// +optional
	AppliedRevision string `json:"appliedRevision,omitempty"`
	// AppliedVariant says which of that revision's patches with a clusterSelector the
	// cluster got, counted from 0, such as "0,2".
	// +optional
	AppliedVariant string `json:"appliedVariant,omitempty"`
	// LastProgressTime is when the state, the revision, a stage or a count last changed.
	// +optional
	LastProgressTime *metav1.Time `json:"lastProgressTime,omitempty"`
	// BehindSince is since when the member has not been Synced at the set's newest
	// revision. One that was Synced and cannot be seen is not behind until a newer
	// revision comes.
	// +optional
	BehindSince *metav1.Time `json:"behindSince,omitempty"`
	// State is how far the set has come.
	State State `json:"state"`
	// Message explains a State other than Synced.
	// +optional
	Message string `json:"message,omitempty"`
	// CRDs counts the set's CRDs.
	// +optional
	CRDs CRDCounts `json:"crds,omitzero"`
	// Attention lists the first CRDs that are not Synced or have findings, the
	// most pressing first.
	// +optional
	// +listType=atomic
	Attention []CRDStatus `json:"attention,omitempty"`
	// PublishedIn is the namespace of the member that has the set's ConfigMap.
	// +optional
	PublishedIn string `json:"publishedIn,omitempty"`
	// Roster has hashes of the names and UIDs of the set's CRDs. By it the hub notices a
	// deletion, also one that it did not see happen.
	// +optional
	Roster []byte `json:"roster,omitempty"`
}

// CRDCounts counts a set's CRDs on one member.
type CRDCounts struct {
	// Total is the number of CRDs in the revision.
	Total int32 `json:"total"`
	// Established is the number that the member serves at this revision.
	Established int32 `json:"established"`
	// AwaitingCutover is the number whose conversion is in Hold.
	// +optional
	AwaitingCutover int32 `json:"awaitingCutover,omitempty"`
	// WebhookFails is the number that are Held by a conversion webhook which fails.
	// +optional
	WebhookFails int32 `json:"webhookFails,omitempty"`
	// Synced is the number with nothing left to do.
	Synced int32 `json:"synced"`
}

// CRDStatus is the state of one CRD on one member.
type CRDStatus struct {
	// Name is the CRD's name.
	Name string `json:"name"`
	// State is how far the CRD has come.
	State State `json:"state"`
	// Message explains a State other than Synced.
	// +optional
	Message string `json:"message,omitempty"`
	// Stage is the form that the CRD has until it is as in the revision: Expand,
	// Hold, "Cut over", Fence, Bridge or Close.
	// +optional
	Stage string `json:"stage,omitempty"`
	// Migration is present while the CRD's objects are being rewritten or converted.
	// +optional
	Migration *MigrationProgress `json:"migration,omitempty"`
	// Findings are the first of the CRD's findings, blockers first.
	// +optional
	// +listType=atomic
	Findings []Finding `json:"findings,omitempty"`
}

// MigrationProgress says how far one rewrite of a CRD's objects has come.
type MigrationProgress struct {
	// Done is the number of objects that the rewrite has been through.
	Done int64 `json:"done"`
	// Total is the number of objects when the rewrite began, and never less than Done.
	Total int64 `json:"total"`
}
