package cli

import (
	"time"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// listedApp is an item of "ls -o json".
type listedApp struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Label     string `json:"label"`
	// UsedNamespaces has "" for cluster scope.
	UsedNamespaces []string    `json:"usedNamespaces"`
	Resources      *int        `json:"resources,omitempty"`
	Outputs        []string    `json:"outputs"`
	LastChange     *lastChange `json:"lastChange,omitempty"`
}

// lastChange has no result while it is under way.
type lastChange struct {
	StartedAt  time.Time `json:"startedAt"`
	Successful *bool     `json:"successful,omitempty"`
}

func listedApps(apps []deploy.Listed) []listedApp {
	items := make([]listedApp, len(apps))
	for i, app := range apps {
		item := listedApp{
			Name:           app.Name,
			Namespace:      app.Namespace,
			Label:          app.Label().String(),
			UsedNamespaces: append([]string{}, app.Namespaces...),
			Outputs:        []string{},
		}
		if app.Summary != nil {
			item.Resources = &app.Summary.Resources
			item.Outputs = append(item.Outputs, app.Summary.Outputs...)
		}
		if last := app.Spec.LastChange; app.Abandoned {
			item.LastChange = &lastChange{last.StartedAt, new(false)}
		} else if !last.StartedAt.IsZero() {
			item.LastChange = &lastChange{last.StartedAt, last.Successful}
		}
		items[i] = item
	}
	return items
}

// inspectedResource is an item of "inspect -o json".
type inspectedResource struct {
	resource.Ref
	UID string `json:"uid"`
	// Owner is "app" for what was deployed, and "cluster" for what a controller made.
	Owner     string        `json:"owner"`
	OwnerUIDs []string      `json:"ownerUIDs"`
	State     string        `json:"state"`
	Message   string        `json:"message"`
	CreatedAt time.Time     `json:"createdAt"`
	Status    resource.Tree `json:"status,omitempty"`
	Object    resource.Tree `json:"object,omitempty"`
}

func inspectedResources(objects []*resource.Object, masker *mask.Masker) []inspectedResource {
	items := make([]inspectedResource, len(objects))
	for i, obj := range objects {
		health := readiness.Judge{}.Health(obj, readiness.Context{})
		item := inspectedResource{
			Ref:       obj.Ref(),
			UID:       obj.UID(),
			Owner:     "app",
			OwnerUIDs: []string{},
			State:     health.Status.String(),
			Message:   masker.Scrub(health.Message),
			CreatedAt: obj.CreatedAt(),
		}
		if obj.Transient() {
			item.Owner = "cluster"
		}
		for _, owner := range obj.Owners() {
			item.OwnerUIDs = append(item.OwnerUIDs, owner.UID)
		}
		items[i] = item
	}
	return items
}
