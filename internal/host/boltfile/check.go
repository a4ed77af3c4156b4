package boltfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
)

// Loss is a row that damage has taken.
type Loss struct {
	Table string
	// Key is nil if it is not known, and the loss may then be of several rows.
	Key []byte
}

// inspection is one pass over a file.
type inspection struct {
	*pages
	// format is 0 for a file that has had no commit.
	format int
	totals map[string]total
	lost   []Loss
	// stale is set if rows that pass their checksums are not those of the last commit.
	stale bool
}

// Check reads a whole file of any format up to the present one, and returns an error unless it is intact. Each row goes
// through decode, which may be nil.
func Check(file io.ReaderAt, size int64, decode Decoder) error {
	in, err := inspect(file, size)
	if err == nil {
		err = in.readRows(decode, nil)
	}
	if err != nil {
		return err
	}
	return in.damage()
}

// inspect reads what describes a file.
func inspect(file io.ReaderAt, size int64) (*inspection, error) {
	p, err := readHeader(file, size)
	if err != nil {
		return nil, err
	}
	var format string
	var stored []byte
	p.walk(p.root, nil, nil, func(name, bucket []byte, _ bool) {
		if string(name) != Meta {
			return
		}
		p.walkBucket(bucket, func(key, value []byte, _ bool) {
			switch string(key) {
			case formatKey:
				format = string(value)
			case summaryKey:
				stored = bytes.Clone(value)
			}
		})
	})
	clear(p.used)
	p.overflows = nil
	in := &inspection{pages: p}
	claimed, _ := strconv.Atoi(format)
	in.format, in.totals, err = decodeSummary(stored)
	switch {
	case p.err != nil:
		return nil, p.err
	case err == nil && in.format != claimed:
		p.fault("its format version is wrong")
	case err == nil:
	case stored == nil && claimed == 1, claimed > Format:
		in.format = claimed
	case p.txid > 1 || p.problem != "":
		return nil, fmt.Errorf("%w (%s)", ErrDamaged, cmp.Or(p.problem, "its list of tables is unreadable"))
	}
	if in.format > Format {
		return nil, fmt.Errorf("it has format %d and this version reads up to %d, so a newer version of Natron wrote it; run that version",
			in.format, Format)
	}
	return in, nil
}

// readRows gives the intact rows to keep, and notes the others as lost. Both functions may be nil.
func (in *inspection) readRows(decode Decoder, keep func(table string, key, value []byte) error) error {
	missing := maps.Clone(in.totals)
	in.claimFree()
	in.walk(in.root, nil, nil, func(name, bucket []byte, isBucket bool) {
		if !isBucket {
			in.fault("a table is not marked as one")
		}
		if _, listed := in.totals[string(name)]; !listed && in.format > 1 && string(name) != Meta {
			in.fault("it has an unknown table")
			return
		}
		delete(missing, string(name))
		in.readTable(string(name), bucket, decode, keep)
	})
	for _, table := range slices.Sorted(maps.Keys(missing)) {
		if missing[table].Rows > 0 {
			in.lost = append(in.lost, Loss{Table: table})
		}
	}
	in.claimOverflows()
	if in.format == 1 && in.problem != "" && in.err == nil { // nothing says what is missing
		return in.damage()
	}
	return in.err
}

func (in *inspection) readTable(table string, bucket []byte, decode Decoder, keep func(table string, key, value []byte) error) {
	var found total
	faults, sum := in.faults, sumOf(table)
	named := 0 // the damaged rows whose keys are intact
	take := func(key, value []byte) {
		if decode != nil && decode(table, key, value) != nil {
			in.lost = append(in.lost, Loss{table, bytes.Clone(key)})
		} else if keep != nil && in.err == nil {
			in.err = keep(table, key, value)
		}
	}
	in.walkBucket(bucket, func(key, stored []byte, isBucket bool) {
		if isBucket && in.format > 1 {
			in.fault("a row of the table %s is marked as a table", table)
		}
		switch {
		case table == Meta && (string(key) == formatKey || string(key) == summaryKey):
		case in.format == 1 && isBucket: // format 2 joins the two keys with a zero byte
			in.walkBucket(stored, func(inner, value []byte, _ bool) { take(slices.Concat(key, []byte{0}, inner), value) })
		case in.format == 1:
			take(key, stored)
		case intact(sum, key, stored):
			found = found.with(stored)
			take(key, stored[sumBytes:])
		case keyIntact(sum, key, stored):
			named++
			in.lost = append(in.lost, Loss{table, bytes.Clone(key)})
		default:
			in.fault("a key of the table %s is wrong", table)
		}
	})
	switch want := in.totals[table]; {
	case in.format == 1 || found == want:
	case found.Rows == want.Rows && named == 0, found.Rows > want.Rows:
		in.stale = true
		in.fault("the table %s holds rows of another time", table)
	case found.Rows+named < want.Rows, in.faults > faults: // a wrong pointer can lead to another row's key
		in.lost = append(in.lost, Loss{Table: table})
	}
}

// damage returns an error if readRows has found any.
func (in *inspection) damage() error {
	switch {
	case len(in.lost) > 0:
		return fmt.Errorf("%w (in the table %s)", ErrDamaged, in.lost[0].Table)
	case in.problem != "":
		return fmt.Errorf("%w (%s)", ErrDamaged, in.problem)
	}
	return nil
}
