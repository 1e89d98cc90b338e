package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Chart is a Helm chart with its values.
type Chart struct {
	// Ref is whatever Helm takes: a folder, an archive, "repo/name", or an oci:// or https:// URL.
	Ref string
	// Version is a version or a range. Empty is the latest.
	Version string
	// Values are files, URLs or "-" for stdin, and Set "key=value" pairs. As in Helm, the last one wins.
	Values, Set []string
	// SetString are pairs whose values stay strings, and SetFile "key=path" pairs. They win over Set, in this order.
	SetString, SetFile []string
}

// Release is what a chart is rendered for.
type Release struct {
	Name, Namespace string
	IsUpgrade       bool
	Cluster         Forwarder
	Catalog         *cluster.Catalog
}

// Helm renders one chart with the helm on PATH.
type Helm struct {
	chart   Chart
	values  func() ([]valuesFile, error)
	version func() (*version.Version, error)
}

// StartHelm begins what does not depend on the cluster: finding Helm's version, and reading piped values.
func StartHelm(ctx context.Context, chart Chart, stdin io.Reader) *Helm {
	return &Helm{
		chart:   chart,
		values:  parallel.Start(func() ([]valuesFile, error) { return readValues(ctx, chart.Values, stdin) }),
		version: parallel.Start(func() (*version.Version, error) { return helmVersion(ctx) }),
	}
}

var (
	firstWithLookup        = version.MajorMinor(3, 13)
	firstWithTakeOwnership = version.MajorMinor(3, 17)
)

func helmVersion(ctx context.Context) (*version.Version, error) {
	if !onPath("helm") {
		return nil, errors.New("helm was not found on PATH; install Helm 3 or 4")
	}
	printed, err := command{program: "helm", args: []string{"version", "--short"}}.run(ctx)
	if err != nil {
		return nil, err
	}
	found, err := version.ParseGeneric(string(bytes.TrimSpace(printed.data)))
	if err != nil {
		return nil, fmt.Errorf("helm version: %w", err)
	}
	if found.LessThan(firstWithLookup) {
		return nil, fmt.Errorf("helm %s cannot let a chart look at the cluster; install %s or later", found, firstWithLookup)
	}
	return found, nil
}

// Render returns the chart's manifests, hooks and crds/ included. It only reads from the cluster.
func (h *Helm) Render(ctx context.Context, release Release) (*manifest.Input, error) {
	values, err := h.values()
	if err != nil {
		return nil, err
	}
	if err := checkSetFiles(h.chart.SetFile); err != nil {
		return nil, err
	}
	gate, err := openGateway(release.Cluster, release.Namespace, values)
	if err != nil {
		return nil, fmt.Errorf("Giving Helm access to the cluster: %w", err)
	}
	defer gate.close()
	r := rendering{Helm: h, release: release, gateway: gate}

	// Helm installs crds/ before it renders, so the templates have to see those kinds as served.
	in, err := r.template(ctx, nil)
	var announced []cluster.API
	if _, failed := errors.AsType[*RenderError](err); failed {
		announced = r.unserved(r.packagedCRDs(ctx))
	}
	if len(announced) > 0 {
		in, err = r.template(ctx, announced)
	}
	if err != nil {
		return nil, err
	}
	// Only a rendering shows which subcharts are enabled, and so whose crds/ count.
	if needed := r.unserved(CRDsFolder(in)); len(needed) != len(announced) {
		return r.template(ctx, needed)
	}
	return in, nil
}

// rendering is the runs of Helm for one release.
type rendering struct {
	*Helm
	release Release
	gateway *gateway
}

func (r rendering) template(ctx context.Context, announced []cluster.API) (*manifest.Input, error) {
	helm, err := r.version()
	if err != nil {
		return nil, r.failure(ctx, err)
	}
	r.gateway.announce(announced)
	printed, err := r.run(ctx, r.templateArgs(helm), r.release.Name, r.chart.Ref)
	if err != nil {
		return nil, r.failure(ctx, err)
	}
	in, err := manifest.ParseRendered(ctx, splitByTemplate(printed.data))
	if err != nil {
		return nil, err
	}
	if r.valuesUnknown() {
		return in, nil
	}
	in.Warnings = append(in.Warnings, slices.DeleteFunc(warnings("helm", printed.messages, r.secrets), isRoutine)...)
	return in, nil
}

func (r rendering) templateArgs(helm *version.Version) []string {
	args := []string{"template", "--namespace=" + r.release.Namespace, "--include-crds", "--dry-run=server", "--disable-openapi-validation"}
	if helm.Major() == 3 {
		args = append(args, "--validate") // without it, Helm 3 makes up the capabilities
	}
	if helm.AtLeast(firstWithTakeOwnership) {
		args = append(args, "--take-ownership")
	}
	if r.release.IsUpgrade {
		args = append(args, "--is-upgrade")
	}
	for _, address := range r.gateway.valuesAddresses() {
		args = append(args, "--values="+listItem(address))
	}
	for _, pair := range r.chart.Set {
		args = append(args, "--set="+pair)
	}
	for _, pair := range r.chart.SetString {
		args = append(args, "--set-string="+pair)
	}
	for _, pair := range r.chart.SetFile {
		args = append(args, "--set-file="+pair)
	}
	return args
}

func (r rendering) run(ctx context.Context, args []string, operands ...string) (output, error) {
	if r.chart.Version != "" {
		args = append(args, "--version="+r.chart.Version)
	}
	// These variables would point Helm at another cluster, or have it print the values.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_KUBE") || strings.HasPrefix(variable, "HELM_DEBUG=")
	})
	env = append(env, r.gateway.env()...)
	env = append(env, "HELM_BURST_LIMIT=100000") // davit's own rate limit applies
	return command{program: "helm", args: slices.Concat(args, []string{"--"}, operands), env: env}.run(ctx)
}

// packagedCRDs returns what is in the crds/ of the chart and its subcharts, or nothing if that cannot be found out.
func (r rendering) packagedCRDs(ctx context.Context) []*resource.Object {
	printed, err := r.run(ctx, []string{"show", "crds"}, r.chart.Ref)
	if err != nil {
		return nil
	}
	in, err := manifest.ParseRendered(ctx, []manifest.Rendered{{From: "crds", Data: separateCRDs(printed.data)}})
	if err != nil {
		return nil
	}
	return in.Objects()
}

// separateCRDs puts a document marker before each CRD, as Helm 3 prints their files without one.
func separateCRDs(printed []byte) []byte {
	var separated []byte
	inDocument := map[string]bool{}
	for line := range bytes.Lines(printed) {
		key, _, _ := strings.Cut(string(line), ":")
		isTopKey := key == "apiVersion" || key == "kind" || key == "metadata" || key == "spec"
		if isTopKey && inDocument[key] {
			separated = append(separated, "---\n"...)
			clear(inDocument)
		}
		if isTopKey {
			inDocument[key] = true
		} else if strings.HasPrefix(key, "---") {
			clear(inDocument)
		}
		separated = append(separated, line...)
	}
	return separated
}

func (r rendering) unserved(crds []*resource.Object) []cluster.API {
	var apis []cluster.API
	for _, crd := range crds {
		for _, api := range cluster.DefinedBy(crd) {
			if _, served := r.release.Catalog.Find(api.APIVersion, api.Kind); !served {
				apis = append(apis, api)
			}
		}
	}
	return apis
}

func (r rendering) secrets() secretValues {
	values := append(r.gateway.secretsRead(), credentialsIn(r.chart.Ref)...)
	for _, file := range r.gateway.values {
		values = append(values, file.secrets()...)
	}
	for _, pair := range slices.Concat(r.chart.Set, r.chart.SetString) {
		values = append(values, secretsInSet(pair)...)
	}
	for _, pair := range r.chart.SetFile {
		for _, path := range filesInSet(pair) {
			values = append(values, readText(path))
		}
	}
	return values
}

func (r rendering) failure(ctx context.Context, err error) error {
	message := strings.TrimSpace(strings.TrimSuffix(err.Error(), "Use --debug flag to render out invalid YAML"))
	if r.valuesUnknown() {
		message = withheld(message)
	}
	source := "chart '" + credentialsIn(r.chart.Ref).mask(r.chart.Ref) + "'"
	return failure(ctx, source, errors.New(r.gateway.withoutAddresses(message)), r.secrets())
}

func (r rendering) valuesUnknown() bool {
	return slices.ContainsFunc(r.gateway.values, valuesFile.fromPlugin)
}

// withheld stands in for a message that cannot be masked.
func withheld(message string) string {
	place := ""
	if path := templatePath.FindString(message); path != "" {
		place = " in " + path
	}
	return "helm failed" + place + ". Its message is not shown, as it may quote values that a plugin fetched. " +
		"To see it, run 'helm template', or pipe the values to --values -"
}

// isRoutine reports whether a line of Helm's says nothing that holds for a deploy by davit.
func isRoutine(line string) bool {
	return strings.Contains(line, "contains CRDs. Rendering may fail") ||
		strings.HasPrefix(line, "helm: Pulled: ") || strings.HasPrefix(line, "helm: Digest: ")
}

// splitByTemplate cuts Helm's output at the comment that names each template. What comes before
// the first one is no manifest, but a report of the download.
func splitByTemplate(printed []byte) []manifest.Rendered {
	var parts []manifest.Rendered
	sections := bytes.Split(append([]byte("\n"), printed...), []byte("\n---\n# Source: "))
	for _, section := range sections[1:] {
		from, data, _ := bytes.Cut(section, []byte("\n"))
		// The last line's end counts in a "|" block.
		parts = append(parts, manifest.Rendered{From: string(bytes.TrimSpace(from)), Data: append(slices.Clip(data), '\n')})
	}
	return parts
}

// CRDsFolder returns the CRDs that come from a chart's crds/, as opposed to its templates.
func CRDsFolder(chart *manifest.Input) []*resource.Object {
	var crds []*resource.Object
	for _, file := range chart.Files {
		folders := strings.Split(path.Dir(file.Name), "/")
		if !slices.Contains(folders, "crds") || slices.Contains(folders, "templates") {
			continue
		}
		for _, obj := range file.Objects {
			if obj.GroupKind() == resource.CRD {
				crds = append(crds, obj)
			}
		}
	}
	return crds
}
