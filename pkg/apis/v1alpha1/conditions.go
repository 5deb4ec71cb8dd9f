package v1alpha1

// State is how far a set, or one of its CRDs, has come on one cluster.
type State string

const (
	// StatePending means that the cluster's wave has not come.
	StatePending State = "Pending"
	// StateProgressing means that work is under way and needs nobody's help.
	StateProgressing State = "Progressing"
	// StateHeld means that the CRDs are served, and the rest waits for a cut-over,
	// a status gate, a conversion webhook or a Helm release.
	StateHeld State = "Held"
	// StateMigrating means that the CRDs are served, and objects are being converted,
	// or moved off a version, a field or a default.
	StateMigrating State = "Migrating"
	// StateSynced means that nothing is left to do.
	StateSynced State = "Synced"
	// StateOutOfSync means that the cluster differs and crdfleet was told not
	// to write: Observe mode, a suspension or a plan.
	StateOutOfSync State = "OutOfSync"
	// StateBlocked means that a finding keeps the revision off the cluster.
	StateBlocked State = "Blocked"
	// StateFailed means that an error stopped the work. It is retried.
	StateFailed State = "Failed"
	// StateUnknown means that the cluster could not be seen.
	StateUnknown State = "Unknown"
)

// Condition types. A ManagedCluster carries Established and Synced once for
// each set, as "<set>/Established" and "<set>/Synced".
const (
	// ConditionConnected is true while a cluster answers the hub's probes.
	ConditionConnected = "Connected"
	// ConditionGuarded is true while none of a cluster's managed CRDs can be deleted by
	// accident. It is absent from a cluster that has none.
	ConditionGuarded = "Guarded"
	// ConditionEstablished is true once a set's CRDs are served, so that
	// workloads may follow.
	ConditionEstablished = "Established"
	// ConditionSynced is true when a set has nothing left to do on a cluster.
	ConditionSynced = "Synced"
	// ConditionReady is true when a set's source is readable and every selected
	// cluster is Synced at the newest revision.
	ConditionReady = "Ready"
	// ConditionReconciling is present while a set is on its way to Ready.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while a set cannot become Ready without help.
	ConditionStalled = "Stalled"
)

// Reasons of the Connected condition.
const (
	ReasonConnected           = "Connected"
	ReasonConnecting          = "Connecting"
	ReasonSecretUnavailable   = "SecretUnavailable"
	ReasonProfileUnavailable  = "ProfileUnavailable"
	ReasonInvalidKubeconfig   = "InvalidKubeconfig"
	ReasonUnsafeKubeconfig    = "UnsafeKubeconfig"
	ReasonUnauthorized        = "Unauthorized"
	ReasonCertificateExpired  = "CertificateExpired"
	ReasonCertificateRejected = "CertificateRejected"
	ReasonUnreachable         = "Unreachable"
	ReasonShardDown           = "ShardDown"
	ReasonAgentDown           = "AgentDown"
	ReasonAgentFailing        = "AgentFailing"
	ReasonDuplicate           = "Duplicate"
)

// Reasons of the Guarded condition.
const (
	ReasonGuarded      = "Guarded"
	ReasonNotInstalled = "NotInstalled"
	ReasonUnsupported  = "Unsupported"
	ReasonUnlocked     = "Unlocked"
	ReasonUnlabelled   = "Unlabelled"
	ReasonUnprotected  = "Unprotected"
	ReasonUnverified   = "Unverified"
)

// Reasons of a CRDSet's conditions. Where clusters are the cause, the reason is
// the most pressing State among them.
const (
	ReasonSourceUnavailable   = "SourceUnavailable"
	ReasonSourceInvalid       = "SourceInvalid"
	ReasonInvalidSelector     = "InvalidSelector"
	ReasonNoClusters          = "NoClusters"
	ReasonRevisionUnavailable = "RevisionUnavailable"
	ReasonEmptyWave           = "EmptyWave"
	ReasonAwaitingApproval    = "AwaitingApproval"
	ReasonSoaking             = "Soaking"
	ReasonHalted              = "Halted"
	ReasonPinned              = "Pinned"
	ReasonSuspended           = "Suspended"
	ReasonDeleting            = "Deleting"
	ReasonEstablished         = "Established"
)
