package config

// Overlay is the ytt overlay of a rebase rule.
type Overlay struct{ text string }

// WaitScript is the Starlark program of a wait rule.
type WaitScript struct{ text string }
