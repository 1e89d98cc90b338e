package render

import "golang.org/x/sys/windows"

// enableANSI makes a terminal act on escape sequences, and reports whether it does. A Windows
// console prints them as text unless it is asked.
func enableANSI(terminal int) (restore func(), enabled bool) {
	if terminal < 0 { // as a handle, -1 is the process itself
		return func() {}, false
	}
	console := windows.Handle(terminal)
	var mode uint32
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return func() {}, false
	}
	err := windows.SetConsoleMode(console, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	return func() { _ = windows.SetConsoleMode(console, mode) }, err == nil
}
