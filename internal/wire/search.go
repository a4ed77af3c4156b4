package wire

// SearchEvents returns stored events, newest first. It looks for a fraction of a second and keeps nothing, so a
// search goes on only for as long as its caller asks again.
const SearchEvents Method[Search, Found] = "events.search"

// Search says which stored events are wanted.
type Search struct {
	// Tag and Where are those of a Cursor.
	Tag, Where string
	// Since and Until, if not 0, are the times of the first and the last events that are wanted, in Unix microseconds.
	Since, Until int64
	// Before, if not 0, is the Found.Next of the request that this one continues.
	Before uint64
	// Limit is the most events in the reply, and at least 1.
	Limit int
}

// Found is what one request of a search has found, and how far it has looked.
type Found struct {
	Events []Logged
	// It has looked at the records from Next to End. Those from First to before Next are left.
	First, Next, End uint64
	// Reached is the time of the oldest record that it has looked at, in Unix microseconds, or 0 if there is none.
	Reached int64
	// Damaged is how many of the records from Next to End could not be read.
	Damaged uint64
}

// Done reports whether nothing is left to look at.
func (f Found) Done() bool { return f.Next <= f.First }
