//go:build !windows

package render

// enableANSI has nothing to do here: terminals act on escape sequences unasked.
func enableANSI(int) (restore func(), enabled bool) { return func() {}, true }
