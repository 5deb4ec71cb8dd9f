package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Source says where a set's CRDs come from. It has exactly one kind.
//
// +kubebuilder:validation:ExactlyOneOf=git;helm;oci;http;flux;configMap;directory;definitions
// +kubebuilder:validation:XValidation:rule="!has(self.verify) || has(self.git) || has(self.oci) || has(self.helm)",message="only a git, oci or helm source can be verified; a Flux source is verified by its own spec.verify"
type Source struct {
	// Interval is the time between polls, at least 1s.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	Interval *metav1.Duration `json:"interval,omitempty"`
	// Git reads a repository.
	// +optional
	Git *GitSource `json:"git,omitempty"`
	// Helm reads a chart.
	// +optional
	Helm *HelmSource `json:"helm,omitempty"`
	// OCI reads an artifact.
	// +optional
	OCI *OCISource `json:"oci,omitempty"`
	// HTTP reads files and archives.
	// +optional
	HTTP *HTTPSource `json:"http,omitempty"`
	// Flux reads what a Flux source has fetched.
	// +optional
	Flux *FluxSource `json:"flux,omitempty"`
	// ConfigMap reads every key of a ConfigMap in the hub's namespace.
	// +optional
	ConfigMap *LocalReference `json:"configMap,omitempty"`
	// Directory reads a folder on the hub's own disk.
	// +optional
	Directory *DirectorySource `json:"directory,omitempty"`
	// Definitions are CRDs in short form, written in the set itself.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	Definitions []Definition `json:"definitions,omitempty"`
	// Verify takes a revision only if it is signed. It is for git, oci and helm.
	// +optional
	Verify *Verification `json:"verify,omitempty"`
	// Include keeps only the CRDs whose names match one of these patterns, in
	// which * stands for any text. A pattern that matches nothing is an error.
	// +optional
	// +listType=atomic
	Include []string `json:"include,omitempty"`
	// Exclude then drops the CRDs whose names match one of these.
	// +optional
	// +listType=atomic
	Exclude []string `json:"exclude,omitempty"`
}

// Verification says who may sign a source's revisions.
type Verification struct {
	// SecretRef names a Secret in the hub's namespace. Each of its values holds
	// public keys: OpenPGP or SSH for a Git commit or tag, cosign's for an
	// artifact, and OpenPGP for a chart's provenance file.
	SecretRef LocalReference `json:"secretRef"`
}

// GitSource is a folder or file in a Git repository.
type GitSource struct {
	// URL is an https://, ssh:// or scp-style address. Plain http:// is accepted
	// only without credentials.
	// +kubebuilder:validation:MinLength=1
	URL string `json:"url"`
	// Ref is a branch, a tag or a full commit hash. The default is the
	// repository's default branch.
	// +optional
	Ref string `json:"ref,omitempty"`
	// Path is a folder, read recursively, or a file. The default is the root.
	// +optional
	Path string `json:"path,omitempty"`
	// SecretRef names a Secret in the hub's namespace. For HTTPS it may hold
	// token, username and password, or bearerToken, and ca.crt. For SSH it holds
	// identity and known_hosts.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`
}

// DirectorySource is a folder beneath the hub's --source-root.
type DirectorySource struct {
	// Path is relative to --source-root, or an absolute path beneath it.
	// +kubebuilder:validation:MinLength=1
	Path string `json:"path"`
}

// LocalReference names an object in the hub's namespace.
type LocalReference struct {
	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}
