package source

import (
	"net/http"
	"slices"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// withAPIs adds APIs to a reply of discovery: to the list of groups, or to the resources of their
// group and version. It returns any other reply as it is.
func withAPIs(answer reply, path string, apis []cluster.API) reply {
	if path == "/apis" && len(apis) > 0 && answer.status == http.StatusOK {
		return jsonReply(withGroups(parseTree(answer.body), apis))
	}
	added := slices.DeleteFunc(slices.Clone(apis), func(api cluster.API) bool { return path != "/apis/"+api.APIVersion })
	if len(added) == 0 || answer.status != http.StatusOK && answer.status != http.StatusNotFound {
		return answer
	}
	resources := resource.List(parseTree(answer.body), "resources")
	for _, api := range added {
		resources = append(resources, resource.Tree{
			"name": api.Resource, "kind": api.Kind, "namespaced": api.Namespaced, "verbs": []any{"get", "list"},
		})
	}
	return jsonReply(resource.Tree{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": added[0].APIVersion, "resources": resources})
}

func withGroups(list resource.Tree, apis []cluster.API) resource.Tree {
	groups := resource.Maps(list, "groups")
	for _, api := range apis {
		name, version := resource.SplitAPIVersion(api.APIVersion)
		entry := resource.Tree{"groupVersion": api.APIVersion, "version": version}
		at := slices.IndexFunc(groups, func(group resource.Tree) bool { return group["name"] == name })
		if at < 0 {
			at = len(groups)
			groups = append(groups, resource.Tree{"name": name, "preferredVersion": entry})
		}
		versions := resource.List(groups[at], "versions")
		if !slices.ContainsFunc(versions, func(listed any) bool { return resource.Equal(listed, entry) }) {
			groups[at] = resource.With(groups[at], append(versions, entry), "versions")
		}
	}
	items := make([]any, len(groups))
	for i, group := range groups {
		items[i] = group
	}
	return resource.With(list, items, "groups")
}

// parseTree returns nil for what is no JSON object.
func parseTree(body []byte) resource.Tree {
	obj, err := resource.ParseObject(body)
	if err != nil {
		return nil
	}
	return obj.Tree()
}

func jsonReply(tree resource.Tree) reply {
	return reply{status: http.StatusOK, header: http.Header{"Content-Type": {"application/json"}}, body: resource.JSON(tree)}
}
