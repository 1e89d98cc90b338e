package resource

import "slices"

// Labels shared with kapp.
const (
	LabelApp            = "kapp.k14s.io/app"
	LabelAssociation    = "kapp.k14s.io/association"
	LabelOrphaned       = "kapp.k14s.io/orphaned"
	LabelConfig         = "kapp.k14s.io/config"
	LabelAppGroup       = "kapp.k14s.io/app-group"
	LabelIsApp          = "kapp.k14s.io/is-app"
	LabelIsAppChange    = "kapp.k14s.io/is-app-change"
	LabelChangeApp      = "kapp.k14s.io/app-change-app"
	LabelChangeAppLabel = "kapp.k14s.io/app-change-app-label"
)

// Annotations that a deploy writes.
const (
	AnnotationIdentity         = "kapp.k14s.io/identity"
	AnnotationOriginal         = "kapp.k14s.io/original"
	AnnotationOriginalDiffMD5  = "kapp.k14s.io/original-diff-md5"
	AnnotationOriginalDiff     = "kapp.k14s.io/original-diff"
	AnnotationOriginalDiffFull = "kapp.k14s.io/original-diff-full"
	AnnotationLastRenewedTime  = "kapp.k14s.io/last-renewed-time"
	// AnnotationOriginalHash replaces AnnotationOriginal where that is too large or disabled.
	AnnotationOriginalHash = "davit.dev/original-hash"
	// AnnotationMaskRules has the mask rules that matched an object, if its input is not stored on it.
	AnnotationMaskRules     = "davit.dev/mask-rules"
	AnnotationSelectorLabel = "davit.dev/selector-label"
	// AnnotationCreatedFor marks a namespace that was created to hold the record of the named app.
	AnnotationCreatedFor = "davit.dev/created-for"
)

// Annotations that users write.
const (
	AnnotationChangeGroup              = "kapp.k14s.io/change-group"
	AnnotationChangeRule               = "kapp.k14s.io/change-rule"
	AnnotationCreateStrategy           = "kapp.k14s.io/create-strategy"
	AnnotationUpdateStrategy           = "kapp.k14s.io/update-strategy"
	AnnotationDeleteStrategy           = "kapp.k14s.io/delete-strategy"
	AnnotationExists                   = "kapp.k14s.io/exists"
	AnnotationNoop                     = "kapp.k14s.io/noop"
	AnnotationNonce                    = "kapp.k14s.io/nonce"
	AnnotationRenewDuration            = "kapp.k14s.io/renew-duration"
	AnnotationVersioned                = "kapp.k14s.io/versioned"
	AnnotationVersionedKeepOriginal    = "kapp.k14s.io/versioned-keep-original"
	AnnotationNumVersions              = "kapp.k14s.io/num-versions"
	AnnotationVersionedExplicitRef     = "kapp.k14s.io/versioned-explicit-ref"
	AnnotationDisableOriginal          = "kapp.k14s.io/disable-original"
	AnnotationOwnedForDeletion         = "kapp.k14s.io/owned-for-deletion"
	AnnotationDisableDefaultScoping    = "kapp.k14s.io/disable-default-label-scoping-rules"
	AnnotationDisableLabelScoping      = "kapp.k14s.io/disable-label-scoping"
	AnnotationDisableWait              = "kapp.k14s.io/disable-wait"
	AnnotationDisableAssociatedWait    = "kapp.k14s.io/disable-associated-resources-wait"
	AnnotationMinimumReplicasAvailable = "kapp.k14s.io/apps-v1-deployment-wait-minimum-replicas-available"
	AnnotationDeployLogs               = "kapp.k14s.io/deploy-logs"
	AnnotationDeployLogsContainerNames = "kapp.k14s.io/deploy-logs-container-names"
	AnnotationAllowDataLoss            = "davit.dev/allow-data-loss"
	AnnotationOthers                   = "davit.dev/others"
	AnnotationOutput                   = "davit.dev/output"
)

// Annotations of other tools.
const (
	AnnotationLastApplied    = "kubectl.kubernetes.io/last-applied-configuration"
	AnnotationRevision       = "deployment.kubernetes.io/revision"
	AnnotationHelmHook       = "helm.sh/hook"
	AnnotationHelmHookWeight = "helm.sh/hook-weight"
	AnnotationHelmRelease    = "meta.helm.sh/release-name"
	AnnotationHelmNamespace  = "meta.helm.sh/release-namespace"
)

// FieldManager is the name under which writes are recorded in managedFields. It is kapp's, so that
// a handover in either direction leaves one owner, and tools that were told of kapp keep working.
const FieldManager = "kapp"

// bookkeeping lists the annotations that a deploy adds for its own use.
var bookkeeping = []string{
	AnnotationIdentity, AnnotationOriginal, AnnotationOriginalDiffMD5, AnnotationOriginalDiff,
	AnnotationOriginalDiffFull, AnnotationOriginalHash, AnnotationMaskRules, AnnotationCreatedFor,
}

// WithoutBookkeeping drops the annotations that a deploy adds for its own use. An annotations map
// that held nothing else stays, empty.
func (o *Object) WithoutBookkeeping() *Object {
	if !slices.ContainsFunc(bookkeeping, o.HasAnnotation) {
		return o
	}
	kept := Tree{}
	for name, value := range o.Annotations() {
		if !slices.Contains(bookkeeping, name) {
			kept[name] = value
		}
	}
	return o.With(kept, "metadata", "annotations")
}

// Label is one key and value.
type Label struct{ Key, Value string }

// String returns "key=value".
func (l Label) String() string { return l.Key + "=" + l.Value }

// MarshalText lets a label be the key of a JSON object.
func (l Label) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// HasLabel reports whether the object carries this key with this value.
func (o *Object) HasLabel(label Label) bool {
	value, found := o.Label(label.Key)
	return found && value == label.Value
}
