package render

import (
	"cmp"
	"slices"

	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/resource"
)

const rbacGroup = "rbac.authorization.k8s.io"

// AccountKinds are the kinds that ServiceAccounts shows.
var AccountKinds = []resource.GroupKind{
	resource.ServiceAccount, {Group: rbacGroup, Kind: "Role"}, {Group: rbacGroup, Kind: "ClusterRole"},
	{Group: rbacGroup, Kind: "RoleBinding"}, {Group: rbacGroup, Kind: "ClusterRoleBinding"},
}

// ServiceAccounts prints which account has which role through which binding, with "?" for what is not among the objects.
func (c *Console) ServiceAccounts(objects []*resource.Object) error {
	const unknown = "?"
	present := map[resource.Key]bool{}
	used := map[resource.Key]bool{}
	for _, obj := range objects {
		present[obj.Key()] = true
	}
	var rows [][]string
	for _, binding := range objects {
		roleRef := resource.Map(binding.Tree(), "roleRef")
		if roleRef == nil {
			continue
		}
		role := resource.Key{GroupKind: resource.GroupKind{Group: rbacGroup, Kind: resource.String(roleRef, "kind")}, Name: resource.String(roleRef, "name")}
		if role.Kind == "Role" {
			role.Namespace = binding.Namespace()
		}
		used[role] = true
		if !present[role] {
			role.Name = unknown
		}
		bound := len(rows)
		for _, subject := range resource.Maps(binding.Tree(), "subjects") {
			account := resource.Key{
				GroupKind: resource.GroupKind{Kind: resource.String(subject, "kind")},
				Namespace: cmp.Or(resource.String(subject, "namespace"), binding.Namespace()), Name: resource.String(subject, "name"),
			}
			used[account] = true
			if present[account] {
				rows = append(rows, []string{account.Namespace, account.Name, scope(binding.Namespace()), binding.Name(), role.Name})
			}
		}
		if len(rows) == bound {
			rows = append(rows, []string{unknown, unknown, scope(binding.Namespace()), binding.Name(), role.Name})
		}
	}
	for _, obj := range objects {
		switch {
		case used[obj.Key()] || resource.Has(obj.Tree(), "roleRef"):
		case obj.GroupKind() == resource.ServiceAccount:
			rows = append(rows, []string{obj.Namespace(), obj.Name(), unknown, unknown, unknown})
		default:
			rows = append(rows, []string{unknown, unknown, scope(obj.Namespace()), unknown, obj.Name()})
		}
	}
	slices.SortFunc(rows, slices.Compare)
	t := table.Table{Title: "Service accounts", Content: "service accounts", Header: columns("Namespace", "Name", "Binding/Role Namespace", "Binding", "Role")}
	for _, row := range rows {
		t.Rows = append(t.Rows, c.cells(row...))
	}
	return c.table(t)
}
