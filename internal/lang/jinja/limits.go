package jinja

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Limits on one render. Work and memory are both counted in steps, so that neither can run away.
const (
	maxSteps = 20_000_000 // statements, operators and calls, and the data that they go through
	maxDepth = 200        // nested macros, includes and expressions
	maxLinks = 5000       // calls, subscripts and filters in one tag
	maxSize  = 64 << 20   // bytes of any one text, or of a value that is printed, compared or passed on
	maxItems = 1 << 20    // elements of any one list

	stepSize  = 32   // bytes that count as a step
	itemSize  = 16   // bytes that an element of a list counts as
	loadSteps = 200  // for reading a file
	callSteps = 20   // for calling the host
	pollEvery = 1024 // steps between looks at the context
)

func (r *run) step() { r.spend(1) }

func (r *run) spend(steps int) { r.charge(steps * stepSize) }

// charge counts bytes of work.
func (r *run) charge(bytes int) {
	const poll = pollEvery * stepSize
	before := r.work
	r.work += bytes
	if r.work/poll == before/poll {
		return
	}
	if r.work > maxSteps*stepSize {
		fail("the template took more than %d steps", maxSteps)
	}
	must(0, r.ctx.Err())
}

// size returns the bytes of a value itself, without those of its elements.
func size(v any) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case *value.Text:
		return value.Weight(v, maxSize)
	case *value.Dict:
		return 4 * itemSize * v.Len()
	}
	items, _ := value.Items(v)
	return itemSize * len(items)
}

// made counts a value that was built or read through, and returns it.
func (r *run) made(v any) any {
	bytes := size(v)
	checkSize(bytes)
	r.charge(bytes)
	return v
}

// whole counts a value with all that it holds, and returns it. It comes before anything that follows the value to its
// leaves, which would not end for a list that holds itself or was doubled many times over.
func (r *run) whole(v any) any {
	r.weigh(v)
	return v
}

func (r *run) weigh(v any) int {
	bytes := value.Weight(v, maxSize)
	if bytes > maxSize {
		fail("a %s holds itself, is nested more than %d deep or is larger than %d MiB", value.TypeName(v), value.MaxDepth, maxSize>>20)
	}
	r.charge(bytes)
	return bytes
}

func checkSize(bytes int) {
	if bytes > maxSize {
		fail("the template made a text of more than %d MiB", maxSize>>20)
	}
}

func checkItems(count int) {
	if count > maxItems {
		fail("the template made a list of more than %d items", maxItems)
	}
}

// write adds texts to a builder.
func write(b *value.Builder, texts ...any) {
	for _, text := range texts {
		checkSize(b.Size() + size(text))
		b.Write(text)
	}
}

func concat(texts ...any) any {
	var b value.Builder
	write(&b, texts...)
	return b.Value()
}

func repeat(s string, count int) string {
	count = max(0, min(count, maxSize+1))
	checkSize(len(s) * count)
	return strings.Repeat(s, count)
}
