package hooks

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// State is what an app's record remembers of its hooks, since they may be gone from the cluster.
// It is zero for an app without hooks.
type State struct {
	// Unfinished is the operation whose hooks have not all succeeded yet.
	Unfinished Operation `json:"unfinished,omitempty"`
	// PreInstalled says that an unfinished install is past its pre-install hooks.
	PreInstalled bool `json:"preInstalled,omitempty"`
	// Digest stands for the upgrade hooks of the last operation that finished.
	Digest string `json:"digest,omitempty"`
	// DeleteHooks names the pre-delete and post-delete hooks, for a delete to say that it leaves them out.
	DeleteHooks string `json:"deleteHooks,omitempty"`
}

// Select returns the hooks that run in one phase of an operation, in their order.
func (s State) Select(input []*resource.Object, operation Operation, phase Phase) []*resource.Object {
	return inOrder(slices.DeleteFunc(slices.Clone(input), func(obj *resource.Object) bool {
		return !runsAt(obj, operation.Event(phase)) || s.Skips(obj, operation, phase)
	}))
}

// Skips reports whether an install that is taken up again leaves a hook out. Once it is past its
// pre-install hooks the app may be in use, so they run again only if upgrades run them too.
func (s State) Skips(hook *resource.Object, operation Operation, phase Phase) bool {
	resumed := s.PreInstalled && operation == Install && phase == Pre
	return resumed && runsAt(hook, Install.Event(Pre)) && !runsAt(hook, Upgrade.Event(Pre))
}

// Progress is how far an operation got.
type Progress struct {
	// PreHooks and PostHooks say that all of that phase have succeeded.
	PreHooks, PostHooks bool
	// Applied says that all other resources were written, ready or not.
	Applied bool
}

// Transition is what one run makes of an app's State.
type Transition struct {
	// During is stored before the run's first write, so that the next run makes good a killed one.
	During State
	// finished is the state once the operation is over.
	finished State
	// incomplete has the phases of which a filter leaves hooks out.
	incomplete []Phase
}

// Untouched is the transition of a run that leaves hooks alone.
func (s State) Untouched() Transition { return Transition{During: s, incomplete: []Phase{Pre, Post}} }

// Dropped is the transition of a run whose input has no hooks.
func (s State) Dropped() Transition { return Transition{During: s} }

// Begin is the transition of a run that carries out an operation, with some phases perhaps only in part.
func (s State) Begin(operation Operation, digest string, incomplete []Phase) Transition {
	s.Unfinished = operation
	return Transition{During: s, finished: State{Digest: digest, DeleteHooks: s.DeleteHooks}, incomplete: incomplete}
}

// WithDeleteHooks returns the transition that also remembers the delete hooks of an input.
func (t Transition) WithDeleteHooks(input []*resource.Object) Transition {
	const mostNames = 20
	var names []string
	for _, obj := range input {
		if runsAt(obj, "pre-delete") || runsAt(obj, "post-delete") {
			names = append(names, strings.ToLower(obj.Kind())+"/"+obj.DisplayName())
		}
	}
	t.During.DeleteHooks = strings.Join(resource.Abridge(names, mostNames), ", ")
	t.finished.DeleteHooks = t.During.DeleteHooks
	return t
}

// After returns the state that the run leaves. An install is over once all is written and its hooks
// have succeeded: the next release of an app that was slow to get ready must run its migrations.
func (t Transition) After(progress Progress) State {
	preDone := progress.PreHooks && !slices.Contains(t.incomplete, Pre)
	postDone := progress.PostHooks && !slices.Contains(t.incomplete, Post)
	state := t.During
	if preDone && postDone && (progress.Applied || state.Unfinished == Upgrade) {
		return t.finished
	}
	state.PreInstalled = state.PreInstalled || preDone && state.Unfinished == Install
	return state
}

const (
	// secretRounds makes each guess at a secret value cost a few milliseconds.
	secretRounds = 20_000
	digestSize   = 4
)

// Digest changes when an upgrade hook does. It is stored in a ConfigMap, so it is short and salted,
// and slow to compute if a hook holds secret values.
func Digest(input []*resource.Object, salt string, holdsSecrets func(*resource.Object) bool) string {
	content := sha256.New()
	rounds := 1
	for _, phase := range []Phase{Pre, Post} {
		for _, hook := range (State{}).Select(input, Upgrade, phase) {
			content.Write(resource.JSON(hook.Tree()))
			if holdsSecrets(hook) {
				rounds = secretRounds
			}
		}
	}
	// FIPS mode refuses short keys and salts, which is all that can fail.
	fullSalt := sha256.Sum256([]byte(salt))
	key, _ := pbkdf2.Key(sha256.New, string(content.Sum(nil)), fullSalt[:], rounds, sha256.Size)
	return hex.EncodeToString(key[:digestSize])
}

// Running reports whether a live object shows that a release is installed. What an uninstall leaves
// behind, or a person prepares, does not.
func Running(live *resource.Object) bool {
	if Is(live) || live.Terminating() || live.GroupKind() == resource.CRD || live.GroupKind() == resource.Namespace {
		return false
	}
	return live.IsWorkload() || live.HasAnnotation(resource.AnnotationHelmRelease)
}
