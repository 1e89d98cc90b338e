package consequence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

const gatewayGroup = "gateway.networking.k8s.io"

var (
	ingress       = resource.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	networkPolicy = resource.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	gateway       = resource.GroupKind{Group: gatewayGroup, Kind: "Gateway"}
	route         = resource.GroupKind{Group: "route.openshift.io", Kind: "Route"}
)

func exposureOf(c Change) (exposed, unexposed []string) {
	before := entrances(c.Before)
	after := entrances(c.After)
	return append(missingFrom(before, after), weakenedEntrances(c)...), missingFrom(after, before)
}

// entrances returns the ways in from outside the cluster that an object asks for.
func entrances(obj *resource.Object) []string {
	if obj == nil {
		return nil
	}
	spec := resource.Map(obj.Tree(), "spec")
	var all []string
	switch kind := obj.GroupKind(); {
	case kind == resource.Service:
		return serviceEntrances(obj)
	case kind == ingress:
		return ingressEntrances(spec)
	case kind == route:
		return []string{cmp.Or(resource.String(spec, "host"), "a generated host") + resource.String(spec, "path")}
	case kind == gateway:
		for _, listener := range resource.Maps(spec, "listeners") {
			all = append(all, fmt.Sprintf("%v port %v of %s", listener["protocol"], listener["port"], hostName(resource.String(listener, "hostname"))))
		}
	case kind.Group == gatewayGroup && strings.HasSuffix(kind.Kind, "Route"):
		return routeEntrances(spec)
	}
	for _, container := range containersOf(podSpec(obj)) {
		for _, port := range resource.Maps(container, "ports") {
			number := resource.Int(port, "hostPort")
			if resource.Bool(podSpec(obj), "hostNetwork") {
				number = resource.Int(port, "containerPort")
			}
			if number > 0 {
				all = append(all, fmt.Sprintf("host port %d%s", number, protocolOf(port)))
			}
		}
	}
	return all
}

func hostName(host string) string { return cmp.Or(host, "any host") }

func protocolOf(port resource.Tree) string {
	if protocol := resource.String(port, "protocol"); protocol != "" && protocol != "TCP" {
		return "/" + protocol
	}
	return ""
}

func serviceEntrances(service *resource.Object) []string {
	spec := resource.Map(service.Tree(), "spec")
	var ways []string
	switch resource.String(spec, "type") {
	case "NodePort":
		ways = append(ways, "a node port")
	case "LoadBalancer":
		ways = append(ways, loadBalancer(service))
	}
	ways = append(ways, resource.Strings(spec, "externalIPs")...)
	var all []string
	for _, way := range ways {
		for _, port := range resource.Maps(spec, "ports") {
			all = append(all, fmt.Sprintf("port %v%s through %s", port["port"], protocolOf(port), way))
		}
	}
	return all
}

func loadBalancer(service *resource.Object) string {
	name := "a load balancer"
	// Each cloud has an annotation of its own for this.
	for key, value := range service.Annotations() {
		text := strings.ToLower(fmt.Sprint(value))
		if strings.Contains(key, "load-balancer") && (text == "internal" || strings.HasSuffix(key, "internal") && text != "false") {
			name = "an internal load balancer"
		}
	}
	if ranges := resource.Strings(service.Tree(), "spec", "loadBalancerSourceRanges"); len(ranges) > 0 {
		return name + " for " + strings.Join(ranges, " and ")
	}
	return name
}

func ingressEntrances(spec resource.Tree) []string {
	var all []string
	if resource.Has(spec, "defaultBackend") {
		all = append(all, hostName(""))
	}
	for _, rule := range resource.Maps(spec, "rules") {
		host := cmp.Or(resource.String(rule, "host"), "*")
		for _, path := range resource.Maps(rule, "http", "paths") {
			all = append(all, host+resource.String(path, "path"))
		}
	}
	return all
}

func routeEntrances(spec resource.Tree) []string {
	hosts := resource.Strings(spec, "hostnames")
	if len(hosts) == 0 {
		hosts = []string{"*"}
	}
	var paths []string
	for _, rule := range resource.Maps(spec, "rules") {
		matches := resource.Maps(rule, "matches")
		if len(matches) == 0 {
			paths = append(paths, "")
		}
		for _, match := range matches {
			paths = append(paths, strings.TrimSuffix(resource.String(match, "path", "value"), "/"))
		}
	}
	var parents []string
	for _, parent := range resource.Maps(spec, "parentRefs") {
		parents = append(parents, resource.String(parent, "name"))
	}
	var all []string
	for _, path := range missingFrom(nil, paths) {
		all = append(all, fmt.Sprintf("%s%s through %s", strings.Join(hosts, "|"), path, strings.Join(parents, " and ")))
	}
	return all
}

// weakenedEntrances tells how the hosts that an Ingress or a Route keeps come to be served otherwise.
func weakenedEntrances(c Change) []string {
	kind := c.Ref.Key().GroupKind
	if c.Before == nil || c.After == nil || kind != ingress && kind != route {
		return nil
	}
	var all []string
	if from, to := ingressClass(c.Before), ingressClass(c.After); from != to {
		all = append(all, fmt.Sprintf("through %s in place of %s", to, from))
	}
	for _, host := range missingFrom(nil, hostsOf(c.After)) {
		if slices.Contains(hostsOf(c.Before), host) && hasTLS(c.Before, host) && !hasTLS(c.After, host) {
			all = append(all, hostName(host)+" without TLS")
		}
	}
	return all
}

func ingressClass(obj *resource.Object) string {
	annotated, _ := obj.Annotation("kubernetes.io/ingress.class")
	if name := cmp.Or(annotated, resource.String(obj.Tree(), "spec", "ingressClassName")); name != "" {
		return "class " + name
	}
	return "the default class"
}

// hostsOf has "" for any host.
func hostsOf(obj *resource.Object) []string {
	spec := resource.Map(obj.Tree(), "spec")
	var hosts []string
	if obj.GroupKind() == route || resource.Has(spec, "defaultBackend") {
		hosts = append(hosts, resource.String(spec, "host"))
	}
	for _, rule := range resource.Maps(spec, "rules") {
		hosts = append(hosts, resource.String(rule, "host"))
	}
	return hosts
}

func hasTLS(obj *resource.Object, host string) bool {
	if obj.GroupKind() == route {
		return resource.Map(obj.Tree(), "spec", "tls") != nil
	}
	_, domain, _ := strings.Cut(host, ".")
	return slices.ContainsFunc(resource.Maps(obj.Tree(), "spec", "tls"), func(tls resource.Tree) bool {
		hosts := resource.Strings(tls, "hosts")
		return host == "" || len(hosts) == 0 || slices.Contains(hosts, host) || slices.Contains(hosts, "*."+domain)
	})
}
