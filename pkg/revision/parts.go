package revision

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"iter"
	"slices"
)

// A revision's manifests are one text. That is cut into chunks at places which depend only on the
// bytes just before them, so an edit changes only the chunk that it is in. The chunks that no earlier
// revision has make up a new part, and a revision is a list of extents within parts.

// part is chunks, one after another. Its name is the hash of its text.
type part struct {
	name string
	text []byte
	// packed is the gzipped text of a part that has a Secret of its own. A small part lies in the index.
	packed []byte
}

func indexOf(parts []part, name string) int {
	return slices.IndexFunc(parts, func(p part) bool { return p.name == name })
}

type extent struct {
	Part   string `json:"part"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
}

const (
	// maxPacked leaves room in a Secret's megabyte for what the compressor has not flushed yet.
	maxPacked = 800 << 10
	// maxInline is the size up to which a part is not worth a Secret.
	maxInline = 8 << 10
	// maxUnpacked bounds what a damaged or forged Secret can make davit allocate.
	maxUnpacked = 256 << 20
)

// chunks cuts a text into pieces of a few hundred bytes. Cutting a run of whole chunks gives the same chunks again.
func chunks(text []byte) iter.Seq[[]byte] {
	const shortest, longest, oneIn = 128, 4096, 256
	return func(yield func([]byte) bool) {
		start := 0
		var hash uint32
		for i, b := range text {
			// Each byte is shifted out of the hash 32 bytes later.
			hash = hash<<1 + (uint32(b)+1)*0x9e3779b1
			length := i + 1 - start
			if length == longest || length >= shortest && hash < 1<<32/oneIn || i == len(text)-1 {
				if !yield(text[start : i+1]) {
					return
				}
				start = i + 1
			}
		}
	}
}

// share returns the extents of a text, and the new parts that they need beside the existing ones.
func share(text []byte, existing []part) ([]extent, []part) {
	extents, fresh := match(text, existing)
	useful := worthSharing(existing, extents)
	if slices.ContainsFunc(extents, func(e extent) bool { return e.Part != "" && indexOf(useful, e.Part) < 0 }) {
		extents, fresh = match(text, useful)
	}
	parts := pack(fresh)
	return placeFresh(extents, parts), parts
}

// match finds the text's chunks in the parts. It returns those that are in none as one text, at
// which the extents without a part point.
func match(text []byte, parts []part) (extents []extent, fresh []byte) {
	known := map[string]extent{}
	texts := map[string][]byte{}
	for _, p := range slices.Backward(parts) {
		texts[p.name] = p.text
		offset := 0
		for chunk := range chunks(p.text) {
			known[string(chunk)] = extent{p.name, offset, len(chunk)}
			offset += len(chunk)
		}
	}
	for chunk := range chunks(text) {
		if len(extents) > 0 {
			// Manifests repeat themselves, so going on in the same place keeps the extents few.
			if last := &extents[len(extents)-1]; last.Part != "" && bytes.HasPrefix(texts[last.Part][last.Offset+last.Length:], chunk) {
				last.Length += len(chunk)
				continue
			}
		}
		found, shared := known[string(chunk)]
		switch {
		case shared:
			extents = append(extents, found)
			continue
		case len(extents) > 0 && extents[len(extents)-1].Part == "":
			extents[len(extents)-1].Length += len(chunk)
		default:
			extents = append(extents, extent{Offset: len(fresh), Length: len(chunk)})
		}
		fresh = append(fresh, chunk...)
	}
	return extents, fresh
}

// worthSharing lets go of parts that are mostly out of date, and of all but a few small ones, so
// that the parts of an app do not pile up over the years.
func worthSharing(parts []part, extents []extent) []part {
	const mostSmall, large = 8, 256 << 10
	used := map[string]int{}
	count := map[string]int{}
	for _, e := range extents {
		used[e.Part] += e.Length
		count[e.Part]++
	}
	byUse := slices.SortedStableFunc(slices.Values(parts), func(a, b part) int { return cmp.Compare(used[b.name], used[a.name]) })
	keep := map[string]bool{}
	for rank, p := range byUse {
		// The extents themselves have to fit into the index.
		const mostExtents = 1000
		keep[p.name] = used[p.name]*4 >= len(p.text) && count[p.name] <= mostExtents && (rank < mostSmall || used[p.name] >= large)
	}
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !keep[p.name] })
}

// pack cuts a text into parts that each fit into a Secret.
func pack(text []byte) []part {
	var parts []part
	for len(text) > maxInline {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		length := 0
		for chunk := range chunks(text) {
			_, _ = writer.Write(chunk) // writing to memory cannot fail
			length += len(chunk)
			if packed.Len() >= maxPacked || length >= maxUnpacked/2 {
				break
			}
		}
		_ = writer.Close()
		parts = append(parts, part{name: partName(text[:length]), text: text[:length], packed: packed.Bytes()})
		text = text[length:]
	}
	if len(text) > 0 {
		parts = append(parts, part{name: partName(text), text: text})
	}
	return parts
}

func partName(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// placeFresh points the extents of the fresh text at the parts that it was cut into.
func placeFresh(extents []extent, parts []part) []extent {
	var placed []extent
	for _, e := range extents {
		if e.Part != "" {
			placed = append(placed, e)
			continue
		}
		start := 0
		for _, p := range parts {
			from := max(e.Offset, start)
			to := min(e.Offset+e.Length, start+len(p.text))
			if from < to {
				placed = append(placed, extent{p.name, from - start, to - from})
			}
			start += len(p.text)
		}
	}
	return placed
}

// assemble returns nil if a part is missing.
func assemble(extents []extent, parts []part) []byte {
	var text []byte
	for _, e := range extents {
		at := indexOf(parts, e.Part)
		if at < 0 || e.Offset < 0 || e.Length < 0 || e.Length > len(parts[at].text)-e.Offset || len(text) > maxUnpacked {
			return nil
		}
		text = append(text, parts[at].text[e.Offset:e.Offset+e.Length]...)
	}
	return text
}

func gunzip(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxUnpacked))
}
