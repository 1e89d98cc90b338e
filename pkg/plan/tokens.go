package plan

import "github.com/davit-deploy/davit/pkg/resource"

// recreateTokens plans a create for each token Secret whose ServiceAccount is replaced, because
// Kubernetes deletes such a Secret along with the old account.
func (b *builder) recreateTokens(changes []*RawChange) error {
	replaced := map[resource.Key]bool{}
	for _, change := range changes {
		if change.Replaces && change.Input.GroupKind() == resource.ServiceAccount && change.Passes(b.ChangeFilter) {
			replaced[change.Input.Key()] = true
		}
	}
	for i, change := range changes {
		account, isToken := change.Input.TokenAccount()
		if !isToken || !replaced[account] || change.Live == nil || !Managed(change.Input) || !b.Belongs(change.Live) {
			continue
		}
		create, err := b.create(change.Input, change.Live)
		if err != nil {
			return err
		}
		changes[i] = create
		b.plan.note(NoteUpdate, change.Input, "Creating %s again, with a new token: its ServiceAccount is replaced", change.Input)
	}
	return nil
}
