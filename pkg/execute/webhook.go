package execute

import (
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// exemptAfter is how long a webhook has to be unreachable before anything is exempted from it.
const exemptAfter = 2 * time.Second

// getPastOwnWebhooks keeps a webhook of the app that is down from blocking what would bring it up.
// A write that it refuses no longer holds others back by the default order, and one that its own
// server needs is exempted from it.
func (s *scheduler) getPastOwnWebhooks() {
	refused := map[int]bool{}
	var exempt []*ownWebhook
	for _, t := range s.tasks {
		status, _ := cluster.Status(t.retryErr)
		webhook := s.Exemptions.blamedIn(status.Message)
		if webhook == nil {
			continue
		}
		refused[t.index] = true
		if webhook.server[t.subject.Key()] && time.Since(t.retryingSince) >= exemptAfter && !slices.Contains(exempt, webhook) {
			exempt = append(exempt, webhook)
			s.exempt(webhook)
		}
	}
	if len(refused) > 0 {
		s.hastenPast(refused)
	}
}

// hastenPast starts the creates and updates that wait for nothing but refused writes which their Pods do not use.
func (s *scheduler) hastenPast(refused map[int]bool) {
	isRefused := func(key resource.Key) bool { return s.byKey[key] != nil && refused[s.byKey[key].index] }
	isUnfinished := func(index int) bool { return s.tasks[index].state != finished && !refused[index] }
	for _, t := range s.tasks {
		if t.state != pending || t.change.Op == plan.Delete || slices.ContainsFunc(t.subject.PodInputs(), isRefused) {
			continue
		}
		if !slices.ContainsFunc(s.Plan.Graph.Before([]int{t.index}), isUnfinished) {
			s.order.Hasten(t.index)
		}
	}
}

// exemptPods exempts a webhook's server if the cause of its wait is that the webhook refuses its Pods.
func (s *scheduler) exemptPods(t *task, cause string) {
	if webhook := s.Exemptions.blamedIn(cause); webhook != nil && webhook.server[t.subject.Key()] {
		s.exempt(webhook)
	}
}

func (s *scheduler) exempt(webhook *ownWebhook) {
	s.inBackground(func() error {
		if s.App.MayWrite() == nil {
			s.Exemptions.begin(s.writeCtx, webhook)
		}
		return nil
	}, func(panicked error) {
		if panicked != nil {
			s.abort(failure{err: panicked})
		}
	})
}
