package plan

import (
	"strings"

	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/resource"
)

// noteSkippedInstallHooks names the install hooks that a reader may expect to run: those that an
// unfinished install has behind it, and those that failed in a release that is taken over.
func (h hookPlanner) noteSkippedInstallHooks() {
	for _, change := range h.compared {
		hook := change.Input
		failedUnderHelm := change.Live != nil && !h.Belongs(change.Live) && h.failed(change.Live)
		switch repeated := !h.HookState.Skips(hook, h.operation(), hooks.Pre); {
		case !repeated && change.Op == Update && change.Writes():
			h.plan.note(NoteHook, hook, "Leaving %s as it is, although it has changed: the install is past its pre-install hooks. "+
				"To start over, delete the app first", hook)
		case !repeated:
			h.plan.note(NoteHook, hook, "Not running %s as a pre-install hook: the install is past those", hook)
		case failedUnderHelm && hooks.RunsOn(hook, hooks.Install) && !hooks.RunsOn(hook, h.operation()):
			h.plan.note(NoteHook, hook, "The install hook %s has failed, and does not run again: taking over is an upgrade", hook)
		}
	}
}

// noteDeleteHooks tells a delete of the hooks that Helm would run.
func (b *builder) noteDeleteHooks() {
	if names := b.HookState.DeleteHooks; names != "" {
		text := "Leaving out the app's Helm delete hooks, which davit does not run: " + names
		b.plan.Notes = append(b.plan.Notes, Note{Kind: NoteSkipped, Text: resource.Printable(text, "")})
	}
}

// noteHookRuns names each event's hooks in their order, which the table does not show.
func (b *builder) noteHookRuns() {
	for _, phase := range []hooks.Phase{hooks.Pre, hooks.Post} {
		var names, deleted []string
		for _, change := range b.plan.Changes {
			if change.Hook == nil || change.Hook.Phase != phase {
				continue
			}
			name := strings.ToLower(change.Input.Kind()) + "/" + change.Input.DisplayName()
			names = append(names, name)
			if change.Hook.DeleteOnSuccess {
				deleted = append(deleted, name)
			}
		}
		text := "Helm " + string(b.operation().Event(phase)) + " hooks, one at a time: " + strings.Join(names, ", ")
		switch {
		case len(names) == 0:
			continue
		case len(deleted) == len(names):
			text += ". Deleted afterwards: all"
		case len(deleted) > 0:
			text += ". Deleted afterwards: " + strings.Join(deleted, ", ")
		}
		b.plan.Notes = append(b.plan.Notes, Note{Kind: NoteHook, Text: text})
	}
}
