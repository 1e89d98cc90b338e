package deploy

import "fmt"

// Format prints the app and the changes, whatever the verb. Left to itself, fmt would print the
// unmasked objects behind them for a verb that does not fit.
func (p Plan) Format(out fmt.State, _ rune) {
	_, _ = fmt.Fprintf(out, "plan for app '%s' (namespace: %s): %v", p.App.Name, p.App.Namespace, p.Changes)
}
