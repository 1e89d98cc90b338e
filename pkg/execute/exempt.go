package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Exemptions let the objects of a webhook's own server, and the app's record, past that webhook
// while it is down. They narrow its objectSelector until End is called, so it keeps refusing
// everything else. Only the app's own webhooks are touched. A nil *Exemptions knows of none.
type Exemptions struct {
	cluster  Cluster
	webhooks func() map[string]*ownWebhook
	notice   func(string)

	mu sync.Mutex
	// begun has the webhooks that may have been edited.
	begun []*ownWebhook
	ended bool
}

// ownWebhook is an admission webhook that the app registers.
type ownWebhook struct {
	name          string
	configuration *resource.Object
	// server has the app's objects that the webhook needs in order to answer.
	server map[resource.Key]bool
	// exemption has the matchExpressions that leave out the server and the record.
	exemption []any
}

// NewExemptions makes no request, and calls members, for the app's objects, only if it has to.
// The record's ConfigMaps are told by their label keys.
func NewExemptions(client Cluster, members func() []*resource.Object, recordLabels []string, notice func(string)) *Exemptions {
	webhooks := sync.OnceValue(func() map[string]*ownWebhook { return ownWebhooks(members(), recordLabels) })
	return &Exemptions{cluster: client, webhooks: webhooks, notice: notice}
}

func ownWebhooks(members []*resource.Object, recordLabels []string) map[string]*ownWebhook {
	webhooks := map[string]*ownWebhook{}
	for _, obj := range members {
		if !obj.IsWebhookConfiguration() {
			continue
		}
		for _, entry := range resource.Maps(obj.Tree(), "webhooks") {
			webhook := &ownWebhook{name: resource.String(entry, "name"), configuration: obj, server: map[resource.Key]bool{}}
			var associations []any
			for _, part := range withPreHooks(order.Server(resource.Map(entry, "clientConfig", "service"), members), members) {
				webhook.server[part.Key()] = true
				association, _ := part.Label(resource.LabelAssociation)
				associations = append(associations, association)
			}
			if len(associations) > 0 {
				webhook.exemption = []any{resource.Tree{"key": resource.LabelAssociation, "operator": "NotIn", "values": associations}}
			}
			for _, key := range recordLabels {
				webhook.exemption = append(webhook.exemption, resource.Tree{"key": key, "operator": "DoesNotExist"})
			}
			webhooks[webhook.name] = webhook
		}
	}
	return webhooks
}

// blamedIn returns the app's webhook that a message says is unreachable, or nil.
func (e *Exemptions) blamedIn(message string) *ownWebhook {
	name, found := order.UnreachableWebhook(message)
	if e == nil || !found {
		return nil
	}
	return e.webhooks()[name]
}

// serves reports whether the object is part of the server of one of the app's webhooks.
func (e *Exemptions) serves(key resource.Key) bool {
	if e == nil {
		return false
	}
	for _, webhook := range e.webhooks() {
		if webhook.server[key] {
			return true
		}
	}
	return false
}

// Begin exempts from the app's webhook that a refused write names, and reports whether there is one.
func (e *Exemptions) Begin(ctx context.Context, refusal error) bool {
	status, _ := cluster.Status(refusal)
	webhook := e.blamedIn(status.Message)
	if webhook != nil {
		e.begin(ctx, webhook)
	}
	return webhook != nil
}

// begin may be called again and again, as an update of the configuration can undo it. A failure
// only leaves the writes blocked, as they were.
func (e *Exemptions) begin(ctx context.Context, webhook *ownWebhook) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended {
		return
	}
	err := e.edit(ctx, webhook, func(own []any) []any { return slices.Concat(own, webhook.exemption) })
	if slices.Contains(e.begun, webhook) {
		return
	}
	e.begun = append(e.begun, webhook)
	if err != nil {
		e.notice(fmt.Sprintf("Webhook %q is down, and its own server could not be exempted from it: %s", webhook.name, err))
		return
	}
	e.notice(fmt.Sprintf("Webhook %q is down. Until this run ends, its own server and the app's record are exempt from it", webhook.name))
}

// End puts the webhooks' selectors back, also after the context has ended.
func (e *Exemptions) End(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ended = true
	var errs []error
	for _, webhook := range e.begun {
		if err := e.edit(ctx, webhook, func(own []any) []any { return own }); err != nil {
			errs = append(errs, fmt.Errorf("Ending the exemption from webhook %q, which the next deploy will do: %w", webhook.name, err))
		}
	}
	return errors.Join(errs...)
}

// edit sets a webhook's matchExpressions to what it makes of those that are not the exemption's.
func (e *Exemptions) edit(ctx context.Context, webhook *ownWebhook, expressions func(own []any) []any) error {
	// An abandoned write could land after the one that is to undo it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	ref := webhook.configuration.Ref()
	api := cluster.API{APIVersion: ref.APIVersion, Kind: ref.Kind, Resource: strings.ToLower(ref.Kind) + "s"}
	for attempt := 1; ; attempt++ {
		live, err := e.cluster.Get(ctx, api, "", ref.Name)
		if live == nil {
			return cluster.Describe(err)
		}
		edited := webhook.withExpressions(live, expressions)
		if resource.Equal(edited.Tree(), live.Tree()) {
			return nil
		}
		_, err = e.cluster.Update(ctx, api, edited, cluster.Store)
		if !apierrors.IsConflict(err) || attempt == conflictAttempts {
			return cluster.Describe(err)
		}
	}
}

func (w *ownWebhook) withExpressions(configuration *resource.Object, expressions func(own []any) []any) *resource.Object {
	isExemption := func(expression any) bool {
		return slices.ContainsFunc(w.exemption, func(ours any) bool { return resource.Equal(ours, expression) })
	}
	var entries []any
	for _, entry := range resource.Maps(configuration.Tree(), "webhooks") {
		if resource.String(entry, "name") == w.name {
			own := slices.DeleteFunc(slices.Clone(resource.List(entry, "objectSelector", "matchExpressions")), isExemption)
			entry = resource.Without(entry, "objectSelector", "matchExpressions")
			if wanted := expressions(own); len(wanted) > 0 {
				entry = resource.With(entry, wanted, "objectSelector", "matchExpressions")
			}
		}
		entries = append(entries, entry)
	}
	return configuration.With(entries, "webhooks")
}
