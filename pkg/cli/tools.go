package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/outputs"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
)

func (s *session) toolsCommand() *cobra.Command {
	crds := s.command("crds", "Print the InstallationOutput CRD and its roles", func(context.Context) error {
		s.closesWithSuccess = false
		s.console().Block(outputs.CRDs)
		return nil
	})
	crds.Example = s.examples("tools crds | " + s.program + " deploy -a davit -f - -y")
	crds.Hidden = s.program == "kapp" // scripts match on the list of kapp's tools
	return s.parent("tools t", "Work with manifests without an app", s.offlineDiffCommand(), s.offlineInspectCommand(), s.listLabelsCommand(), crds)
}

// offlineMasker hides Secrets, and what the mask rules among the objects name.
func (s *session) offlineMasker(objects []*resource.Object) (*mask.Masker, error) {
	_, cfg, err := config.Extract(objects)
	if err != nil {
		return nil, err
	}
	s.console().Warn(cfg.Warnings...)
	masker := mask.New(cfg.OfflineMaskRules())
	masker.Learn(objects...)
	return masker, nil
}

func (s *session) offlineInspectCommand() *cobra.Command {
	var (
		files     fileFlags
		filters   filterFlags
		raw       bool
		sensitive sensitiveFlag
	)
	cmd := s.command("inspect i", "Show the resources in manifests", func(ctx context.Context) error {
		filter, err := filters.filter()
		if err != nil {
			return err
		}
		input, err := manifest.Read(ctx, files.files, s.stdin)
		if err != nil {
			return err
		}
		masker, err := s.offlineMasker(input.Objects())
		if err != nil {
			return err
		}
		s.console().Warn(input.Warnings...)
		for _, file := range input.Files {
			objects := slices.DeleteFunc(file.Objects, func(obj *resource.Object) bool { return !filter.Matches(obj) })
			switch {
			case raw:
				err = s.console().Raw(sensitive.shown(objects, masker))
			case files.sort:
				err = s.console().Resources(file.Source, objects, masker)
			default:
				err = s.console().ResourcesInOrder(file.Source, objects, masker)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	files.add(cmd.Flags(), "Sort the rows; false keeps the order of the file")
	filters.add(cmd.Flags())
	sensitive.add(cmd.Flags())
	cmd.Flags().BoolVar(&raw, "raw", false, "Print the objects as YAML")
	return cmd
}

func (s *session) offlineDiffCommand() *cobra.Command {
	var files fileFlags
	var oldFiles []string
	var flags diffFlags
	cmd := s.command("diff", "Compare two sets of manifests as they are written", func(ctx context.Context) error {
		filter, err := resource.ParseChangeFilter(flags.filter)
		if err != nil {
			return err
		}
		if slices.Contains(files.files, "-") && slices.Contains(oldFiles, "-") {
			return errors.New("Expected only one of --file and --file2 to be stdin")
		}
		inputs, err := parallel.Map([][]string{files.files, oldFiles}, func(sources []string) (*manifest.Input, error) {
			return manifest.Read(ctx, sources, s.stdin)
		})
		if err != nil {
			return err
		}
		after := inputs[0].Objects()
		before := inputs[1].Objects()
		masker, err := s.offlineMasker(slices.Concat(after, before))
		if err != nil {
			return err
		}
		s.console().Warn(slices.Concat(inputs[0].Warnings, inputs[1].Warnings)...)
		changes := slices.DeleteFunc(plan.Compare(after, before), func(change *plan.RawChange) bool { return !change.Passes(filter) })
		if err := flags.showDiffs(s.console(), report.Source{Changes: changes, Masker: masker}); err != nil || !flags.summary {
			return err
		}
		return s.console().OfflineChanges(changes, masker)
	})
	files.add(cmd.Flags(), sortHasNoEffect)
	flags.add(cmd.Flags(), "")
	markNoEffect(cmd.Flags(), "there is no cluster and nothing to apply", "run", "exit-status", "against-last-applied", "ui-alpha")
	cmd.Flags().StringSliceVar(&oldFiles, "file2", nil, "The old manifests; --file has the new ones")
	return cmd
}

func (s *session) listLabelsCommand() *cobra.Command {
	var accessor string
	var values bool
	cmd := s.command("list-labels ls-labels", "Count label keys across the cluster", func(ctx context.Context) error {
		entriesOf, known := accessors[accessor]
		if !known {
			return errors.New("Unknown resource accessor")
		}
		found, err := ask(ctx, s, func(client *deploy.Client) (deploy.Inspection, error) { return client.AllMetadataUnmasked(ctx) })
		if err != nil {
			return err
		}
		s.console().Warn(found.Warnings...)
		tally := map[render.Count]int{}
		for _, obj := range found.Objects {
			for name := range entriesOf(obj) {
				count := render.Count{Name: name}
				if values {
					count.Value = countedValue(obj, accessor, name)
				}
				tally[count]++
			}
		}
		var counts []render.Count
		for count, resources := range tally {
			count.Resources = resources
			counts = append(counts, count)
		}
		return s.console().Counts(counts, values)
	})
	cmd.Flags().StringSliceP("file", "f", nil, noEffect+"the cluster is what is counted")
	cmd.Flags().Bool("sort", true, sortHasNoEffect)
	cmd.Flags().StringVar(&accessor, "accessor", "labels", "What to count: labels, annotations or ownerrefs")
	cmd.Flags().BoolVar(&values, "values", false, "Count each value of a key apart")
	return cmd
}

// countedValue hides every value that may copy a secret, as only an object's app knows its mask rules.
func countedValue(obj *resource.Object, accessor, name string) string {
	holdsInput := name == resource.AnnotationOriginal || name == resource.AnnotationLastApplied
	if holdsInput || accessor == "annotations" && obj.GroupKind() == resource.Secret {
		return mask.Placeholder
	}
	return resource.String(accessors[accessor](obj), name)
}

var accessors = map[string]func(*resource.Object) resource.Tree{
	"labels":      (*resource.Object).Labels,
	"annotations": (*resource.Object).Annotations,
	"ownerrefs": func(obj *resource.Object) resource.Tree {
		owners := resource.Tree{}
		for _, owner := range obj.Owners() {
			owners[obj.Namespace()+"/"+owner.APIVersion+"/"+owner.Kind+"/"+owner.Name] = ""
		}
		return owners
	},
}
