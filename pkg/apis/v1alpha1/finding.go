package v1alpha1

// Rule names a kind of finding.
type Rule string

const (
	// RuleSchemaChange is a change of schema that cannot be proved harmless.
	RuleSchemaChange Rule = "SchemaChange"
	// RuleDataLoss is a field that objects would lose, through the new schema, the
	// new storage version or a newly served one.
	RuleDataLoss Rule = "DataLoss"
	// RuleInvalidObjects is objects that would have a fault which they do not have now.
	RuleInvalidObjects Rule = "InvalidObjects"
	// RuleVersionRemoved is a served version that stops being served.
	RuleVersionRemoved Rule = "VersionRemoved"
	// RuleDowngrade is the newest served version going, leaving only older ones, or
	// the release that the CRD is marked with going down.
	RuleDowngrade Rule = "Downgrade"
	// RuleSubresourceRemoved is the status or scale subresource going.
	RuleSubresourceRemoved Rule = "SubresourceRemoved"
	// RuleSubresourceAdded is the status subresource being enabled where objects exist.
	RuleSubresourceAdded Rule = "SubresourceAdded"
	// RuleUnverified is a change that may break objects which cannot be read.
	RuleUnverified Rule = "Unverified"
	// RuleImmutableChange is a change of scope or kind. It cannot be waived.
	RuleImmutableChange Rule = "ImmutableChange"
	// RuleRejected is a CRD that the server refuses, or that is too large to
	// store. It cannot be waived.
	RuleRejected Rule = "Rejected"
	// RuleConflict is a CRD that another set or tool owns, or whose names collide.
	// It cannot be waived.
	RuleConflict Rule = "Conflict"
	// RuleConversion is objects that conversion rules will change, or a version that
	// keeps the converted shape for their sake. It is a warning under any policy.
	RuleConversion Rule = "Conversion"
	// RuleConversionFailed is objects that cannot be converted, or whose values
	// cannot be saved. It cannot be waived.
	RuleConversionFailed Rule = "ConversionFailed"
	// RuleUnsupportedField is a field of the CRD that this server version drops.
	RuleUnsupportedField Rule = "UnsupportedField"
)

// Severity says what a finding does to a revision.
type Severity string

const (
	// SeverityWarning stops nothing.
	SeverityWarning Severity = "warning"
	// SeverityBlocker keeps the whole revision off the cluster.
	SeverityBlocker Severity = "blocker"
	// SeverityWaived is a blocker that a waiver has let through.
	SeverityWaived Severity = "waived"
)

// Finding is one risk of applying a CRD. It never holds the value of a field.
type Finding struct {
	// ID is the same on every cluster, and changes with the CRD's content, so a
	// waiver does not outlive the change that it was written for.
	ID string `json:"id"`
	// Rule is the kind of finding.
	Rule Rule `json:"rule"`
	// Severity says what the finding does to the revision.
	Severity Severity `json:"severity"`
	// Version is the API version concerned.
	// +optional
	Version string `json:"version,omitempty"`
	// Path is the field concerned, as in .spec.rules[*].timeout.
	// +optional
	Path string `json:"path,omitempty"`
	// Objects is the number of objects affected.
	// +optional
	Objects int64 `json:"objects,omitempty"`
	// Examples names up to five of them, as namespace/name.
	// +optional
	// +listType=atomic
	Examples []string `json:"examples,omitempty"`
	// ExamplesVersion is an API version that the cluster serves now, and through which
	// the examples show what was found.
	// +optional
	ExamplesVersion string `json:"examplesVersion,omitempty"`
	// Message says what is at risk and what to do about it.
	Message string `json:"message"`
}
