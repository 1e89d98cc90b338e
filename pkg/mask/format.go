package mask

import (
	"fmt"
	"io"
)

// Format keeps fmt from printing the objects that the Masker has learnt.
func (m *Masker) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, "Masker") }
