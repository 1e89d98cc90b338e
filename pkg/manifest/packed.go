package manifest

import (
	"bytes"
	"compress/flate"
	"io"
	"sync"
)

// largeText is the size from which a parsed text is kept compressed. Only the lines in a rare
// message still need it.
const largeText = 8 * mebibyte

var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return compressor
}}

// pack compresses the data of a chunk that has been parsed. Nothing here can fail, as all is in memory.
func (c *chunk) pack() {
	compressor := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)
	var packed bytes.Buffer
	compressor.Reset(&packed)
	_, _ = compressor.Write(c.data)
	_ = compressor.Close()
	c.packed = bytes.Clone(packed.Bytes())
	c.data = nil
}

// unpacked returns the chunk with its data.
func (c *chunk) unpacked() *chunk {
	if c.packed == nil {
		return c
	}
	data, _ := io.ReadAll(flate.NewReader(bytes.NewReader(c.packed)))
	return &chunk{text: c.text, data: data, linesBefore: c.linesBefore}
}
