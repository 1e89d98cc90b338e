package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/preflight"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/report"
)

// diffFlags say how changes are shown.
type diffFlags struct {
	changes, yaml, summary bool
	run, exitStatus, ui    bool
	context                int
	lineNumbers, mask      bool
	againstLastApplied     bool
	filter                 string
}

func (f *diffFlags) add(flags *pflag.FlagSet, prefix string) {
	flags.BoolVarP(&f.changes, prefix+"changes", "c", false, "Show each change as a text diff")
	flags.BoolVar(&f.yaml, prefix+"changes-yaml", false, "Show each object as planned, without the annotations that davit adds as it writes")
	flags.BoolVar(&f.summary, prefix+"summary", true, "Show the table of changes")
	flags.BoolVar(&f.run, prefix+"run", false, "Stop after the plan; only read from the cluster")
	flags.BoolVar(&f.exitStatus, prefix+"exit-status", false, "With --diff-run, exit 2 if there are no changes and 3 if there are")
	flags.IntVar(&f.context, prefix+"context", 2, "Unchanged lines to show around a change; negative shows all")
	flags.BoolVar(&f.lineNumbers, prefix+"line-numbers", true, "Number the lines of a text diff")
	flags.BoolVar(&f.mask, prefix+"mask", true, "Hide the values of Secrets and of fields that mask rules name")
	flags.BoolVar(&f.againstLastApplied, prefix+"against-last-applied", true,
		"Leave the server's defaults out of the comparison; false compares with live objects as they are")
	flags.Bool(prefix+"anchored", false, noEffect+"text diffs are always fast")
	flags.StringVar(&f.filter, prefix+"filter", "", `Keep only the changes that match this JSON: {"ops":["add"]}`)
	flags.BoolVar(&f.ui, prefix+"ui-alpha", false, "Serve the plan as a web page on a loopback port, and apply nothing")
}

// showDiffs prints the objects and the text diffs, if the flags ask for them.
func (f *diffFlags) showDiffs(console *render.Console, source report.Source) error {
	source.Unmasked = !f.mask
	if f.yaml {
		documents, err := source.YAML()
		if err != nil {
			return err
		}
		console.ChangesAsYAML(documents)
	}
	if !f.changes {
		return nil
	}
	return console.Diffs(source, f.context, f.lineNumbers)
}

// applyFlags say how changes are carried out.
type applyFlags struct {
	options                    execute.Options
	wait, waitIgnored, ignored bool
	updateStrategy             string
	exitStatus                 bool
	exitOnApply, exitOnWait    bool
}

// add takes the default of --wait-ignored from f.
func (f *applyFlags) add(cmd *cobra.Command, prefix string) {
	flags := cmd.Flags()
	var strategies []string
	for _, strategy := range plan.UpdateStrategies {
		strategies = append(strategies, string(strategy))
	}
	addChoice(cmd, &f.updateStrategy, prefix+"apply-default-update-strategy", "", "Update strategy of resources that name none", strategies...)
	flags.DurationVar(&f.options.ApplyTimeout, prefix+"apply-timeout", execute.DefaultTimeout, "How long to retry a write that can succeed later")
	flags.DurationVar(&f.options.ApplyInterval, prefix+"apply-check-interval", execute.DefaultApplyInterval, "Longest pause between the retries of a write")
	flags.IntVar(&f.options.Concurrency, prefix+"apply-concurrency", cluster.MaxInFlight, "Most writes at once; fewer are sent if the server sheds load")
	flags.BoolVar(&f.ignored, prefix+"apply-ignored", false, "Also delete resources that the cluster made for the app")
	flags.BoolVar(&f.exitStatus, prefix+"apply-exit-status", false, "Exit 2 if there were no changes and 3 if there were")
	flags.BoolVar(&f.exitOnApply, prefix+"exit-early-on-apply-error", true, "Stop at the first failed write, or before one known to fail; false finishes what does not depend on it")
	flags.BoolVar(&f.exitOnWait, prefix+"exit-early-on-wait-error", true, "Stop at the first failed wait; false finishes what does not depend on it")
	flags.BoolVar(&f.wait, prefix+"wait", true, "Wait until resources are ready, or gone")
	flags.BoolVar(&f.waitIgnored, prefix+"wait-ignored", f.waitIgnored, "Also wait until the resources that the cluster made for deleted ones are gone")
	flags.DurationVar(&f.options.WaitTimeout, prefix+"wait-timeout", execute.DefaultTimeout, "How long to wait since a change last finished")
	flags.DurationVar(&f.options.ResourceTimeout, prefix+"wait-resource-timeout", 0, "How long to wait for each resource; 0 is no limit")
	flags.DurationVar(&f.options.ImageTimeout, prefix+"wait-image-timeout", execute.DefaultImageTimeout, "How long a new Pod may fail to pull its image; 0 is no limit")
	flags.DurationVar(&f.options.WaitInterval, prefix+"wait-check-interval", execute.DefaultWaitInterval, "Time between progress reports, at which what is awaited is also read again")
	flags.IntVar(&f.options.WaitConcurrency, prefix+"wait-concurrency", cluster.MaxInFlight, "Most polls at once")
}

// addForDelete adds the flags with the defaults and the help of a delete.
func (f *applyFlags) addForDelete(cmd *cobra.Command, prefix string) {
	f.waitIgnored = true
	f.add(cmd, prefix)
	markNoEffect(cmd.Flags(), "a delete starts no Pods", prefix+"wait-image-timeout")
	markNoEffect(cmd.Flags(), "a delete updates nothing", prefix+"apply-default-update-strategy")
}

func (f *applyFlags) executeOptions() (execute.Options, error) {
	options := f.options
	if options.ImageTimeout == 0 {
		options.ImageTimeout = -1 // to the engine, zero is the default
	}
	if options.Concurrency < 1 || options.WaitConcurrency < 1 {
		return options, errors.New("Expected --apply-concurrency and --wait-concurrency to be at least 1")
	}
	options.ContinueAfterApplyError = !f.exitOnApply
	options.ContinueAfterWaitError = !f.exitOnWait
	// To the API a zero is the default; on the command line it is no time at all.
	options.ApplyTimeout = max(options.ApplyTimeout, time.Nanosecond)
	options.WaitTimeout = max(options.WaitTimeout, time.Nanosecond)
	const shortestInterval = 10 * time.Millisecond
	options.ApplyInterval = max(options.ApplyInterval, shortestInterval)
	options.WaitInterval = max(options.WaitInterval, shortestInterval)
	return options, nil
}

// reviewFlags are for reviewing a plan, of a deploy or of a delete.
type reviewFlags struct {
	format, expectPlan   string
	serverCheck, explain bool
	allowDataLoss        bool
	lockTimeout          time.Duration
}

func (f *reviewFlags) addForAnyApps(flags *pflag.FlagSet) {
	flags.BoolVar(&f.serverCheck, "server-check", false, "Have the API server validate every write first, and write nothing if it rejects one")
	flags.BoolVar(&f.explain, "explain", false, "Say which rule kept or dropped each field and orders each change, and who made each hand edit")
	flags.BoolVar(&f.allowDataLoss, "dangerous-allow-data-loss", false, "Go ahead even if bound volumes, stored fields or the objects of others would be lost")
	flags.DurationVar(&f.lockTimeout, "lock-timeout", execute.DefaultTimeout, "How long to wait for another run on the same app")
}

func (f *reviewFlags) add(cmd *cobra.Command) {
	f.addForAnyApps(cmd.Flags())
	addChoice(cmd, &f.format, "output", "o", "Print only the plan on stdout, and all else on stderr, as", report.Formats...)
	cmd.Flags().StringVar(&f.expectPlan, "expect-plan", "", "Go on only if the changes are those of this plan, saved from -o json, or what is left of them")
}

// readExpected returns nil if no plan is expected.
func (f *reviewFlags) readExpected() (*report.Expected, error) {
	if f.expectPlan == "" {
		return nil, nil
	}
	return report.ReadExpected(f.expectPlan)
}

// deployFlags are those that a delete does not have.
type deployFlags struct {
	request                        deploy.Request
	files                          fileFlags
	mapNamespaces, labels, checks  []string
	allowCheck                     bool
	allowance                      prepare.Allowance
	history                        int
	message                        string
	rollbackOnFailure              bool
	metadataFile, inventoryFile    string
	logs, allLogs                  bool
	defaultScoping, lookUp, adopt  bool
	takeOverFrom, takeOverOnlyFrom []string
	prune, others                  string
	flags                          *pflag.FlagSet
}

func (f *deployFlags) add(cmd *cobra.Command) {
	f.addForAnyInput(cmd)
	flags := cmd.Flags()
	r := &f.request
	flags.BoolVarP(&r.Patch, "patch", "p", false, "Only add and update; leave alone what the input does not name")
	flags.StringVar(&r.Placement.Into, "into-ns", "", "Put every namespaced resource into this namespace")
	flags.StringSliceVar(&f.mapNamespaces, "map-ns", nil, "Rename namespaces, as src=dst; every namespace needs an entry")
	flags.BoolVar(&f.defaultScoping, "default-label-scoping-rules", true, "Add the app's label to the selectors of new Services and workloads")
	flags.BoolVar(&r.AllowEmpty, "dangerous-allow-empty-list-of-resources", false, "Accept an input that is empty or looks cut off, and delete what it lacks")
	flags.BoolVar(&f.rollbackOnFailure, "rollback-on-failure", false, "If the deploy fails, put back what it changed and wait until that is ready")
}

// addForAnyInput adds the flags that also hold for a rollback.
func (f *deployFlags) addForAnyInput(cmd *cobra.Command) {
	flags := cmd.Flags()
	r := &f.request
	f.flags = flags
	f.prune = "last"
	f.others = string(rebase.KeepOthers)
	flags.StringVarP(&f.message, "message", "m", "", "Text to store with the revision, which 'history' shows")
	flags.BoolVar(&f.allowCheck, "allow-check", false, "Fail for resources outside what the other --allow flags name")
	flags.StringSliceVar(&f.allowance.Namespaces, "allow-ns", nil, "With --allow-check, allow these namespaces beside --namespace, --into-ns and those of --map-ns")
	flags.BoolVar(&f.allowance.AllNamespaces, "allow-all-ns", false, "With --allow-check and no --allow-ns, allow every namespace")
	flags.BoolVar(&f.allowance.Cluster, "allow-cluster", false, "With --allow-check, allow cluster-scoped resources")
	flags.StringSliceVar(&f.labels, "labels", nil, "Labels for the app's record, as key=value")
	flags.IntVar(&f.history, "app-changes-max-to-keep", deploy.DefaultHistory, "How many runs the history keeps; at most the last 10 can be rolled back to")
	flags.StringVar(&f.metadataFile, "app-metadata-file-output", "", "Write the app's record, as JSON, to this file")
	flags.BoolVar(&f.logs, "logs", true, "Show the logs of Pods annotated with kapp.k14s.io/deploy-logs")
	flags.BoolVar(&f.allLogs, "logs-all", false, "Show the logs of all the app's Pods")
	flags.BoolVar(&f.lookUp, "existing-non-labeled-resources-check", true, "Look for existing resources by name, not only by the app's label")
	flags.IntVar(&r.LookupConcurrency, "existing-non-labeled-resources-check-concurrency", 100, "Most lookups by name at once")
	flags.StringSliceVar(&f.checks, "preflight", nil, "Checks to run before writing, in place of the Config's: PermissionValidation, CRDUpgradeSafety")
	flags.BoolVar(&f.adopt, "adopt", true, "Take over resources that exist and belong to no app; false refuses")
	addChoice(cmd, &f.others, "others", "", "What to do with the labels, annotations, keys and fields that others added",
		string(rebase.KeepOthers), string(rebase.RemoveOthers))
	addChoice(cmd, &f.prune, "prune", "", "Delete what the input no longer has after the other changes, or before them", "last", "first")
	flags.BoolVar(&r.WaitCustomResources, "wait-custom-resources", false, "Wait on the standard conditions of kinds that have no wait rule")
	flags.BoolVar(&r.TakeOver, "dangerous-override-ownership-of-existing-resources", false, "Take over resources of other apps")
	flags.StringSliceVar(&f.takeOverFrom, "dangerous-ownership-override-allowed-apps", nil, "Take over resources of these apps only, whose records are beside this app's")
	flags.StringSliceVar(&f.takeOverOnlyFrom, "ownership-override-allowed-apps", nil, "Limit --dangerous-override-ownership-of-existing-resources to these apps")
	flags.BoolVar(&r.AllKinds, "dangerous-disable-gk-scoping", false, "Search every kind for resources to prune, not only the recorded ones")
}

func (f *deployFlags) baseRequest() (r deploy.Request, err error) {
	r = f.request
	r.Files = f.files.files
	r.SkipDefaultScoping = !f.defaultScoping
	r.SkipLookup = !f.lookUp
	r.RefuseAdoption = !f.adopt
	r.Others = rebase.Others(f.others)
	if f.prune == "first" {
		r.Prune = order.PruneFirst
	}
	if len(f.takeOverOnlyFrom) > 0 && !r.TakeOver {
		return r, errors.New("Expected --dangerous-override-ownership-of-existing-resources to be given with --ownership-override-allowed-apps")
	}
	r.TakeOverFrom = slices.Concat(f.takeOverFrom, f.takeOverOnlyFrom)
	if len(r.TakeOverFrom) > 0 {
		r.TakeOver = false
	}
	if f.history < 0 || r.LookupConcurrency < 1 {
		return r, errors.New("Expected --app-changes-max-to-keep to be at least 0, and --existing-non-labeled-resources-check-concurrency at least 1")
	}
	r.Labels, err = labelPairs(f.labels)
	if err != nil {
		return r, err
	}
	r.Placement.Map, err = pairs(f.mapNamespaces, func(item string) error {
		return fmt.Errorf("Expected map namespace '%s' to be in 'src-ns=dst-ns' format", item)
	})
	return r, errors.Join(err, preflight.Validate(f.checks))
}

// preflightChecks is nil if the Config decides.
func (f *deployFlags) preflightChecks() []string {
	if f.flags.Changed("preflight") {
		return append([]string{}, f.checks...)
	}
	return nil
}
